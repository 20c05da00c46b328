"""What training on recordings says before and after."""

from wmaudit.audit.result import MIN_UNITS
from wmaudit.runs.folder import Run


def describe_recordings(run: Run) -> None:
    from wmaudit.runs.recordings import MEMBERS, WITHHELD, load_recordings

    found = load_recordings(run)
    members, withheld = (len(found.sides[s].lengths) for s in (MEMBERS, WITHHELD))
    print(
        f"Learning from {members:,} episodes of {found.count(MEMBERS):,} steps in all, "
        f"with {'continuous' if found.action_range else 'discrete'} actions. "
        f"Withheld: {withheld:,}."
    )
    if run.config.holdout and min(members, withheld) < MIN_UNITS:
        print(
            f"An audit's verdict takes {MIN_UNITS} episodes on each side. "
            "Add episodes, or change --holdout."
        )


def final_loss_aloud(run: Run) -> None:
    from wmaudit.training.final_loss import save_final_loss

    for side, losses in save_final_loss(run).items():
        terms = (f"{name.removeprefix('loss/')} {x:.4g}" for name, x in losses.items())
        print(f"Loss on {side}: {', '.join(terms)}")
    print(f"Written to {run.path / 'loss.json'}")
