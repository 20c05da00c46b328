"""The rows that play and recordings are kept in."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from wmaudit.core.specs import FRAME, Observation, Specs


class Steps(NamedTuple):
    """One row or an array of them, on the host or on a device.

    `action` was chosen after seeing `observation`, and caused `reward` and `terminal`.
    Where an episode's last observation has a row, those three are zero in it.
    """

    observation: Observation
    action: Any
    reward: Any  # float32
    terminal: Any  # bool
    first: Any  # bool: `observation` opens an episode.

    @classmethod
    def from_columns(cls, columns: Mapping[str, Any]) -> "Steps":
        others = cls._fields[1:]
        observation = {k: v for k, v in columns.items() if k not in others}
        return cls(observation, *(columns[name] for name in others))

    @property
    def columns(self) -> dict[str, Any]:
        """Every array, by the name that it is stored under."""
        return {
            **self.observation,
            **dict(zip(self._fields[1:], self[1:], strict=True)),
        }

    @property
    def frame(self) -> Any:
        return self.observation[FRAME]

    def with_frame(self, frame: Any) -> "Steps":
        return self._replace(observation=self.observation | {FRAME: frame})

    def select(self, index: Any) -> "Steps":
        return self.map(lambda column: column[index])

    def map(self, function: Callable[[Any], Any]) -> "Steps":
        return self.from_columns({k: function(v) for k, v in self.columns.items()})


def stack(rows: Sequence[Steps], join: Callable[..., Any] = np.stack) -> Steps:
    each = [row.columns for row in rows]
    return Steps.from_columns({k: join([row[k] for row in each]) for k in each[0]})


def layout(specs: Specs) -> dict[str, tuple[str, tuple[int, ...]]]:
    """The type and shape of each column in one row."""
    named = {**specs.observations, "action": specs.action}
    return {
        **{name: (spec.dtype, spec.shape) for name, spec in named.items()},
        **{"reward": ("float32", ()), "terminal": ("bool", ()), "first": ("bool", ())},
    }


def blank(length: int, specs: Specs, xp: Any = np) -> Steps:
    """Rows of zeros, as arrays of the library `xp`."""
    return Steps.from_columns(
        {
            k: xp.zeros((length, *shape), dtype)
            for k, (dtype, shape) in layout(specs).items()
        }
    )


def stack_observations(each: Sequence[Observation]) -> Observation:
    return {name: np.stack([one[name] for one in each]) for name in each[0]}
