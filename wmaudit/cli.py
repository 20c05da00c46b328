"""The `wmaudit` command."""

import importlib
import sys
from collections.abc import Sequence

COMMANDS = {
    "train": "Train an agent on a game, or a world model on recordings",
    "mia": "Audit a world model: does it give its training data away?",
    "dream": "Set what an agent imagines against what happens",
    "evaluate": "Play whole games with a trained agent",
    "export": "Write a run's model alone, without its data, to pass on",
    "report": "Make one page of many runs' scores, curves and audits",
    "convert": "Turn a log folder of the authors' DreamerV3 into a run",
    "sweep local": "Run many runs on this host's GPUs; `wmaudit sweep` is the same",
    "sweep slurm": "Submit them to Slurm",
    "sweep status": "Show how each job of a sweep stands",
    "benchmark": "Time training, evaluation and audits on this machine",
    "testbed": "Train a small model that leaks, to try audits and attacks on",
    "validate": "Measure the audit's own error rates",
}


def main(arguments: Sequence[str] | None = None) -> None:
    name, *rest = (sys.argv[1:] if arguments is None else arguments) or ["--help"]
    if name == "sweep":
        where = rest.pop(0) if rest and not rest[0].startswith("-") else "local"
        name = f"sweep {where}"
    if name in ("--help", "-h", "help"):
        print("wmaudit COMMAND [--flag=value ...]\n")
        for command, does in COMMANDS.items():
            print(f"  {command:<14}{does}")
        print("\nTo begin:  wmaudit train --game=krull --preset=demo && wmaudit mia")
        print("Each command's --help lists its flags.")
    elif name in COMMANDS:
        from wmaudit.commands.support.entry import run

        module = importlib.import_module(f"wmaudit.commands.{name.replace(' ', '_')}")
        run(module.main, rest, module.__doc__ or "", getattr(module, "USUAL", ()))
    else:
        sys.exit(f"wmaudit has no command {name!r}.\nIt has {', '.join(COMMANDS)}.")
