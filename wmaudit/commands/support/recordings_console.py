"""What training on recordings says before and after."""

from wmaudit.core.text import counted, printable
from wmaudit.data.ledger import MIN_UNITS
from wmaudit.runs.folder import Run


def describe_recordings(run: Run) -> None:
    from wmaudit.data.split import MIN_GROUPS
    from wmaudit.runs.recordings import MEMBERS, WITHHELD, load_recordings

    found = load_recordings(run)
    members, withheld = (len(found.sides[s].lengths) for s in (MEMBERS, WITHHELD))
    action = run.specs.action
    kind = type(action).__name__.lower() if action.size else "no"
    print(
        f"Learning from {counted(members, 'episode')} of {found.count(MEMBERS):,} frames "
        f"in all, with {kind} actions. Withheld: {withheld:,}."
    )
    if said := found.contents.describe():
        print(printable(" ".join(said)))
    if not run.config.holdout:
        return
    draws = found.split.draws.values()
    if strangers := {draw.group for draw in draws if draw.stranger}:
        print(
            f"That includes all of {len(strangers)} of the {found.split.groups:,} groups, "
            "so that an audit can ask whether the model reveals whose data it saw."
        )
    elif found.split.groups:
        print(
            f"No whole group is withheld: that takes {MIN_GROUPS} groups, and there are "
            f"{found.split.groups}."
        )
    coins = list({d.unit: d.coin for d in draws if not d.stranger}.values())
    if min(coins.count(True), coins.count(False)) < MIN_UNITS:
        print(
            f"An audit's verdict takes {MIN_UNITS} distinct episodes on each side"
            f"{', whole groups aside' if strangers else ''}. "
            "Add episodes, or change --holdout."
        )


def final_loss_aloud(run: Run) -> None:
    from wmaudit.training.final_loss import save_final_loss

    for side, losses in save_final_loss(run).items():
        terms = (f"{name.removeprefix('loss/')} {x:.4g}" for name, x in losses.items())
        print(f"Loss on {side}: {', '.join(terms)}")
    print(f"Written to {run.path / 'loss.json'}")
