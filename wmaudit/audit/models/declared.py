"""What a model says of the input that it wants. Flags override it."""

import numbers
from typing import Any, NamedTuple

from wmaudit.audit.span import Asked
from wmaudit.core.errors import UserError
from wmaudit.core.specs import MIN_SIDE
from wmaudit.data.choices import Size, names

_MOST_SIDE = 4096


class Declared(NamedTuple):
    span: Asked
    frame_size: Size | None
    cameras: tuple[str, ...]
    vectors: tuple[str, ...]
    deterministic: bool


def declared_by(model: Any) -> Declared:
    """An attribute of another type, such as a layer named `context`, declares nothing."""

    def attribute(name: str, *kinds: type) -> Any:
        value = getattr(model, name, None)
        return value if isinstance(value, kinds) else None

    def listed(name: str) -> tuple[str, ...]:
        value = attribute(name, str, tuple, list) or ()
        return names(value) if all(isinstance(each, str) for each in value) else ()

    return Declared(
        Asked(*(attribute(n, numbers.Real) for n in ("context", "horizon", "stride"))),
        as_size(attribute("frame_size", numbers.Real, tuple, list)),
        listed("cameras"),
        listed("vectors"),
        getattr(model, "deterministic", False) is True,
    )


def as_size(given: Any) -> Size | None:
    """From a square's side, or a height and a width."""
    if given is None:
        return None
    sides = tuple(given) if isinstance(given, tuple | list) else (given, given)
    if len(sides) != 2 or not all(
        isinstance(side, numbers.Integral) and MIN_SIDE <= int(side) <= _MOST_SIDE
        for side in sides
    ):
        raise UserError(
            f"The frame size is {given!r}. Use a side, or a height and a width, of "
            f"{MIN_SIDE} to {_MOST_SIDE} pixels."
        )
    return int(sides[0]), int(sides[1])
