"""An audit in one call, with the same folder as `wmaudit mia` writes."""

import dataclasses
import functools
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from jax.sharding import Mesh

from wmaudit.api.reading import read_sides, reading_for, span_for
from wmaudit.audit.attacks import scoring
from wmaudit.audit.attacks.base import Attack
from wmaudit.audit.attacks.builtin import ATTACKS, resolve
from wmaudit.audit.examination import Options, Reference
from wmaudit.audit.folder import AUDIT, Scope, extent
from wmaudit.audit.models.checked import CheckedModel
from wmaudit.audit.pipeline import audit
from wmaudit.audit.protocols import folders, stored_runs
from wmaudit.audit.protocols import references as other_runs
from wmaudit.audit.protocols.samples import Sample
from wmaudit.audit.records import write_records
from wmaudit.audit.result import AuditResult
from wmaudit.audit.span import Asked
from wmaudit.core.devices import on_writer, share_gpu
from wmaudit.core.progress import Reporter, silent
from wmaudit.core.results import Extent, as_choices, choose_folder, replacing_results
from wmaudit.core.world_model import WorldModel
from wmaudit.data.choices import names
from wmaudit.data.formats.dataset import locate
from wmaudit.report.audit.page import write_pages
from wmaudit.runs.folder import PathLike, Run, folder_of, from_newest, open_run
from wmaudit.training.stored import load_model


def audit_model(
    model: Any,
    members: PathLike,
    non_members: PathLike,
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
    actions: str = "auto",
    check_actions: bool = True,
    batch_size: int | None = None,
    progress: Reporter = silent,
) -> AuditResult:
    """Audits any world model on two sets of recordings.

    Args:
        model: An object with the methods of `wmaudit.core.world_model.WorldModel`.
        members: Recordings that the model was trained on, as `PATH` or `PATH:SPLIT`.
        non_members: Episodes from the same source that it never saw.
        out: Where report.html and the other files go. None writes nothing. A folder
            with a fuller audit under the same `name` is refused.
        attacks: Built-in ones by name, and your own from `make_attack`.
        seed: For the model's draws, the adversarial actions and the tests.
        references: Models like `model` that saw neither set, to calibrate against.
        name: What the report calls the model; by default its class.
        cameras: Those to audit; by default the model's, or else all.
        context: Real frames that the model is shown; by default its own, or else 5.
        horizon: Frames that it then predicts; by default its own, or else 45.
        stride: Recorded frames from one of those to the next; its own, or else 1.
        frame_size: A side, or a height and a width, to resize to; by default its own.
        group_by: "folder" takes each subfolder, and the pieces of one recording, as a
            group. "none" takes episodes singly. Any other name is a field of theirs.
        actions: "follow" if an action followed the frame in its row, and "lead" if it
            led to it. "auto" is "follow", unless a file's padding shows otherwise.
        check_actions: Whether to refuse actions that the frames show to be out of step.
        batch_size: Windows in one call of the model. Fewer take less memory.
        progress: See `wmaudit.core.progress`.

    Raises:
        UserError: For bad input, or a model that misbehaves.
    """
    options = Options(
        attacks=attacks,
        seed=seed,
        references=as_references(references),
        batch_size=batch_size,
        progress=progress,
    )
    share_gpu()
    checked = CheckedModel(model)
    asked = span_for(model, Asked(context, horizon, stride))
    how = reading_for([model, *references], actions, cameras, frame_size, group_by)
    scope = Scope(
        name or type(model).__name__, _names(attacks), bool(references), asked.span
    )
    scoring.plan(checked, resolve(attacks))  # Refuses a model before the long read.
    choices = _choices(out, extent(scope))
    sides = Path(members).expanduser(), Path(non_members).expanduser()
    read = read_sides(model, sides, how, check_actions)
    sample = folders.sample(read[0], read[1], asked, group_by)
    covered = extent(_as_sampled(scope, sample))
    _choices(out, covered)
    sources = [locate(side).path for side in sides]
    return _saved(
        audit(model, sample, scope.subject, options), choices, covered, sources
    )


