"""The question about disputed episodes in one call, as `wmaudit mia --candidates`."""

import dataclasses
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from wmaudit.api.audits import as_references
from wmaudit.api.reading import read_sides, reading_for, span_for
from wmaudit.audit.attacks import scoring
from wmaudit.audit.attacks.base import Attack
from wmaudit.audit.attacks.builtin import ATTACKS, resolve
from wmaudit.audit.candidates import CandidatesResult, weigh
from wmaudit.audit.examination import Options
from wmaudit.audit.models.checked import CheckedModel
from wmaudit.audit.protocols import disputed
from wmaudit.audit.span import Asked
from wmaudit.core.devices import share_gpu
from wmaudit.core.errors import UserError
from wmaudit.core.progress import Reporter, silent
from wmaudit.core.results import check_destination, replacing_results
from wmaudit.data.formats.dataset import locate
from wmaudit.report.audit.candidates import CANDIDATES, write_candidates
from wmaudit.runs.folder import Export, PathLike, Run, from_newest, open_run
from wmaudit.training.stored import load_model


def audit_candidates(
    model: Any,
    candidates: PathLike,
    non_members: PathLike | None = None,
    out: PathLike | None = None,
    *,
    attacks: Sequence[str | Attack] = ATTACKS,
    seed: int = 0,
    references: Sequence[Any] = (),
    name: str | None = None,
    cameras: str | Sequence[str] = (),
    context: int | None = None,
    horizon: int | None = None,
    stride: int | None = None,
    frame_size: int | tuple[int, int] | None = None,
    group_by: str = "folder",
    actions: str | None = None,
    check_actions: bool | None = None,
    batch_size: int | None = None,
    progress: Reporter = silent,
) -> CandidatesResult:
    """Gives each disputed episode a p-value against the non-members, and the set one.

    The other arguments are as for `audit_model`. A run's own settings are their defaults.

    Args:
        model: A world model, or a run or its folder.
        candidates: Recordings that it may have been trained on.
        non_members: Recordings from the same source that it never saw. For a run, they
            are by default what it withheld.
    """
    share_gpu()
    run, checks = None, True
    if isinstance(model, Run | str | os.PathLike):
        run, model, name = from_newest(
            open_run(model), lambda run: (run, load_model(run), name or run.describe())
        )
        cameras, frame_size = cameras or run.config.camera, run.specs.frame.height
        actions, checks = actions or run.config.actions, run.config.check_actions
    if non_members is None and (run is None or isinstance(run, Export)):
        raise UserError(
            "Candidates need --non_members to be compared with: episodes from the same "
            "source that the model never saw."
        )
    planned = scoring.plan(CheckedModel(model), resolve(attacks)).attacks
    # Only the attacks that the combined score is made of are worth their time.
    useful = [a for a in planned if a.one_step] or [
        a for a in planned if not a.searches
    ]
    options = Options(
        attacks=[a.name if a.name in ATTACKS else a for a in useful or planned],
        seed=seed,
        references=as_references(references),
        batch_size=batch_size,
        progress=progress,
    )
    asked = span_for(model, Asked(context, horizon, stride))
    how = reading_for(
        [model, *references], actions or "auto", cameras, frame_size, group_by
    )
    folder = Path(out).expanduser() if out else None
    if folder:
        check_destination(folder, CANDIDATES)
    sides = [Path(each).expanduser() for each in (candidates, non_members) if each]
    read = read_sides(
        model, sides, how, checks if check_actions is None else check_actions
    )
    if run and non_members is None:
        found = disputed.against_run(run, read[0], asked, group_by)
    else:
        found = disputed.disputed(read[0], read[1], asked, group_by)
    result = weigh(model, found, name or type(model).__name__, options)
    if folder:
        sources = [locate(side).path for side in sides]
        with replacing_results(folder, CANDIDATES, sources) as new:
            write_candidates(result, new)
    return dataclasses.replace(result, folder=folder)
