"""Measures the auditor itself, on real Atari frames and models whose answer is known.

    python -m experiments.validate [--games=krull,pong] [--splits=200] [--out=FILE]

docs/audit-validation.md explains each figure.
"""

from pathlib import Path

from absl import flags

from experiments import cli
from experiments.progress import progress_bar
from wmaudit import files
from wmaudit.config.games import rom_name
from wmaudit.config.protocol import ProtocolConfig
from wmaudit.data.ledger import BLOCK_STEPS
from wmaudit.errors import UserError

GAMES = flags.DEFINE_list("games", "krull,ms_pacman,pong", "The games to play.")
SPLITS = flags.DEFINE_integer(
    "splits", 200, "How often the coin divides each game's play.", lower_bound=1
)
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
FRAME_SIZE = flags.DEFINE_enum("frame_size", "64", ["32", "64"], "Side of a frame.")
SEED = flags.DEFINE_integer("seed", 0, "Seeds the play and the splits.", lower_bound=0)
OUT = flags.DEFINE_string("out", None, "A JSON file for the figures.")

_ROWS = {
    "false_leak": "Unseen data: `leak` (at most 0.05)",
    "paper_false_leak": "  the paper's bank and test",
    "paper_false_leak_on_random_play": "  the same, with its random play",
    "false_confounded": "One policy: `confounded` (at most 0.05)",
    "confounded": "Another policy: `confounded`",
    "memoriser_found": "Memoriser: `leak`",
    "memoriser_auc": "  its reconstruction AUC",
    "stated_auc": "Stated detectable AUC",
    "found_at_stated_auc": "  `leak` at that AUC (stated: 0.80)",
}


def main() -> None:
    games = [rom_name(game) for game in GAMES.value]
    if not games:
        raise UserError("Name a game, as in --games=krull.")
    figures = {game: _study(game) for game in games}

    from rich.console import Console
    from rich.table import Table

    table = Table("Share of splits", *figures, box=None)
    table.add_row("Splits", *(str(each["splits"]) for each in figures.values()))
    for name, title in _ROWS.items():
        table.add_row(title, *(f"{each[name]:.3f}" for each in figures.values()))
    Console().print(table)
    if OUT.value:
        files.write_json(Path(OUT.value).expanduser(), figures)


def _study(game: str) -> dict[str, float]:
    from wmaudit.audit.sizes import default_sizes
    from wmaudit.audit.validation import footage, pool, trials

    protocol, seed = ProtocolConfig(frame_size=int(FRAME_SIZE.value)), SEED.value
    agent, random, actions = footage.record(
        game, protocol, BLOCKS.value * BLOCK_STEPS, seed
    )
    measured = pool.measure(
        agent,
        random,
        actions,
        strength=STRENGTH.value,
        seed=seed,
        sizes=default_sizes(agent.frame.shape[1:]),
        progress=progress_bar,
    )
    return trials.error_rates(measured, SPLITS.value, seed, progress_bar)


if __name__ == "__main__":
    cli.run(main)
