"""Trains a small model that leaks, in minutes on a CPU, to try audits and attacks on.

    wmaudit testbed --name=scenes
    wmaudit testbed --name=pusht --data=pusht_cchi_v7_replay.zarr --seeds=1,2,3 --compare

docs/attacks.md describes the four.
"""

from pathlib import Path

from absl import flags

from wmaudit.commands.support.config_flags import parse_seeds
from wmaudit.commands.support.progress import progress_bar
from wmaudit.core.errors import UserError

_NAME = flags.DEFINE_string("name", "scenes", "scenes, seaquest, pusht or pacman.")
_SEEDS = flags.DEFINE_list("seeds", "0", "Each gives a run of its own.")
_DATA = flags.DEFINE_string("data", None, "For pusht: its Zarr replay buffer.")
_OUT = flags.DEFINE_string("out", "runs", "The folder for the data and the runs.")
_COMPARE = flags.DEFINE_bool(
    "compare",
    False,
    "Then audit each run, and set the combined score beside the attacks.",
)


def main() -> None:
    name, seeds = _NAME.value, dict.fromkeys(parse_seeds(_SEEDS.value))

    from rich.console import Console

    from wmaudit.benchmark import testbeds
    from wmaudit.report.audit.tables import figures_table
    from wmaudit.report.terminal import print_table

    if name not in testbeds.TESTBEDS:
        raise UserError(
            f"--name is one of {', '.join(testbeds.TESTBEDS)}, not {name!r}."
        )
    if bool(_DATA.value) == bool(testbeds.TESTBEDS[name].episodes):
        raise UserError("pusht needs --data=PATH. The other testbeds make their own.")
    data = Path(_DATA.value) if _DATA.value else None
    runs = []
    for seed in seeds:
        runs.append(
            testbeds.train(
                name, seed, Path(_OUT.value).expanduser(), data, progress_bar
            )
        )
        print(f"Trained {runs[-1].path}", flush=True)
    for run in runs if _COMPARE.value else ():
        others = [each for each in runs if each is not run]
        found = testbeds.compare(run, others, progress_bar)
        print_table(Console(), figures_table(f"Seed {run.config.seed}", found))
