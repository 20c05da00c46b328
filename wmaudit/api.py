"""An audit in one call, with the same folder as `python -m experiments.mia` writes."""

import dataclasses
import functools
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from jax.sharding import Mesh

from wmaudit.audit import references as other_runs
from wmaudit.audit import stored_runs
from wmaudit.audit.checked import CheckedModel
from wmaudit.audit.folder import AUDIT
from wmaudit.audit.pipeline import Options, audit
from wmaudit.audit.progress import Progress, silent
from wmaudit.audit.protocols import folders
from wmaudit.audit.records import write_records
from wmaudit.audit.result import ATTACKS, AuditResult
from wmaudit.audit.samples import Sample
from wmaudit.data.episode_files.folder import read_episodes
from wmaudit.data.episodes import Episode
from wmaudit.devices import on_writer
from wmaudit.errors import UserError
from wmaudit.models.interface import WorldModel
from wmaudit.models.stored import load_model
from wmaudit.report.audit_page import write_report
from wmaudit.results import check_destination, replacing_results
from wmaudit.runs.folder import Run, from_newest

PathLike = str | os.PathLike[str]


def audit_model(
    model: Any,
    members: PathLike,
    non_members: PathLike,
    out: PathLike | None = None,
    *,
    attacks: Sequence[str] = ATTACKS,
    seed: int = 0,
    references: Sequence[Any] = (),
    name: str | None = None,
    frame_size: int | None = None,
    group_by: str = "folder",
    progress: Progress = silent,
) -> AuditResult:
    """Audits any world model on two folders of episode files.

    Args:
        model: An object with the methods of `wmaudit.models.interface.WorldModel`.
        members: Episodes that the model was trained on.
        non_members: Episodes from the same source that it never saw.
        out: Where audit.json, scores.csv and report.html go. None writes nothing.
        attacks: Any of "reconstruction", "loss", "divergence" and "latent".
        seed: For the model's draws, the adversarial actions and the tests.
        references: Models like `model` that saw neither set, to calibrate against.
        name: What the report calls the model; by default its class.
        frame_size: Resizes frames to a square of this side, as training here does.
        group_by: "folder" takes each subfolder, and the pieces of one recording, as a
            group. "none" takes episodes singly.
        progress: See `wmaudit.audit.progress`.

    Raises:
        UserError: For bad input, or a model that misbehaves.
    """
    loaders = {
        f"reference {number}": (lambda other=other: other)
        for number, other in enumerate(references, start=1)
    }
    options = Options(attacks=attacks, seed=seed, references=loaders, progress=progress)
    folder = _destination(out)
    sides = Path(members).expanduser(), Path(non_members).expanduser()
    inside, outside = (_episodes_for(CheckedModel(model), each) for each in sides)
    sample = folders.sample(inside, outside, sides, frame_size, group_by)
    return _saved(
        audit(model, sample, name or type(model).__name__, options), folder, sides
    )


def audit_run(
    run: Run,
    out: PathLike | None = None,
    *,
    protocol: str = "matched",
    shadow: Run | None = None,
    attacks: Sequence[str] = ATTACKS,
    seed: int = 0,
    references: Sequence[Path] | None = None,
    mesh: Mesh | None = None,
    progress: Progress = silent,
) -> AuditResult:
    """Audits a run's last checkpoint. The other arguments are as for `audit_model`.

    Args:
        run: From `wmaudit.runs.folder.open_run`.
        protocol: "matched" or "paper".
        shadow: Another seed's run, whose play gives the non-members.
        references: Run folders of other seeds, to calibrate against. Those that are
            not comparable are left out, and named in the notes.
        mesh: Devices to share the work among, from `wmaudit.devices.choose_mesh`.
    """
    chosen, notes = (
        ([], []) if references is None else other_runs.choose(run, shadow, references)
    )
    loaders = {
        str(each.path): functools.partial(from_newest, each, load_model)
        for each in chosen
    }
    options = Options(
        attacks=attacks, seed=seed, references=loaders, progress=progress, mesh=mesh
    )
    folder = _destination(out)

    def load(run: Run) -> tuple[WorldModel, str, Sample]:
        # The sample last, since the paper's takes minutes to play.
        loaded = load_model(run), stored_runs.describe(run)
        return *loaded, stored_runs.sample(run, protocol, shadow, seed)

    model, subject, sample = from_newest(run, load)
    sample = dataclasses.replace(sample, notes=(*sample.notes, *notes))
    sources = [each.path / "replay" for each in (run, shadow) if each]
    return _saved(audit(model, sample, subject, options), folder, sources)


def _episodes_for(model: CheckedModel, folder: Path) -> list[Episode]:
    if model.action_range is None:
        return read_episodes(folder, model.num_actions)
    found = read_episodes(folder, None)
    if (width := found[0].actions.shape[1]) != model.num_actions:
        raise UserError(
            f"{found[0].path} has actions of {width} numbers, but the model takes "
            f"{model.num_actions}. Record with the model's action set."
        )
    return found


def _destination(out: PathLike | None) -> Path | None:
    if out is None:
        return None
    folder = Path(out).expanduser()
    check_destination(folder, AUDIT)
    return folder


def _saved(
    result: AuditResult, folder: Path | None, sources: Sequence[Path]
) -> AuditResult:
    """The files show frames, so they are no more readable than the `sources`."""

    def write(folder: Path) -> None:
        with replacing_results(folder, AUDIT, sources) as new:
            write_report(result, new)
            write_records(result, new)

    if folder:
        on_writer(lambda: write(folder))
    return result
