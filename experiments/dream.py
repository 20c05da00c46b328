"""Shows what an agent imagines beside what really happens, and scores its detectors.

    python -m experiments.dream [--run=DIR] [--games=20] [--horizon=15]

Writes report.html, with a video, filmstrips and the ground-truth table.
docs/linear-prior.md explains them.
"""

from absl import flags

from experiments import cli
from experiments.progress import progress_bar
from wmaudit.dreams.result import DreamOptions
from wmaudit.runs.folder import from_newest

_RUN = flags.DEFINE_string("run", None, "The run's folder; by default the newest.")
_OUT = flags.DEFINE_string(
    "out", None, "Where to write; by default dream/ in the run folder."
)
_ENV = cli.define_env_flag()
_OPTIONS = {
    name: flags.DEFINE_integer(name, int(default), field.metadata["help"])
    for name, field, default in DreamOptions().walk()
}


def main() -> None:
    options = DreamOptions().updated({n: flag.value for n, flag in _OPTIONS.items()})
    run = cli.chosen_run(_RUN.value, _ENV.value)
    run.saved()

    from rich.console import Console

    from wmaudit.audit.stored_runs import describe
    from wmaudit.devices import check_platform
    from wmaudit.dreams.pipeline import dream_run
    from wmaudit.dreams.records import extent, lesser_names
    from wmaudit.report.dream_page import DREAM, write_dream
    from wmaudit.report.dream_text import print_summary
    from wmaudit.results import choose_folder

    choices = cli.output_folders(_OUT.value, run, lesser_names(options))
    choose_folder(choices, DREAM, extent(from_newest(run, describe), options))
    check_platform()
    result = dream_run(run, options, progress_bar)
    out = choose_folder(choices, DREAM, extent(result.subject, options, run))
    write_dream(result, out, run)
    print_summary(result, Console())
    print(f"\nReport: {out.absolute() / 'report.html'}")


if __name__ == "__main__":
    cli.run(main)
