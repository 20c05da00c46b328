"""From an episode as it is stored to an `Episode`."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from wmaudit.core.errors import UserError
from wmaudit.core.specs import NO_ACTIONS, ActionSpec, Continuous
from wmaudit.data import images, names
from wmaudit.data.choices import GROUPINGS, Reading
from wmaudit.data.contents import Contents, listed
from wmaudit.data.episodes import Episode
from wmaudit.data.formats.actions import as_actions, led_to_frame, smallest_spec
from wmaudit.data.formats.arrays import numbers, plain
from wmaudit.data.formats.boundaries import FLAGS, check_one_episode
from wmaudit.data.formats.cameras import FRAME_KEYS
from wmaudit.data.formats.stored import Footage, Stored


def parse_episode(name: str, stored: Stored, spec: ActionSpec, how: Reading) -> Episode:
    path, file = stored.path, stored.arrays
    footage = _footage(stored, how)
    # Datasets fill the place of a camera that an episode lacks with black.
    showing = {k: v for k, v in footage.items() if not images.are_blank(v.frames)}
    taken = showing or footage
    if not stored.standard:
        check_one_episode(path, file)
    actions, rewards = _steps(stored, len(next(iter(taken.values())).frames), spec, how)
    length = len(actions) + 1
    vectors = {v: names.find(v, file, "array", path) for v in how.vectors}
    others = (
        *(stored.actions if spec.size else ()),
        *filter(None, [stored.reward]),
        *vectors.values(),
    )
    read = {*taken, *others}
    contents = Contents(
        frames=tuple(taken),
        others=others,
        left_out=tuple(
            k
            for k in (*stored.cameras, *file)
            if k not in read and k.lower() not in FLAGS
        ),
        lossy=any(each.lossy for each in taken.values()),
        blank=not showing,
        sizes=tuple("{}x{}".format(*each.size) for each in taken.values()),
    )
    return Episode(
        name,
        {key: each.frames[:length] for key, each in taken.items()},
        actions,
        rewards,
        contents,
        {wanted: _vector(stored, key, length) for wanted, key in vectors.items()},
        None if how.group_by in GROUPINGS else _field(stored, how.group_by) or None,
    )


def stored_spec(stored: Stored) -> ActionSpec:
    """The smallest that holds this episode's actions."""
    if stored.spec or not stored.actions:
        return stored.spec or NO_ACTIONS
    actions = _actions(stored)
    if stored.standard and actions.dtype.kind == "f":
        return Continuous.unit(int(np.prod(actions.shape[1:])))
    return smallest_spec(actions)


def _footage(stored: Stored, how: Reading) -> dict[str, Footage]:
    path, size = stored.path, how.size
    if not stored.cameras:
        for key in set(FRAME_KEYS).intersection(stored.arrays):
            plain(
                path, stored.arrays, key
            )  # A pickled list of frames has its own cure.
        raise UserError(
            f"{path} has no frames: it holds {listed(stored.arrays)}.\nRecord images of 32 "
            "pixels or more a side. In an .npz file, save them as `frames`, time first."
        )
    chosen = [names.find(name, stored.cameras, "camera", path) for name in how.cameras]
    found: dict[str, Footage] = {}
    for key in chosen or stored.usual:
        with images.naming(f"{path}, in `{key}`," if len(stored.cameras) > 1 else path):
            found[key] = stored.cameras[key](size)
        size = found[key].frames.shape[1], found[key].frames.shape[2]
    if len({len(each.frames) for each in found.values()}) > 1:
        counts = ", ".join(f"`{key}` {len(each.frames)}" for key, each in found.items())
        raise UserError(
            f"{path} has unequal numbers of frames: {counts}.\nChoose with --camera."
        )
    return found


def _steps(
    stored: Stored, frames: int, spec: ActionSpec, how: Reading
) -> tuple[NDArray, NDArray[np.float32] | None]:
    """The action that followed each frame but the last, and the reward that it earned."""
    path = stored.path
    keys = {key.lower() for key in (*stored.cameras, *stored.arrays)}
    if spec.size and not stored.actions:
        raise UserError(
            f"{path} has no actions: it holds {listed([*stored.cameras, *stored.arrays])}."
            "\nSave them as `actions`, time first. A model that takes none has "
            "`num_actions = 0`."
        )
    actions = _actions(stored) if spec.size else np.zeros((frames, 0))
    _check_rows(path, "actions", actions, frames)
    if actions.ndim > 2:
        raise UserError(
            f"{path} has actions of shape {actions.shape}. "
            "Save one integer or one vector for each step."
        )
    leads = how.actions == "lead"
    # With T-1 rows that lead, nothing says what led to the last frame.
    steps = (max(1, len(actions)) if leads else frames) - 1
    guessed = how.actions == "auto" and spec.size and not stored.standard
    if guessed and len(actions) > steps:
        leads = led_to_frame(path, actions, keys, spec)
    taken = as_actions(path, _per_step(actions, steps, leads), spec)
    if not stored.reward:
        return taken, None
    rewards = numbers(path, stored.arrays, stored.reward)
    _check_rows(path, "rewards", rewards, frames)
    if rewards.size != len(rewards):
        raise UserError(
            f"{path} has rewards of shape {rewards.shape}. Save one for each step."
        )
    # Every Dreamer stores a reward in the row of the frame that it arrived with.
    dreamers = not stored.standard and {"image", "is_first"} <= keys
    arrived = leads or len(actions) == steps or dreamers
    return taken, _per_step(
        rewards.ravel()[: steps + 1].astype(np.float32), steps, arrived
    )


def _actions(stored: Stored) -> NDArray:
    parts = [numbers(stored.path, stored.arrays, key) for key in stored.actions]
    if len(parts) == 1:
        return parts[0]
    return np.hstack([part.reshape(len(part), -1) for part in parts], dtype=np.float32)


def _vector(stored: Stored, key: str, frames: int) -> NDArray[np.float32]:
    values = numbers(stored.path, stored.arrays, key)
    if len(values) not in (frames, frames + 1):
        raise UserError(
            f"{stored.path} has {frames} frames but {len(values)} rows of `{key}`. "
            "Save one for each frame."
        )
    return (values[:, None] if values.ndim == 1 else values)[:frames].astype(np.float32)


def _field(stored: Stored, wanted: str) -> str:
    """It is one of the episode's own, or an array that is the same at every step."""
    known = dict.fromkeys([*stored.fields, *stored.arrays])
    key = names.find(wanted, known, "field", stored.path)
    own = (
        stored.fields[key]
        if key in stored.fields
        else plain(stored.path, stored.arrays, key)
    )
    values = np.unique(np.asarray(own)).tolist()
    if len(values) != 1:
        raise UserError(
            f"{stored.path} has {len(values)} values of `{key}`. Give --group_by a field "
            "with one value for each episode."
        )
    return (
        values[0].decode(errors="replace")
        if isinstance(values[0], bytes)
        else str(values[0])
    )


def _check_rows(path: Path, name: str, array: NDArray, frames: int) -> None:
    if len(array) not in (frames - 1, frames):
        raise UserError(
            f"{path} has {frames} frames but {len(array)} {name}. "
            f"Save {frames - 1} or {frames}, with time first.\nRow t is taken to have "
            "followed frame t. If it led to that frame, give --actions=lead."
        )


def _per_step(rows: NDArray, steps: int, drop_first: bool) -> NDArray:
    return rows[len(rows) - steps :] if drop_first else rows[:steps]
