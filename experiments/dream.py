"""Shows what an agent imagines beside what really happens, and scores its detectors.

    python -m experiments.dream [--run=DIR] [--games=20] [--horizon=15]

Writes report.html, with a video, filmstrips and the ground-truth table.
docs/linear-prior.md explains them.
"""

from pathlib import Path

from absl import flags

from experiments import cli
from experiments.progress import progress_bar
from wmaudit.dreams.result import DreamOptions

_RUN = flags.DEFINE_string("run", None, "The run's folder; by default the newest.")
_OUT = flags.DEFINE_string(
    "out", None, "Where to write; by default dream/ in the run folder."
)
_OPTIONS = {
    name: flags.DEFINE_integer(name, int(default), field.metadata["help"])
    for name, field, default in DreamOptions().walk()
}


def main() -> None:
    options = DreamOptions().updated({n: flag.value for n, flag in _OPTIONS.items()})
    run = cli.chosen_run(_RUN.value)
    run.saved()
    out = Path(_OUT.value).expanduser() if _OUT.value else run.path / "dream"

    from rich.console import Console

    from wmaudit.dreams.pipeline import dream_run
    from wmaudit.report.dream_page import DREAM, write_dream
    from wmaudit.report.dream_text import print_summary
    from wmaudit.results import check_destination

    check_destination(out, DREAM)
    result = dream_run(run, options, progress_bar)
    write_dream(result, out)
    print_summary(result, Console())
    print(f"\nReport: {out.absolute() / 'report.html'}")


if __name__ == "__main__":
    cli.run(main)
