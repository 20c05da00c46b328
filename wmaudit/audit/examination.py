"""Runs the attacks on a model and its references. Nothing here looks at a verdict."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from jax.sharding import Mesh
from numpy.typing import NDArray

from wmaudit.audit.attacks import scoring
from wmaudit.audit.attacks.base import Attack, Evidence, Task
from wmaudit.audit.attacks.builtin import ATTACKS, resolve
from wmaudit.audit.attacks.columns import Columns, headlines
from wmaudit.audit.attacks.one_step import SURPRISE
from wmaudit.audit.attacks.sharing import score_on
from wmaudit.audit.attacks.sizes import MOST_IN_A_BATCH, Sizes, default_sizes
from wmaudit.audit.calibration.references import levelled
from wmaudit.audit.inference.measurement import Measurements, measure
from wmaudit.audit.models.checked import CheckedModel
from wmaudit.audit.protocols.samples import Sample
from wmaudit.core.errors import UserError
from wmaudit.core.progress import Reporter, silent
from wmaudit.core.world_model import WorldModel


class Reference(NamedTuple):
    load: Callable[[], WorldModel]  # Called only when it is needed.
    # Numbers a sample's windows by how much it knew of them, if it saw any.
    standing: Callable[[Sample], NDArray[np.intp]] | None = None


@dataclasses.dataclass(frozen=True, kw_only=True)
class Options:
    attacks: Sequence[str | Attack] = ATTACKS
    seed: int = 0
    references: Mapping[str, Reference] = dataclasses.field(default_factory=dict)
    sizes: Sizes | None = None  # By default, those that suit the device and the frames.
    batch_size: int | None = None  # Windows in one call of the model, in their place.
    progress: Reporter = silent
    mesh: Mesh | None = None  # Devices to share the windows among.

    def __post_init__(self) -> None:
        resolve(self.attacks)
        if self.batch_size is not None and not 1 <= self.batch_size <= MOST_IN_A_BATCH:
            raise UserError(
                f"The batch size is {self.batch_size}. Use 1 to {MOST_IN_A_BATCH}."
            )
        if self.seed < 0:
            raise UserError(f"The seed is {self.seed}. Use 0 or more.")


class Examination(NamedTuple):
    task: Task
    plan: scoring.Plan
    raw: Columns
    evidence: dict[str, Evidence]
    measured: Measurements


def examine(model: WorldModel, sample: Sample, options: Options) -> Examination:
    checked = CheckedModel(model)
    sizes = options.sizes or default_sizes(
        sample.frame_shape, options.batch_size, sample.span
    )
    plan = scoring.plan(checked, resolve(options.attacks))
    task = Task(checked, sample, options.seed, sizes, options.progress)
    raw, evidence = score_on(options.mesh, task, [*plan.attacks, *plan.others])
    shared = [attack for attack in plan.attacks if not attack.searches]
    shared += [SURPRISE] * (SURPRISE in plan.others)
    references = [
        _of_reference(each, task, shared, options.mesh)
        for each in options.references.values()
    ]
    measured = measure(task, plan.attacks, raw, references, evidence)
    return Examination(task, plan, raw, evidence, measured)


def _of_reference(
    reference: Reference, task: Task, attacks: Sequence[Attack], mesh: Mesh | None
) -> Columns:
    other = CheckedModel(reference.load())
    possible = [attack for attack in attacks if not scoring.lacks(other, attack)]
    scores, _ = score_on(mesh, task._replace(model=other), possible)
    if reference.standing is None:
        return scores
    standing = reference.standing(task.sample)
    return {column: levelled(scores[column], standing) for column in headlines(scores)}
