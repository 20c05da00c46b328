"""A folder of video files, each an episode with no actions."""

import functools
from collections.abc import Iterator
from pathlib import Path

from wmaudit.data.formats import video
from wmaudit.data.formats.stored import Stored, check_split

_CAMERA = "video"


def is_dataset(path: Path) -> bool:
    return path.suffix.lower() in video.SUFFIXES and not path.is_dir()


def files(path: Path) -> list[Path]:
    return [path]


def episodes(path: Path, split: str) -> Iterator[Stored]:
    check_split(path, split)
    yield Stored(
        path,
        {_CAMERA: functools.partial(video.read, path)},
        (_CAMERA,),
        {},
        lasting=True,
    )