def audit_run(
    run: Run | PathLike,
    out: PathLike | list[Path] | None = None,
    *,
    protocol: str = "matched",
    shadow: Run | PathLike | None = None,
    attacks: Sequence[str | Attack] = ATTACKS,
    seed: int = 0,
    references: Sequence[Run | PathLike] | None = None,
    cameras: str | Sequence[str] = (),
    context: int | None = None,
    horizon: int | None = None,
    mesh: Mesh | None = None,
    batch_size: int | None = None,
    progress: Reporter = silent,
) -> AuditResult:
    """Audits a run's last checkpoint. The other arguments are as for `audit_model`.

    Args:
        run: Or its folder.
        out: Of a list of folders, the first that holds no fuller audit is taken.
        protocol: "matched" or "paper". The second plays the run's environment, so if
            that is `MODULE:ID`, import the module first.
        shadow: Another seed's run, whose play gives the non-members.
        references: Run folders of other seeds, to calibrate against. Those that are
            not comparable are left out, and named in the notes.
        mesh: Devices to share the work among, from `wmaudit.core.devices.choose_mesh`.
    """
    run, other = open_run(run), open_run(shadow) if shadow else None
    for each in filter(None, (run, other)):
        each.saved()
    paths = list(map(folder_of, references or ()))
    chosen, notes = (
        ([], []) if references is None else other_runs.choose(run, other, paths)
    )
    loaders = {
        f"reference {number} (seed {each.config.seed})": Reference(
            functools.partial(from_newest, each, load_model),
            functools.partial(other_runs.standing, each),
        )
        for number, each in enumerate(chosen, start=1)
    }
    options = Options(
        attacks=attacks,
        seed=seed,
        references=loaders,
        progress=progress,
        mesh=mesh,
        batch_size=batch_size,
    )
    asked = Asked(context, horizon)
    scope = Scope(
        from_newest(run, Run.describe), _names(attacks), bool(chosen), asked.span
    )
    choices = _choices(out, extent(scope))

    def load(run: Run) -> tuple[Run, WorldModel, str, Sample]:
        # The sample last, since the paper's takes minutes to play.
        loaded = run, load_model(run), run.describe()
        return *loaded, stored_runs.sample(
            run, protocol, other, seed, asked, names(cameras)
        )

    run, model, subject, sample = from_newest(run, load)
    sources = [each.path / "replay" for each in (run, other) if each]
    scope = _as_sampled(scope._replace(subject=subject), sample)
    _choices(out, extent(scope))
    result = audit(model, sample.noting(notes), subject, options)
    covered = extent(scope, run)
    return _saved(dataclasses.replace(result, step=run.step), choices, covered, sources)


def as_references(models: Sequence[Any]) -> dict[str, Reference]:
    return {
        f"reference {number}": Reference(lambda model=model: model)  # type: ignore[misc]
        for number, model in enumerate(models, start=1)
    }


def _as_sampled(scope: Scope, sample: Sample) -> Scope:
    return scope._replace(
        span=sample.span, cameras=sample.cameras, episodes=sample.episodes
    )


def _names(attacks: Sequence[str | Attack]) -> list[str]:
    return [attack.name for attack in resolve(attacks)]


def _choices(out: PathLike | list[Path] | None, covered: Extent) -> list[Path]:
    """Checked now, so that no work is wasted."""
    if out is None:
        return []
    choices = as_choices(out)
    on_writer(lambda: choose_folder(choices, AUDIT, covered))
    return choices


def _saved(
    result: AuditResult, choices: list[Path], covered: Extent, sources: Sequence[Path]
) -> AuditResult:
    """The files show frames, so they are no more readable than the `sources`."""

    written: list[Path] = []

    def write() -> None:
        folder = choose_folder(choices, AUDIT, covered)
        with replacing_results(folder, AUDIT, sources, covered) as new:
            write_pages(result, new)
            write_records(result, new)
        written.append(folder)

    if choices:
        on_writer(write)
    return dataclasses.replace(result, folder=written[0] if written else None)
