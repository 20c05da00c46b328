"""A Minari dataset on disk, read as the arrays that episode files would hold."""

import functools
import json
import math
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from wmaudit.core.errors import UserError
from wmaudit.core.files import reading
from wmaudit.core.specs import ActionSpec, Continuous, Discrete
from wmaudit.data.choices import Size
from wmaudit.data.formats.arrays import loose
from wmaudit.data.formats.confinement import check_links, open_hdf5
from wmaudit.data.formats.stored import (
    COPY_AGAIN,
    Camera,
    Footage,
    Lazy,
    Stored,
    check_split,
    library,
)
from wmaudit.data.names import natural

_FIRST_WITH_JPEG = (0, 5, 3)


def is_dataset(folder: Path) -> bool:
    return _metadata_file(folder).is_file() or _table(folder).is_file()


def files(folder: Path) -> list[Path]:
    check_links(folder)
    metadata = _metadata_file(folder)
    others = (
        p for p in metadata.parent.rglob("[!.]*") if p.is_file() and p != metadata
    )
    return [*filter(Path.exists, [metadata]), *sorted(others)]


def episodes(folder: Path, split: str) -> Iterator[Stored]:
    check_split(folder, split)
    check_links(folder)
    if not _metadata_file(folder).is_file():
        yield from _before_metadata(folder)
        return
    storage = _open(folder)
    for index in range(storage.total_episodes):
        path = folder / f"episode_{index}"
        with reading(path, COPY_AGAIN):
            stored = _episode(path, storage, index)
        yield stored


def _episode(path: Path, storage: Any, index: int) -> Stored:
    from minari.dataset.minari_storage import is_image_space

    parts = _leaves("observations", storage.observation_space)
    space = storage.action_space

    @functools.cache
    def arrays() -> dict[str, Any]:
        (found,) = storage.get_episodes([index])
        actions = found["actions"] - getattr(space, "start", 0)
        seen = _leaves("observations", found["observations"])
        return seen | {"actions": actions, "rewards": found["rewards"]}

    def camera(read: Camera, key: str, size: Size | None) -> Footage:
        lossy = storage.jpeg_encoding and is_image_space(parts[key])
        return read(size)._replace(lossy=lossy)

    shapes = {key: (1, *(part.shape or ())) for key, part in parts.items()}
    shapes |= {"actions": (1,), "rewards": (1,)}
    stored = loose(path, Lazy(shapes, lambda key: np.asarray(arrays()[key])), shapes)
    spec: ActionSpec = (
        Discrete(int(space.n))
        if isinstance(space, spaces.Discrete)
        else Continuous.unit(math.prod(space.shape))
    )
    return stored._replace(
        cameras={k: functools.partial(camera, v, k) for k, v in stored.cameras.items()},
        fields=next(iter(storage.get_episode_metadata([index]))),
        spec=spec,
    )


def _before_metadata(folder: Path) -> Iterator[Stored]:
    """Up to 0.4, Minari kept everything in one file, which today's Minari cannot open."""
    with open_hdf5(_table(folder), "minari") as file:
        space = json.loads(file.attrs["action_space"])
        lowest = space.get("start", 0)
        for name in sorted(file, key=natural):
            arrays = _leaves("observations", file[name]["observations"])
            arrays["actions"] = file[name]["actions"][()] - lowest
            arrays["rewards"] = file[name]["rewards"]
            shapes = {key: array.shape for key, array in arrays.items()}
            loaded = Lazy(arrays, functools.partial(_whole, arrays))
            yield loose(folder / name, loaded, shapes)._replace(
                fields=dict(file[name].attrs),
                spec=Discrete(space["n"]) if space["type"] == "Discrete" else None,
            )


def _whole(arrays: Mapping[str, Any], key: str) -> NDArray:
    return np.asarray(arrays[key])


def _leaves(name: str, tree: Any) -> dict[str, Any]:
    """The parts of a nested observation, or of its space, by their paths."""
    if isinstance(tree, tuple | spaces.Tuple):
        tree = dict(enumerate(tree))
    if not isinstance(tree, Mapping):
        return {name: tree}
    return {
        path: leaf
        for key, part in tree.items()
        for path, leaf in _leaves(f"{name}/{key}", part).items()
    }


def _metadata_file(folder: Path) -> Path:
    return folder / "data" / "metadata.json"


def _table(folder: Path) -> Path:
    return folder / "data" / "main_data.hdf5"


def _open(folder: Path) -> Any:
    file = _metadata_file(folder)
    base = library("minari.dataset.minari_storage", folder, "minari").MinariStorage
    with reading(file, COPY_AGAIN):
        metadata = base.read_raw_metadata(file.parent)
        # Without these, Minari would import the environment that the file names.
        if not {"observation_space", "action_space"} <= metadata.keys():
            raise UserError(
                f"{file} does not give its spaces, and finding them would run code. "
                "Save it again with a recent Minari."
            )
        if _table(folder).exists():
            with open_hdf5(_table(folder), "minari"):  # Only to check it.
                pass
        try:
            storage = base.read(file.parent)
        except ImportError as error:
            raise UserError(
                f"{folder} is a Minari dataset: {error}\n"
                "Install its reader: pip install 'minari[hdf5]', or 'minari[arrow]'."
            ) from error
        if "jpeg_encoding" not in metadata:
            # Minari takes these for JPEG, though its older releases wrote raw images.
            version = re.findall(r"\d+", metadata.get("minari_version", "0"))
            jpeg = tuple(map(int, version)) >= _FIRST_WITH_JPEG
            spaces_ = storage.observation_space, storage.action_space
            storage = type(storage)(file.parent, *spaces_, jpeg_encoding=jpeg)
    if not isinstance(storage.action_space, spaces.Discrete | spaces.Box):
        raise UserError(
            f"{folder} has {type(storage.action_space).__name__} actions. "
            "Save them in .npz episodes, as one integer or one vector for each step."
        )
    return storage
