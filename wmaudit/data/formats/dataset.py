"""All the episodes at a path, in whichever format they are kept."""

import collections
import dataclasses
import hashlib
import os
import re
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

import loky

from wmaudit.core import files
from wmaudit.core.errors import UserError
from wmaudit.core.specs import ActionSpec, Continuous
from wmaudit.core.text import counted
from wmaudit.data.choices import ACTION_ORDERS, Reading
from wmaudit.data.contents import listed
from wmaudit.data.episodes import Episode
from wmaudit.data.formats import (
    clips,
    lerobot,
    minari_datasets,
    npz,
    rlds,
    robomimic,
    zarr_buffers,
)
from wmaudit.data.formats.parse import parse_episode, stored_spec
from wmaudit.data.formats.stored import COPY_AGAIN, Stored

MAX_ACTIONS = 4096  # Discrete choices, or numbers in a vector.
_MOST_AHEAD = 8  # Episodes that are decoded at once.

# Each has `is_dataset`, `episodes` and `files`. What is inside one is its own affair.
_CONTAINERS = (minari_datasets, lerobot, rlds, zarr_buffers, robomimic)


class Location(NamedTuple):
    path: Path
    # One of the dataset's own, or places such as 0-99,120, or all of it.
    split: str = ""


class _Parts(NamedTuple):
    read: Sequence[tuple[ModuleType, Path]]  # Each with its format.
    passed_over: list[str]  # Counted, and not named, since a report repeats them.


def locate(given: Path) -> Location:
    """Of `PATH` or `PATH:SPLIT`. The path may no longer be there."""
    name, colon, split = given.name.rpartition(":")
    # A list of episodes can be too long for a file's name, which `Path.exists` refuses.
    if colon and not os.path.exists(given) and (given.parent / name).exists():  # noqa: PTH110
        return Location(given.parent / name, split)
    return Location(given)


def each_episode(given: Path, spec: ActionSpec, how: Reading) -> Iterator[Episode]:
    """In order. All must have one frame size, or be given one."""
    if how.actions not in ACTION_ORDERS:
        raise UserError(
            f"actions is one of {', '.join(ACTION_ORDERS)}, not {how.actions!r}."
        )
    left_out, blank = list(_parts(locate(given).path).passed_over), 0
    # The last one reports what was passed over, so each waits for the next.
    held = None
    for stored, episode in _decoded(given, spec, how):
        if episode.contents.blank and how.cameras and len(stored.cameras) > 1:
            blank += 1
            continue
        if held and _layout(episode) != _layout(held):
            raise UserError(
                f"{stored.path} has {_layout(episode)}, but {held.name} has "
                f"{_layout(held)}.\nSave every episode in the same way, or give "
                "--frame_size if only the frames differ."
            )
        yield from filter(None, [held])
        held = episode
    if not held:
        raise UserError(
            f"{given} shows nothing in {listed(how.cameras)}. Choose another."
        )
    left_out += [counted(blank, "blank episode")] * bool(blank)
    contents = held.contents._replace(left_out=(*left_out, *held.contents.left_out))
    yield dataclasses.replace(held, contents=contents)


def action_spec(given: Path) -> ActionSpec:
    """Decided over all episodes, since one of a robot at rest looks discrete."""
    specs = {}
    for _, stored in _stored(given):
        with files.reading(stored.path, COPY_AGAIN):
            specs[stored.path] = stored_spec(stored)
    path, spec = max(
        specs.items(),
        key=lambda item: (
            item[1].size > 0,
            isinstance(item[1], Continuous),
            item[1].size,
        ),
    )
    if spec.size > MAX_ACTIONS:
        raise UserError(
            f"{path} calls for {spec.size:,} actions, over the limit of "
            f"{MAX_ACTIONS:,}. Number them from 0, or save short vectors."
        )
    return spec


def fingerprint(given: Path) -> list[str]:
    """Digests, of which one or more change with the episodes."""
    root, split = locate(given)
    parts = _parts(root).read
    if parts[0][0] is npz:
        return [npz.fingerprint([path for _, path in parts])]
    first, *rest = (files.digest(f) for kind, path in parts for f in kind.files(path))
    return [first, hashlib.sha256("".join([*rest, split]).encode()).hexdigest()]


