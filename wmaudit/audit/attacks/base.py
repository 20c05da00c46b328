"""What an attack is. A lower score always means "member"."""

import dataclasses
import re
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from numpy.typing import NDArray

from wmaudit.audit.attacks.columns import Columns
from wmaudit.audit.attacks.rollouts import Batch
from wmaudit.audit.protocols.samples import Sample
from wmaudit.audit.result import Filmstrip, Match
from wmaudit.core.errors import UserError
from wmaudit.core.progress import Reporter
from wmaudit.core.world_model import Ability

if TYPE_CHECKING:  # It would load JAX, and commands list the attacks for --help.
    from wmaudit.audit.attacks.sizes import Sizes

# Of a model, a batch and a number of draws: `[draws, B, steps]` losses, whose last
# steps, up to the horizon, are the future.
StepLosses = Callable[[Any, Batch, int], Any]
Evidence = dict[str, NDArray]  # Each with a leading axis of windows.


class Task(NamedTuple):
    model: Any  # A `WorldModel`.
    sample: Sample
    seed: int
    sizes: "Sizes"
    progress: Reporter


class Scored(NamedTuple):
    """No window's part may depend on the other windows, which other devices may have."""

    columns: Columns  # `Column(name)` is the headline score.
    evidence: Evidence


class Examples(NamedTuple):
    typical: tuple[Filmstrip, ...] = ()
    most_exposed: tuple[Filmstrip, ...] = ()
    matches: tuple[Match, ...] = ()


@dataclasses.dataclass(frozen=True, eq=False)
class Attack:
    name: str
    score: Callable[[Task], Scored]
    description: str = ""  # A sentence for the report.
    needs: frozenset[Ability] = frozenset()
    # Whether it searches the sample's bank. That costs the most, so it takes only some
    # windows and no references, and it has no tail of its own.
    searches: bool = False
    one_step: StepLosses | None = None  # If it is a loss of each frame given its past.
    needs_actions: bool = False
    # Runs in its place for a model that lacks its needs.
    fallback: "Attack | None" = None
    # From the task, every score, its own evidence and the most exposed windows' rows.
    examples: Callable[[Task, Columns, Evidence, Sequence[int]], Examples] | None = None

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[a-z][a-z0-9_]{0,39}", self.name):
            raise UserError(
                f"An attack's name goes into columns and folders, so {self.name!r} will "
                "not do. Use up to 40 small letters, digits and underscores."
            )
