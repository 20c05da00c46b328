"""Measures the auditor itself, on models whose answer is known.

    wmaudit validate [--games=krull,pong] [--splits=200] [--out=FILE]

docs/audit-validation.md explains each figure.
"""

from pathlib import Path
from typing import Any

from absl import flags

from wmaudit.commands.support.progress import progress_bar
from wmaudit.core import files
from wmaudit.core.errors import UserError
from wmaudit.data.ledger import BLOCK_STEPS
from wmaudit.envs.games import rom_name

GAMES = flags.DEFINE_list(
    "games",
    "krull,ms_pacman,pong",
    "The games to play. The first is also recorded, beside the robot scenes.",
)
SPLITS = flags.DEFINE_integer("splits", 200, "Trials of each situation.", lower_bound=1)
BLOCKS = flags.DEFINE_integer(
    "blocks", 64, "Blocks of play from each policy.", lower_bound=24, upper_bound=128
)
STRENGTH = flags.DEFINE_float(
    "strength",
    0.5,
    "The share of the true future in the memoriser's predictions.",
    lower_bound=0,
    upper_bound=1,
)
FRAME_SIZE = flags.DEFINE_enum("frame_size", "32", ["32", "64"], "Side of a frame.")
SEED = flags.DEFINE_integer("seed", 0, "Seeds the play and the splits.", lower_bound=0)
OUT = flags.DEFINE_string("out", None, "A JSON file for the figures.")

_ROWS = {
    "false_leak": "Unseen data: `leak` (at most 0.05)",
    "false_inconclusive": "  `inconclusive` (at most 0.02)",
    "paper_false_leak": "  the paper's bank and test",
    "paper_false_leak_on_random_play": "  the same, with its random play",
    "false_confounded": "One policy: `confounded` (at most 0.05)",
    "confounded": "Another policy: `confounded`",
    "memoriser_found": "Memoriser: `leak`",
    "memoriser_auc": "  its reconstruction AUC",
    "stated_auc": "Stated detectable AUC",
    "found_at_stated_auc": "  `leak` at that AUC (stated: 0.80)",
    "found_by_one_sided_test": "  by a one-sided test alone",
    "patchy_found": "Remembers a third of its windows: `leak`",
    "patchy_found_by_one_window": "  with one window to a block",
}


def main() -> None:
    games = [rom_name(game) for game in GAMES.value]
    if not games:
        raise UserError("Name a game, as in --games=krull.")

    from wmaudit.audit.validation import study

    figures, counts = study.everything(
        games,
        study.Design(
            side=int(FRAME_SIZE.value),
            steps=BLOCKS.value * BLOCK_STEPS,
            strength=STRENGTH.value,
            trials=SPLITS.value,
            seed=SEED.value,
        ),
        progress_bar,
    )
    _print(figures, counts)
    if OUT.value:
        files.write_json(Path(OUT.value).expanduser(), figures | {"recordings": counts})


def _print(figures: dict[str, Any], counts: dict[str, Any]) -> None:
    from rich.console import Console
    from rich.table import Table

    from wmaudit.audit.validation.situations import SITUATIONS

    play = Table("Share of splits of play", *figures, box=None)
    play.add_row("Splits", *(str(each["splits"]) for each in figures.values()))
    for name, title in _ROWS.items():
        play.add_row(title, *(f"{each[name]:.3f}" for each in figures.values()))
    recordings = Table("Trials on recordings", *counts, box=None)
    for name, situation in SITUATIONS.items():
        cells = (
            "\n".join(f"{n:3} {outcome}" for outcome, n in each[name].items())
            for each in counts.values()
        )
        recordings.add_row(situation.title, *cells)
    Console().print(play, "", recordings)
