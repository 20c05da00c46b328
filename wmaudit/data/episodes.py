"""Reads episodes: `.npz` files in the layouts that people save, or a Minari dataset."""

import contextlib
import dataclasses
import hashlib
import math
import zipfile
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
from gymnasium import spaces
from numpy.lib.npyio import NpzFile
from numpy.typing import NDArray

from wmaudit.data import minari_datasets
from wmaudit.data.images import channels_last, to_rgb
from wmaudit.errors import UserError
from wmaudit.files import reading

MIN_SIDE = 32  # LPIPS has no features left below this.
MAX_GIB = 16  # Of unpacked arrays, read at once.
MAX_ACTIONS = 4096  # Discrete choices, or numbers in a vector.

# The first of each is the documented name, and wins over the others.
FRAME_KEYS = (
    *("frames", "frame", "observations", "observation", "obs"),
    *("images", "image", "pixels", "rgb"),
)
ACTION_KEYS = ("actions", "action", "acts", "act")
REWARD_KEYS = ("rewards", "reward")

Arrays = Mapping[str, NDArray]

_SAVE_AGAIN = "Save it again with numpy.savez, or move it out of the folder."


@dataclasses.dataclass(frozen=True, eq=False)
class Episode:
    """`actions[t]` was taken after `frames[t]`, and earned `rewards[t]`."""

    path: Path
    frames: NDArray[np.uint8]  # [T, height, width, 3]
    actions: NDArray  # int32 [T-1], or float32 [T-1, D] if continuous.
    rewards: NDArray[np.float32] | None  # [T-1]


class ActionSet(NamedTuple):
    size: int  # Discrete choices, or numbers in a vector.
    continuous: bool


def read_episodes(folder: Path, num_actions: int | None) -> list[Episode]:
    """All of `each_episode` at once."""
    if not _is_minari(folder):
        _check_size(folder, _unpacked(episode_files(folder)))
    episodes, size = [], 0
    for episode in each_episode(folder, num_actions):
        episodes.append(episode)
        size += episode.frames.nbytes
        _check_size(folder, size)
    return episodes


def each_episode(folder: Path, num_actions: int | None) -> Iterator[Episode]:
    """Every episode under `folder`. All must have the same shapes, time aside."""
    if _is_minari(folder):
        found = minari_datasets.episode_arrays(folder)
        episodes = (_parse(path, arrays, num_actions) for path, arrays in found)
    else:
        episodes = (read_episode(path, num_actions) for path in episode_files(folder))
    first = None
    for episode in episodes:
        first = first or episode
        if _layout(episode) != _layout(first):
            raise UserError(
                f"{episode.path} has {_layout(episode)}, but {first.path.name} has "
                f"{_layout(first)}.\nSave every episode in the same way."
            )
        yield episode


def action_set(folder: Path) -> ActionSet:
    """Decided over all episodes, since one of a robot at rest looks discrete."""
    if _is_minari(folder):
        space = minari_datasets.action_space(folder)
        continuous = isinstance(space, spaces.Box)
        size = int(getattr(space, "n", math.prod(space.shape or ())))
        sets = {folder: ActionSet(size, continuous)}
    else:
        sets = {path: _action_set(path) for path in episode_files(folder)}
    path = max(sets, key=lambda path: (sets[path].continuous, sets[path].size))
    if sets[path].size > MAX_ACTIONS:
        raise UserError(
            f"{path} calls for {sets[path].size:,} actions, over the limit of "
            f"{MAX_ACTIONS:,}. Number them from 0, or save short vectors."
        )
    return sets[path]


def fingerprint(folder: Path) -> str:
    """Changes with the episodes, and reads only their indexes."""
    if _is_minari(folder):
        file = minari_datasets.metadata_file(folder)
        with reading(file):
            return hashlib.sha256(file.read_bytes()).hexdigest()
    checksums = [e.CRC for path in episode_files(folder) for e in _entries(path)]
    return hashlib.sha256(repr(checksums).encode()).hexdigest()


def episode_files(folder: Path) -> list[Path]:
    """Lists the episodes in `folder` and below, passing over every other file."""
    if not folder.is_dir():
        raise UserError(f"{folder} is not a folder. Name a folder of .npz episodes.")
    archives = {
        path: [entry.filename.removesuffix(".npy") for entry in _entries(path)]
        for path in sorted(folder.rglob("*.[nN][pP][zZ]"))
        if not path.is_dir()
        and not any(part.startswith(".") for part in path.relative_to(folder).parts)
    }
    known = {*FRAME_KEYS, *ACTION_KEYS}
    paths = [
        path for path, keys in archives.items() if known & set(map(str.lower, keys))
    ]
    if not paths:
        seen = [f" ({p.name} holds {_listed(keys)})" for p, keys in archives.items()]
        raise UserError(
            f"{folder} has no episode files{''.join(seen[:1])}.\n"
            "Save each episode with numpy.savez(path, frames=..., actions=...)."
        )
    return paths


