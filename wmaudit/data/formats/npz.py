"""One episode to an `.npz` file."""

import hashlib
import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from numpy.lib import format as npy
from numpy.lib.npyio import NpzFile

from wmaudit.core.errors import UserError
from wmaudit.core.files import reading
from wmaudit.data.formats import cameras
from wmaudit.data.formats.arrays import ACTION_KEYS, loose
from wmaudit.data.formats.stored import Stored, check_split

_SAVE_AGAIN = "Save it again with numpy.savez, or move it out of the folder."


def episode_files(paths: Sequence[Path], alone: bool) -> list[Path]:
    """The archives with a usual name for frames or actions, or else those with images.

    Unless they are `alone` in their folder, one must have frames under a usual name.
    """
    archives = {path: shapes(path) for path in paths}

    def having(*names: str) -> list[Path]:
        return [
            p for p, keys in archives.items() if set(names) & set(map(str.lower, keys))
        ]

    if not (alone or having(*cameras.FRAME_KEYS)):
        return []
    named = having(*cameras.FRAME_KEYS, *ACTION_KEYS)
    return named or [path for path, each in archives.items() if cameras.among(each)[0]]


def fingerprint(paths: Sequence[Path]) -> str:
    """From the checksums that the archives already hold."""
    checksums = [entry.CRC for path in paths for entry in _entries(path)]
    return hashlib.sha256(repr(checksums).encode()).hexdigest()


def episodes(path: Path, split: str) -> Iterator[Stored]:
    check_split(path, split)
    gib = sum(entry.file_size for entry in _entries(path)) / 2**30
    if gib > cameras.MAX_GIB:
        raise UserError(
            f"{path} unpacks to {gib:.1f} GiB, over the limit of {cameras.MAX_GIB}. "
            "Use shorter episodes, or smaller frames."
        )
    with (
        reading(path, _SAVE_AGAIN),
        path.open("rb") as stream,
        NpzFile(stream, allow_pickle=False) as file,
    ):
        yield loose(path, file, shapes(path))


def shapes(path: Path) -> dict[str, tuple[int, ...]]:
    """From the arrays' headers alone."""
    found = {}
    with reading(path, _SAVE_AGAIN), zipfile.ZipFile(path) as archive:
        for name in (name for name in archive.namelist() if name.endswith(".npy")):
            with archive.open(name) as file:
                first = npy.read_magic(file) == (1, 0)
                header = (
                    npy.read_array_header_1_0 if first else npy.read_array_header_2_0
                )
                found[name.removesuffix(".npy")] = header(file)[0]
    return found


def _entries(path: Path) -> list[zipfile.ZipInfo]:
    with reading(path, _SAVE_AGAIN), zipfile.ZipFile(path) as archive:
        return archive.infolist()
