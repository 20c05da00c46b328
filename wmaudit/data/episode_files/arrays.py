"""Finds an episode's arrays under the names that people give them."""

from collections.abc import Collection, Mapping
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from wmaudit.errors import UserError

# The first of each is the documented name, and wins over the others.
FRAME_KEYS = (
    *("frames", "frame", "observations", "observation", "obs"),
    *("images", "image", "pixels", "rgb"),
)
ACTION_KEYS = ("actions", "action", "acts", "act")
REWARD_KEYS = ("rewards", "reward")

Arrays = Mapping[str, NDArray]


def required(
    path: Path, file: Arrays, names: tuple[str, ...], min_rank: int = 1
) -> NDArray:
    array = optional(path, file, names, min_rank)
    if array is None:
        raise UserError(
            f"{path} has no {names[0]}: it holds {listed(file)}.\nSave them as "
            f"`{names[0]}`, an array of {min_rank} or more axes with time first."
        )
    return array


def optional(
    path: Path, file: Arrays, names: tuple[str, ...], min_rank: int = 1
) -> NDArray | None:
    """The one array that goes by any of `names`. The file's others are never loaded."""
    keys = [names[0]] if names[0] in file else [k for k in file if k.lower() in names]
    arrays = {key: _numbers(path, file, key) for key in keys}
    # The rank tells frames from a state vector that is saved as `observations`.
    arrays = {key: array for key, array in arrays.items() if array.ndim >= min_rank}
    if len(arrays) > 1:
        raise UserError(
            f"{path} is ambiguous: each of {listed(arrays)} could be the {names[0]}. "
            f"Name the right one `{names[0]}`."
        )
    return next(iter(arrays.values()), None)


def listed(keys: Collection[str]) -> str:
    return ", ".join(f"`{key}`" for key in list(keys)[:8]) or "nothing"


def _numbers(path: Path, file: Arrays, key: str) -> NDArray:
    try:
        array = file[key]
    except ValueError as error:
        if "allow_pickle" not in str(error):
            raise
        raise UserError(
            f"{path} has pickled objects in `{key}`, and loading those can run code.\n"
            "Save one numeric array instead; numpy.stack makes it from a list."
        ) from error
    if array.dtype.kind not in "buif":
        raise UserError(f"{path} has {array.dtype} in `{key}`. Save numbers there.")
    if array.dtype.kind == "f" and not np.isfinite(array).all():
        raise UserError(f"{path} has NaN or infinity in `{key}`. Repair or remove it.")
    return array