def read_episode(path: Path, num_actions: int | None) -> Episode:
    """Reads one file. With no `num_actions`, its actions are continuous vectors."""
    with _opened(path) as file:
        return _parse(path, file, num_actions)


def _is_minari(folder: Path) -> bool:
    return minari_datasets.metadata_file(folder).is_file()


@contextlib.contextmanager
def _opened(path: Path) -> Iterator[Arrays]:
    _check_size(path, _unpacked([path]))
    with (
        reading(path, _SAVE_AGAIN),
        path.open("rb") as stream,
        NpzFile(stream, allow_pickle=False) as file,
    ):
        yield file


def _action_set(path: Path) -> ActionSet:
    with _opened(path) as file:
        actions = _required(path, file, ACTION_KEYS)
    width = math.prod(actions.shape[1:])
    if width == 1 and np.array_equal(actions, np.rint(actions)):
        return ActionSet(int(actions.max(initial=0)) + 1, False)
    return ActionSet(width, not _is_one_hot(actions))


def _parse(path: Path, file: Arrays, num_actions: int | None) -> Episode:
    keys = {key.lower() for key in file}
    frames = _as_rgb(path, _required(path, file, FRAME_KEYS, min_rank=3))
    actions = _required(path, file, ACTION_KEYS)
    rewards = _array(path, file, REWARD_KEYS)
    first = _array(path, file, ("is_first",))
    if first is not None and first[1:].any():
        raise UserError(
            f"{path} holds several episodes: `is_first` is set at row "
            f"{np.nonzero(first[1:])[0][0] + 1}. Save one episode to a file."
        )
    steps = len(frames) - 1
    _check_rows(path, "actions", actions, len(frames))
    if actions.ndim > 2:
        raise UserError(
            f"{path} has actions of shape {actions.shape}. "
            "Save one integer or one vector for each step."
        )
    leads = len(actions) > steps and _led_to_frame(path, actions, keys, num_actions)
    if rewards is not None:
        _check_rows(path, "rewards", rewards, len(frames))
        if rewards.size != len(rewards):
            raise UserError(
                f"{path} has rewards of shape {rewards.shape}. Save one for each step."
            )
        # Every Dreamer stores a reward in the row of the frame that it arrived with.
        arrived = leads or len(actions) == steps or {"image", "is_first"} <= keys
        rewards = _per_step(rewards.ravel().astype(np.float32), steps, arrived)
    actions = _as_actions(path, _per_step(actions, steps, leads), num_actions)
    return Episode(path, frames, actions, rewards)


def _entries(path: Path) -> list[zipfile.ZipInfo]:
    with reading(path, _SAVE_AGAIN), zipfile.ZipFile(path) as archive:
        return archive.infolist()


def _unpacked(paths: list[Path]) -> int:
    return sum(entry.file_size for path in paths for entry in _entries(path))


def _check_size(name: Path, size: int) -> None:
    gib = size / 2**30
    if gib > MAX_GIB:
        raise UserError(
            f"{name} unpacks to {gib:.1f} GiB, over the limit of {MAX_GIB} GiB. "
            "Use fewer or shorter episodes, or smaller frames."
        )


def _listed(keys: Collection[str]) -> str:
    return ", ".join(f"`{key}`" for key in list(keys)[:8]) or "nothing"


def _layout(episode: Episode) -> str:
    _, height, width, _ = episode.frames.shape
    actions = episode.actions
    kind = "discrete" if actions.ndim == 1 else f"{actions.shape[1]}-dimensional"
    return f"{height}x{width} frames and {kind} actions"


def _required(
    path: Path, file: Arrays, names: tuple[str, ...], min_rank: int = 1
) -> NDArray:
    array = _array(path, file, names, min_rank)
    if array is None:
        raise UserError(
            f"{path} has no {names[0]}: it holds {_listed(file)}.\nSave them as "
            f"`{names[0]}`, an array of {min_rank} or more axes with time first."
        )
    return array


def _array(
    path: Path, file: Arrays, names: tuple[str, ...], min_rank: int = 1
) -> NDArray | None:
    """The one array that goes by any of `names`. The file's others are never loaded."""
    keys = [names[0]] if names[0] in file else [k for k in file if k.lower() in names]
    arrays = {key: _numbers(path, file, key) for key in keys}
    # The rank tells frames from a state vector that is saved as `observations`.
    arrays = {key: array for key, array in arrays.items() if array.ndim >= min_rank}
    if len(arrays) > 1:
        raise UserError(
            f"{path} is ambiguous: each of {_listed(arrays)} could be the {names[0]}. "
            f"Name the right one `{names[0]}`."
        )
    return next(iter(arrays.values()), None)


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