def _decoded(
    given: Path, spec: ActionSpec, how: Reading
) -> Iterator[tuple[Stored, Episode]]:
    """A core decodes each of the next few, if resizing makes them small enough to hold."""

    def decode(name: str, stored: Stored) -> tuple[Stored, Episode]:
        with files.reading(stored.path, COPY_AGAIN):
            return stored, parse_episode(name, stored, spec, how)

    cores = min(loky.cpu_count(), _MOST_AHEAD)
    waiting: collections.deque[Future[tuple[Stored, Episode]]] = collections.deque()
    with ThreadPoolExecutor(cores) as pool:
        for name, stored in _stored(given):
            waiting.append(pool.submit(decode, name, stored))
            while len(waiting) > (cores if stored.lasting and how.size else 0):
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()


def _stored(given: Path) -> Iterator[tuple[str, Stored]]:
    (root, split), count = locate(given), 0
    places = _places(split)
    for kind, path in _parts(root).read:
        for stored in kind.episodes(path, "" if places else split):
            if not places or any(count in each for each in places):
                name = stored.path.relative_to(root).as_posix()
                yield root.name if stored.path == root else name, stored
            count += 1
            if places and all(each and each.stop <= count for each in places):
                return
    if not count:
        raise UserError(f"{given} has no episodes. Name recordings that have some.")
    if places:
        raise UserError(
            f"{root} has episodes 0-{count - 1}. Give numbers within those."
        )


def _places(split: str) -> list[range]:
    """Of episodes, counted from 0 in the dataset's order, if that is what `split` lists."""
    if not re.fullmatch(r"\d+(-\d+)?(,\d+(-\d+)?)*", split):
        return []
    ends = (part.split("-") for part in split.split(","))
    return [range(int(each[0]), int(each[-1]) + 1) for each in ends]


def _parts(root: Path) -> _Parts:
    """A folder's episode files, or else the datasets in it, or else its videos.

    Videos beside episodes are usually previews of them. Arrays beside videos that hold no
    episodes are taken for notes on them.
    """
    if not root.exists():
        raise UserError(
            f"There is no {root}. Name a dataset, or a folder of recordings."
        )
    with files.reading(root):
        found = list(_walk(root))
    others = [path for kind, path in found if kind is None]
    videos = [(clips, path) for path in others if clips.is_dataset(path)]
    sets = [
        (kind, path)
        for kind, path in found
        if kind and not (videos and kind is robomimic and not robomimic.has_demos(path))
    ]
    archives = [path for path in others if path.suffix.lower() == ".npz"]
    episodes = [
        (npz, p) for p in npz.episode_files(archives, alone=not (sets or videos))
    ]
    if not (read := episodes or sets or videos):
        seen = [f" ({p.name} holds {listed(npz.shapes(p))})" for p in archives[:1]]
        raise UserError(
            f"{root} has no episodes{''.join(seen)}.\nName a LeRobot, robomimic, Zarr, "
            "RLDS or Minari dataset, or a folder of videos or of .npz files with `frames`."
        )
    unread = {
        "other dataset": len(sets) * (read is not sets),
        "video file": len(videos) * (read is not videos),
        "linked folder": sum(path.is_dir() for path in others),
    }
    return _Parts(read, [counted(n, kind) for kind, n in unread.items() if n])


def _walk(path: Path, top: bool = True) -> Iterator[tuple[ModuleType | None, Path]]:
    """Each dataset with its format, and each other file. It enters no linked folder."""
    if kind := next((each for each in _CONTAINERS if each.is_dataset(path)), None):
        yield kind, path
    elif not path.is_dir() or (path.is_symlink() and not top):
        yield None, path
    else:
        for child in sorted(path.iterdir()):
            if not child.name.startswith("."):
                yield from _walk(child, top=False)


def _layout(episode: Episode) -> str:
    _, height, width, _ = episode.frames.shape
    vectors = (f" and `{k}` of shape {v.shape[1:]}" for k, v in episode.vectors.items())
    return f"{height}x{width} frames{''.join(vectors)}"
