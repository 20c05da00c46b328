"""A folder with one episode to an `.npz` file."""

import contextlib
import hashlib
import zipfile
from collections.abc import Iterator
from pathlib import Path

from numpy.lib.npyio import NpzFile

from wmaudit.core.errors import UserError
from wmaudit.core.files import reading
from wmaudit.core.specs import ActionSpec
from wmaudit.data.contents import listed
from wmaudit.data.episodes import Episode
from wmaudit.data.formats.actions import smallest_spec
from wmaudit.data.formats.arrays import ACTION_KEYS, FRAME_KEYS, Arrays, actions_in
from wmaudit.data.formats.parse import parse_episode

MAX_GIB = 16  # Of unpacked arrays, read at once.

_SAVE_AGAIN = "Save it again with numpy.savez, or move it out of the folder."


def episodes(folder: Path, spec: ActionSpec, order: str) -> Iterator[Episode]:
    return (read_episode(path, spec, order) for path in episode_files(folder))


def action_specs(folder: Path) -> dict[Path, ActionSpec]:
    return {path: _action_spec(path) for path in episode_files(folder)}


def fingerprint(folder: Path) -> list[str]:
    checksums = [e.CRC for path in episode_files(folder) for e in _entries(path)]
    return [hashlib.sha256(repr(checksums).encode()).hexdigest()]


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
        seen = [f" ({p.name} holds {listed(keys)})" for p, keys in archives.items()]
        raise UserError(
            f"{folder} has no episode files{''.join(seen[:1])}.\n"
            "Save each episode with numpy.savez(path, frames=..., actions=...)."
        )
    return paths


def read_episode(path: Path, spec: ActionSpec, order: str = "auto") -> Episode:
    with _opened(path) as file:
        return parse_episode(path, file, spec, order)


def unpacked_size(paths: list[Path]) -> int:
    return sum(entry.file_size for path in paths for entry in _entries(path))


def check_size(name: Path, size: int) -> None:
    gib = size / 2**30
    if gib > MAX_GIB:
        raise UserError(
            f"{name} unpacks to {gib:.1f} GiB, over the limit of {MAX_GIB} GiB. "
            "Use fewer or shorter episodes, or smaller frames."
        )


@contextlib.contextmanager
def _opened(path: Path) -> Iterator[Arrays]:
    check_size(path, unpacked_size([path]))
    with (
        reading(path, _SAVE_AGAIN),
        path.open("rb") as stream,
        NpzFile(stream, allow_pickle=False) as file,
    ):
        yield file


def _action_spec(path: Path) -> ActionSpec:
    with _opened(path) as file:
        return smallest_spec(actions_in(path, file).array)


def _entries(path: Path) -> list[zipfile.ZipInfo]:
    with reading(path, _SAVE_AGAIN), zipfile.ZipFile(path) as archive:
        return archive.infolist()
