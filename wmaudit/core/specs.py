"""What is observed and what is done: read once from the source, and stored with a run."""

import dataclasses
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from wmaudit.core.errors import UserError

FRAME = "frame"  # The name of the image that is audited and shown.
MIN_SIDE = 32  # Of a recorded or audited frame. LPIPS has no features left below this.

Observation = dict[str, Any]  # Arrays by the names in `Specs.observations`.


@dataclasses.dataclass(frozen=True)
class Image:
    """RGB, with the channels last."""

    height: int
    width: int
    dtype: ClassVar[str] = "uint8"

    @property
    def shape(self) -> tuple[int, ...]:
        return self.height, self.width, 3


@dataclasses.dataclass(frozen=True)
class Vector:
    size: int
    dtype: ClassVar[str] = "float32"

    @property
    def shape(self) -> tuple[int, ...]:
        return (self.size,)


@dataclasses.dataclass(frozen=True)
class Discrete:
    """One of `size` choices, numbered from 0."""

    size: int
    dtype: ClassVar[str] = "int32"
    shape: ClassVar[tuple[int, ...]] = ()

    @property
    def width(self) -> int:
        """Of its `vectors`."""
        return self.size

    def normalised(self) -> "Discrete":
        return self

    def scaled(self, actions: Any) -> Any:
        return actions

    def vectors(self, actions: Any) -> Any:
        """One-hot, of a NumPy or JAX array."""
        return (actions[..., None] == np.arange(self.size)).astype(np.float32)


@dataclasses.dataclass(frozen=True)
class Continuous:
    """A vector, with each number's least and greatest value. With none it is no action."""

    low: tuple[float, ...]
    high: tuple[float, ...]
    dtype: ClassVar[str] = "float32"

    @classmethod
    def between(cls, low: Any, high: Any) -> "Continuous":
        return cls(*(tuple(np.asarray(x, np.float32).tolist()) for x in (low, high)))

    @classmethod
    def unit(cls, size: int) -> "Continuous":
        return cls((-1.0,) * size, (1.0,) * size)

    @property
    def size(self) -> int:
        return len(self.low)

    @property
    def shape(self) -> tuple[int, ...]:
        return (self.size,)

    @property
    def width(self) -> int:
        """Of its `vectors`. No action is a single zero, since no layer can be empty."""
        return max(1, self.size)

    @property
    def bounds(self) -> NDArray[np.float32]:
        return np.array([self.low, self.high], np.float32)

    def normalised(self) -> "Continuous":
        """That of the `scaled` actions, which are what networks take."""
        return self.unit(self.size)

    def scaled(self, actions: Any) -> NDArray[np.float32]:
        """To [-1, 1], since a robot's units are anything."""
        low, high = self.bounds
        radius = (high - low) / 2
        centred = np.asarray(actions, np.float32) - (low + radius)
        return centred / np.where(radius > 0, radius, 1)

    def vectors(self, actions: Any) -> Any:
        return actions if self.size else actions.sum(-1, keepdims=True)


ActionSpec = Discrete | Continuous
NO_ACTIONS = Continuous((), ())
_KINDS = {kind.__name__: kind for kind in (Image, Vector, Discrete, Continuous)}


@dataclasses.dataclass(frozen=True)
class Specs:
    """Hashable, so that it can be static under `jit`."""

    parts: tuple[tuple[str, Image | Vector], ...]
    action: ActionSpec

    @classmethod
    def of(
        cls, observations: Mapping[str, Image | Vector], action: ActionSpec
    ) -> "Specs":
        return cls(tuple(sorted(observations.items())), action)

    @classmethod
    def of_frames(cls, side: int, action: ActionSpec) -> "Specs":
        return cls.of({FRAME: Image(side, side)}, action)

    @property
    def observations(self) -> dict[str, Image | Vector]:
        return dict(self.parts)

    @property
    def frame(self) -> Image:
        if not isinstance(found := self.observations.get(FRAME), Image):
            raise UserError(
                f"This needs an image named {FRAME!r}, and the observations are "
                f"{', '.join(self.observations)}."
            )
        return found

    def normalised(self) -> "Specs":
        return dataclasses.replace(self, action=self.action.normalised())

    def to_json(self) -> dict[str, Any]:
        def plain(spec: Any) -> dict[str, Any]:
            return {"kind": type(spec).__name__, **dataclasses.asdict(spec)}

        observations = {name: plain(spec) for name, spec in self.parts}
        return {"observations": observations, "action": plain(self.action)}

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "Specs":
        def spec(fields: dict[str, Any]) -> Any:
            values: dict[str, Any] = {
                k: tuple(v) if isinstance(v, list) else v for k, v in fields.items()
            }
            return _KINDS[values.pop("kind")](**values)

        observations = {
            name: spec(each) for name, each in stored["observations"].items()
        }
        return cls.of(observations, spec(stored["action"]))
