"""Shows what an agent imagines beside what really happens, and scores its detectors.

    wmaudit dream [--run=DIR] [--games=20] [--horizon=15]

Writes report.html, with a video, filmstrips and the ground-truth table.
docs/linear-prior.md explains them.
"""

from typing import Any

from absl import flags

from wmaudit.commands.support import entry
from wmaudit.commands.support.progress import progress_bar
from wmaudit.dreams.result import DreamOptions
from wmaudit.runs.folder import Export

_RUN = flags.DEFINE_string(
    "run", None, "A run or an export; by default the newest run."
)
_OUT = flags.DEFINE_string(
    "out", None, "Where to write; by default dream/ in the run folder."
)
_ENV = entry.define_env_flag()
_OPTIONS = {
    name: flags.DEFINE_integer(name, int(default), field.metadata["help"])
    for name, field, default in DreamOptions().walk()
}


def main() -> None:
    given: dict[str, Any] = {name: flag.value for name, flag in _OPTIONS.items()}
    options = DreamOptions().updated(given)
    run = entry.chosen_run(_RUN.value, _ENV.value)
    if not isinstance(run, Export):
        run.saved()

    from rich.console import Console

    from wmaudit.api.dreams import dream_run
    from wmaudit.core.devices import check_platform
    from wmaudit.dreams.records import lesser_names
    from wmaudit.report.dreams.text import print_summary

    choices = entry.output_folders(_OUT.value, run, lesser_names(options))
    check_platform()
    result = dream_run(run, choices, progress=progress_bar, **given)
    print_summary(result, Console())
    if out := result.folder:
        print(f"\nReport: {out.absolute() / 'report.html'}")
