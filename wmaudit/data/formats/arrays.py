"""Finds an episode's arrays under the names that people give them."""

import functools
from collections.abc import Collection, Mapping
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from wmaudit.core.errors import UserError
from wmaudit.data.choices import Size
from wmaudit.data.contents import listed
from wmaudit.data.formats import cameras
from wmaudit.data.formats.stored import Footage, Lazy, Stored

# The first of each is the documented name, and wins over the others.
ACTION_KEYS = ("actions", "action", "acts", "act")
_REWARD_KEYS = ("rewards", "reward", "next.reward")

Arrays = Mapping[str, NDArray]


def loose(path: Path, file: Arrays, shapes: Mapping[str, tuple[int, ...]]) -> Stored:
    """An episode whose arrays are named and aligned as its author liked."""
    pictures, usual = cameras.among(shapes)
    keys = [key for key in shapes if key not in pictures]

    def camera(key: str, size: Size | None) -> Footage:
        return cameras.from_array(numbers(path, file, key), size)

    return Stored(
        path,
        {key: functools.partial(camera, key) for key in pictures},
        usual,
        Lazy(keys, file.__getitem__),
        action_parts(keys),
        reward_key(keys),
        standard=False,
    )


def action_parts(keys: Collection[str]) -> tuple[str, ...]:
    """The array of actions, or else its parts in order of name, such as `action/arm`."""
    if whole := _only(keys, ACTION_KEYS):
        return (whole,)
    prefixes = tuple(name + mark for name in ACTION_KEYS for mark in "/.")
    return tuple(sorted(key for key in keys if key.startswith(prefixes)))


def reward_key(keys: Collection[str]) -> str | None:
    return _only(keys, _REWARD_KEYS)


def numbers(path: Path, file: Arrays, key: str) -> NDArray:
    array = plain(path, file, key)
    if array.dtype.kind not in "buif":
        raise UserError(f"{path} has {array.dtype} in `{key}`. Save numbers there.")
    if array.dtype.kind == "f" and not np.isfinite(array).all():
        raise UserError(f"{path} has NaN or infinity in `{key}`. Repair or remove it.")
    return np.atleast_1d(array)


def plain(path: Path, file: Arrays, key: str) -> NDArray:
    try:
        return file[key]
    except ValueError as error:
        if "allow_pickle" not in str(error):
            raise
        raise UserError(
            f"{path} has pickled objects in `{key}`, and loading those can run code.\n"
            "Save one numeric array instead; numpy.stack makes it from a list."
        ) from error


def _only(keys: Collection[str], names: tuple[str, ...]) -> str | None:
    found = [names[0]] if names[0] in keys else [k for k in keys if k.lower() in names]
    if len(found) > 1:
        raise UserError(
            f"The recordings are ambiguous: each of {listed(found)} could be the "
            f"{names[0]}. Name the right one `{names[0]}`."
        )
    return found[0] if found else None
