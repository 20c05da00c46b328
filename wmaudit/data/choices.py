"""The ways in which recordings can be read and divided."""

from collections.abc import Sequence
from typing import NamedTuple

ACTION_ORDERS = ("auto", "follow", "lead")
GROUPINGS = ("folder", "none")  # Any other grouping names a field of the dataset.

Size = tuple[int, int]  # Height and width.


class Reading(NamedTuple):
    actions: str = "auto"  # One of ACTION_ORDERS.
    cameras: tuple[str, ...] = ()  # By default, all.
    size: Size | None = None  # By default, that of an episode's first camera.
    vectors: tuple[str, ...] = ()
    group_by: str = "folder"


def names(given: str | Sequence[str]) -> tuple[str, ...]:
    """From a list, or from a flag's text with commas."""
    each = given.split(",") if isinstance(given, str) else given
    return tuple(dict.fromkeys(filter(None, map(str.strip, each))))