def _as_rgb(path: Path, saved: NDArray) -> NDArray[np.uint8]:
    frames = channels_last(saved)
    found = f"{path} has frames of shape {saved.shape}"
    if frames.ndim == 4 and frames.shape[3] == 4:
        raise UserError(
            f"{found}, which is ambiguous: RGBA, or stacks of four grey frames.\n"
            "Keep the first three channels, or the newest frame of each stack."
        )
    if frames.ndim != 4 or frames.shape[3] not in (1, 3) or not len(frames):
        raise UserError(
            f"{found}.\nSave one episode as [T, height, width], "
            "[T, height, width, 3] or [T, 3, height, width]."
        )
    if min(frames.shape[1:3]) < MIN_SIDE:
        raise UserError(
            f"{found}. Put time first, and make each side {MIN_SIDE} pixels or more."
        )
    low, high, floats = frames.min(), frames.max(), frames.dtype.kind == "f"
    slack = 1e-3  # For the rounding of a resize.
    if low < -slack or high > (1 + slack if floats else 255):
        raise UserError(
            f"{path} has {frames.dtype} frames from {low:.4g} to {high:.4g}, so black "
            "and white are ambiguous. Save uint8, or floats in [0, 1]."
        )
    return to_rgb(frames)


def _check_rows(path: Path, name: str, array: NDArray, frames: int) -> None:
    if len(array) not in (frames - 1, frames):
        raise UserError(
            f"{path} has {frames} frames but {len(array)} {name}. "
            f"Save {frames - 1} or {frames}, with time as the first axis."
        )


def _per_step(rows: NDArray, steps: int, drop_first: bool) -> NDArray:
    return rows[len(rows) - steps :] if drop_first else rows[:steps]


def _is_one_hot(actions: NDArray) -> bool:
    """True also if some rows are blank, as a padding row is."""
    return (
        actions.ndim == 2
        and actions.shape[1] > 1
        and bool(np.isin(actions, (0, 1)).all() and (actions.sum(1) <= 1).all())
    )


def _led_to_frame(
    path: Path, actions: NDArray, keys: set[str], num_actions: int | None
) -> bool:
    """With an action for every frame, tells whether each came before its frame.

    DreamerV2 and Crafter store the action that led to a frame, under `action`, with
    zeros in the first row. DreamerV3 and the documented layout store the action that
    followed it. Zeros are surely padding only if one-hot; a `discount` hints at it.
    """
    if len(actions) == 1 or actions[0].any():
        return False
    vectors = actions[0].size > 1 or not np.array_equal(actions, np.rint(actions))
    one_hot = num_actions is not None and _is_one_hot(actions)
    if not one_hot and "actions" in keys:
        return False
    if vectors and actions[-1].any() and (one_hot or "discount" in keys):
        return True
    if not vectors and "discount" not in keys:
        return False
    raise UserError(
        f"{path} is ambiguous: its first action is zero, so each action may have led "
        "to its frame or followed it.\n"
        "Save T-1 actions: action[1:] if they led to it, action[:-1] if they followed."
    )


def _as_actions(path: Path, actions: NDArray, num_actions: int | None) -> NDArray:
    columns = actions[:, None] if actions.ndim == 1 else actions
    if num_actions is None:
        return columns.astype(np.float32)
    if _is_one_hot(actions):
        if not actions.any(1).all():
            raise UserError(
                f"{path} has a blank one-hot action at step {actions.any(1).argmin()}. "
                "Save one episode to a file, without padding."
            )
        if num_actions != actions.shape[1]:
            raise UserError(
                f"{path} has one-hot actions of width {actions.shape[1]}, but the "
                f"model has {num_actions} actions. Record with the model's action set."
            )
        return actions.argmax(1).astype(np.int32)
    if columns.shape[1] != 1 or not np.array_equal(columns, np.rint(columns)):
        raise UserError(
            f"{path} has actions that are neither integers nor one-hot. "
            f"Save them as integers from 0 to {num_actions - 1}."
        )
    outside = columns[(columns < 0) | (columns >= num_actions)]
    if outside.size:
        raise UserError(
            f"{path} has action {outside[0]:g}, but actions run from 0 to "
            f"{num_actions - 1}. Record with the model's action set."
        )
    return columns[:, 0].astype(np.int32)
