"""Finds an episode's arrays under the names that people give them."""

import contextlib
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wmaudit.core.errors import UserError
from wmaudit.core.specs import MIN_SIDE
from wmaudit.data import images
from wmaudit.data.contents import listed

# The first of each is the documented name, and wins over the others.
FRAME_KEYS = (
    *("frames", "frame", "observations", "observation", "obs"),
    *("images", "image", "pixels", "rgb"),
)
ACTION_KEYS = ("actions", "action", "acts", "act")
REWARD_KEYS = ("rewards", "reward")

Arrays = Mapping[str, NDArray]


class Named(NamedTuple):
    key: str
    array: NDArray


def frames_in(path: Path, file: Arrays) -> Named:
    """The array with a usual name for frames, or else the only one of images."""
    # The rank tells frames from a state vector that is saved as `observations`.
    if found := optional(path, file, FRAME_KEYS, min_rank=3):
        return found
    keys = []
    for key in file:
        with contextlib.suppress(ValueError):  # It is pickled, and stays unloaded.
            if images.is_image(file[key].shape[1:], MIN_SIDE):
                keys.append(key)
    if not keys:
        raise UserError(
            f"{path} has no frames: it holds {listed(file)}.\nSave them as `frames`, "
            "an array of 3 or more axes with time first."
        )
    return _only(
        path, [Named(key, _numbers(path, file, key)) for key in keys], "frames"
    )


def actions_in(path: Path, file: Arrays) -> Named:
    if found := optional(path, file, ACTION_KEYS):
        return found
    raise UserError(
        f"{path} has no actions: it holds {listed(file)}.\nSave them as `actions`, "
        "an array with time first."
    )


def optional(
    path: Path, file: Arrays, names: tuple[str, ...], min_rank: int = 1
) -> Named | None:
    """The one array that goes by any of `names`. The file's others are never loaded."""
    keys = [names[0]] if names[0] in file else [k for k in file if k.lower() in names]
    found = [Named(key, _numbers(path, file, key)) for key in keys]
    found = [each for each in found if each.array.ndim >= min_rank]
    return _only(path, found, names[0]) if found else None


def _only(path: Path, found: list[Named], name: str) -> Named:
    if len(found) > 1:
        raise UserError(
            f"{path} is ambiguous: each of {listed([key for key, _ in found])} could be "
            f"the {name}. Save the right one in an .npz file as `{name}`."
        )
    return found[0]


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
