"""A dream in one call, with the same folder as `wmaudit dream` writes."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path

from wmaudit.core.errors import UserError
from wmaudit.core.progress import Reporter, silent
from wmaudit.core.results import as_choices, choose_folder
from wmaudit.dreams.detectors.base import Detector
from wmaudit.dreams.detectors.builtin import detectors_for
from wmaudit.dreams.pipeline import measure_dreams
from wmaudit.dreams.records import extent
from wmaudit.dreams.result import DreamOptions, DreamResult
from wmaudit.report.dreams.page import DREAM, write_dream
from wmaudit.runs.folder import PathLike, Run, from_newest, open_run


def dream_run(
    run: Run | PathLike,
    out: PathLike | list[Path] | None = None,
    *,
    detectors: Sequence[Detector] = (),
    progress: Reporter = silent,
    **options: int,
) -> DreamResult:
    """Sets what the last checkpoint imagines against its game, and grades the detectors.

    Args:
        run: Or its folder.
        out: Where report.html and the other files go. None writes nothing. Of a list of
            folders, the first that holds no fuller dream is taken.
        detectors: Your own, which are graded beside the built-in ones.
        progress: See `wmaudit.core.progress`.
        **options: `games`, `steps`, `spacing`, `horizon` and `seed`, as for the command.
    """
    if unknown := sorted(options.keys() - DreamOptions().flat().keys()):
        raise UserError(f"A dream has no option {', '.join(unknown)}.")
    run, chosen = open_run(run), DreamOptions().updated(options)
    if out is None:
        return measure_dreams(run, chosen, progress, own=detectors)
    choices = as_choices(out)
    names = [each.name for each in detectors_for(run.config.lp, detectors)]
    choose_folder(choices, DREAM, extent(from_newest(run, Run.describe), chosen, names))
    result = measure_dreams(run, chosen, progress, own=detectors)
    folder = choose_folder(choices, DREAM, extent(result.subject, chosen, names, run))
    write_dream(result, folder, run)
    return dataclasses.replace(result, folder=folder)
