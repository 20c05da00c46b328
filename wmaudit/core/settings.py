"""Settings that carry their own help and limits, and can be reached by dotted name."""

import dataclasses
import math
from collections.abc import Iterator, Mapping
from typing import Any, Self

from wmaudit.core.errors import UserError

Value = bool | int | float | str


def setting[T](
    default: T,
    help: str,
    *,
    low: float = 0,
    high: float = math.inf,
    choices: tuple[str, ...] = (),
) -> T:
    """A field of a `Settings`. A number must lie in [low, high]."""
    limits = {"help": help, "low": low, "high": high, "choices": choices}
    return dataclasses.field(default=default, metadata=limits)


@dataclasses.dataclass(frozen=True, kw_only=True)
class Settings:
    """Frozen and hashable, so it can be static under `jit`."""

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            if field.metadata:
                _check(field, getattr(self, field.name))

    def walk(self) -> Iterator[tuple[str, dataclasses.Field, Value]]:
        """Every setting, those of nested groups included, with its dotted name."""
        for field in dataclasses.fields(self):
            value = getattr(self, field.name)
            if isinstance(value, Settings):
                for name, inner, leaf in value.walk():
                    yield f"{field.name}.{name}", inner, leaf
            else:
                yield field.name, field, value

    def flat(self) -> dict[str, Value]:
        return {name: value for name, _, value in self.walk()}

    def updated(self, values: Mapping[str, Value]) -> Self:
        """A copy with the settings of these dotted names replaced."""
        changes: dict[str, Any] = {}
        groups: dict[str, dict[str, Value]] = {}
        for name, value in values.items():
            group, _, inner = name.partition(".")
            if inner:
                groups.setdefault(group, {})[inner] = value
            else:
                changes[name] = value
        for group, members in groups.items():
            try:
                changes[group] = getattr(self, group).updated(members)
            except UserError as error:
                raise UserError(f"{group}.{error}") from None
        return dataclasses.replace(self, **changes)


def dotted(nested: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """The leaves of nested dictionaries, by dotted name."""
    found: dict[str, Any] = {}
    for name, value in nested.items():
        if isinstance(value, dict):
            found |= dotted(value, f"{prefix}{name}.")
        else:
            found[f"{prefix}{name}"] = value
    return found


def _check(field: dataclasses.Field, value: Any) -> None:
    kind = type(field.default)
    low, high, choices = (field.metadata[key] for key in ("low", "high", "choices"))
    if type(value) is not kind and (kind, type(value)) != (float, int):
        raise UserError(f"{field.name} must be of type {kind.__name__}, not {value!r}.")
    if choices and value not in choices:
        raise UserError(
            f"{field.name} must be one of {', '.join(choices)}, not {value!r}."
        )
    if kind in (int, float) and not (low <= value <= high and value != math.inf):
        span = f"at least {low:,}" if high == math.inf else f"from {low:,} to {high:,}"
        raise UserError(f"{field.name} must be {span}, not {value}.")
