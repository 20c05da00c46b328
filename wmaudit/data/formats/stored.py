"""What every format gives: episodes whose large parts are read only on demand."""

import importlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from wmaudit.core.errors import UserError
from wmaudit.core.specs import ActionSpec
from wmaudit.data.choices import Size
from wmaudit.data.contents import listed

COPY_AGAIN = "Download or record it again."


class Footage(NamedTuple):
    frames: NDArray[np.uint8]  # [T, height, width, 3]
    size: Size  # As it was recorded.
    lossy: bool = False


Camera = Callable[[Size | None], Footage]  # Decodes, and resizes if given a size.


class Stored(NamedTuple):
    path: Path  # That it would have as a file.
    cameras: Mapping[str, Camera]
    usual: tuple[str, ...]  # The cameras to take by default: no depth maps or masks.
    arrays: Mapping[str, NDArray]  # All the rest that has a row for each step.
    actions: tuple[str, ...] = ()  # The arrays that make up an action, side by side.
    reward: str | None = None
    fields: Mapping[str, Any] = {}  # About the whole episode, such as its task.
    # Whether the format itself parts its episodes, and has action t follow frame t.
    standard: bool = True
    spec: ActionSpec | None = None  # If the format declares it.
    # Whether it can still be read, by any thread, once its format has given the next one.
    lasting: bool = False


class Lazy(Mapping[str, NDArray]):
    """Loads an array each time that it is looked up."""

    def __init__(self, keys: Iterable[str], load: Callable[[str], NDArray]) -> None:
        self._keys, self._load = dict.fromkeys(keys), load

    def __getitem__(self, key: str) -> NDArray:
        return self._load(key)

    def __contains__(self, key: object) -> bool:
        return key in self._keys

    def __iter__(self) -> Iterator[str]:
        return iter(self._keys)

    def __len__(self) -> int:
        return len(self._keys)


def library(name: str, path: Path, extra: str = "robots") -> ModuleType:
    try:
        return importlib.import_module(name)
    except ImportError as error:
        raise UserError(
            f"Reading {path} needs {error.name or name}.\n"
            f"Install it with: pip install 'wmaudit[{extra}]'"
        ) from error


def check_split(path: Path, split: str, splits: Iterable[str] = ()) -> None:
    if split and split not in (names := list(splits)):
        raise UserError(
            f"{path} has no split `{split}`. "
            + (f"It has {listed(names)}." if names else "It has none at all.")
        )
