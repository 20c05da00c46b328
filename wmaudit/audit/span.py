"""How long a window is: what a model is shown, and how far it then predicts."""

import dataclasses
import numbers
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from wmaudit.core.errors import UserError

_MOST = 500  # Of each of the three.
# The share of episodes that may be too short: for the default, and for a chosen horizon.
_LEFT_OUT, _LEFT_OUT_IF_ASKED = 0.1, 0.5
_STRAY = 1 / 4  # An episode under this share of the usual length shortens no window.


class Span(NamedTuple):
    """The defaults are those of "Imagined Memorisation"."""

    context: int = 5  # Real frames that a model sees before it imagines.
    horizon: int = 45  # Frames that it imagines. The headline figures are taken there.
    stride: int = 1  # Recorded frames from one of those to the next.

    @property
    def length(self) -> int:
        return self.context + self.horizon

    @property
    def reach(self) -> int:
        """Recorded frames from a window's first to its last."""
        return (self.length - 1) * self.stride + 1

    @property
    def horizons(self) -> tuple[int, ...]:
        """The prefixes of a rollout that are scored: its thirds."""
        return tuple(sorted({-(-n * self.horizon // 3) for n in (1, 2, 3)}))


PAPER = Span()


@dataclasses.dataclass(frozen=True)
class Asked:
    """What flags or a model ask of a `Span`. None leaves it to the default."""

    context: int | None = None
    horizon: int | None = None
    stride: int | None = None

    def __post_init__(self) -> None:
        for name, value in self.given.items():
            if not (isinstance(value, numbers.Integral) and 1 <= value <= _MOST):
                raise UserError(
                    f"The {name} is {value!r}. Use a whole number from 1 to {_MOST}."
                )

    @property
    def given(self) -> dict[str, int]:
        return {name: x for name, x in vars(self).items() if x is not None}

    @property
    def span(self) -> Span:
        return Span(**{name: int(value) for name, value in self.given.items()})

    def fitted(self, *sides: Sequence[int]) -> tuple[Span, list[str]]:
        """The longest span, up to this, that the episodes of these lengths allow.

        A context that was asked for is never cut, since a model may need all of it.
        Also gives a note, if the span is shorter.
        """
        span = self.span
        share = _LEFT_OUT_IF_ASKED if self.horizon else _LEFT_OUT
        length = min(_longest(lengths, span, share) for lengths in sides)
        context = self.context or min(span.context, max(1, length // 2))
        if length >= span.length or length <= context:
            return span, []
        fitted = Span(context, min(span.horizon, length - context), span.stride)
        return fitted, [
            f"The episodes are too short for a context of {span.context} frames and a "
            f"horizon of {span.horizon}. The audit takes the longest that fit: "
            f"{fitted.context} and {fitted.horizon}."
        ]


def _longest(lengths: Sequence[int], span: Span, left_out: float) -> int:
    """Windows must all be alike, so a few short episodes are left out instead."""
    strided = np.minimum(-(-np.array(lengths, int) // span.stride), span.length)
    if not len(strided):
        return span.length
    usual = strided[strided >= _STRAY * np.median(strided)]
    return int(np.sort(usual)[int(left_out * len(usual))])
