"""A Minari dataset on disk, read as the arrays that episode files would hold."""

import dataclasses
import hashlib
import math
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium import spaces

from wmaudit.core.errors import UserError
from wmaudit.core.files import digest, reading
from wmaudit.core.specs import ActionSpec, Continuous, Discrete
from wmaudit.data.episodes import Episode
from wmaudit.data.formats.parse import parse_episode

_CURE = "Download or record the dataset again."


def is_dataset(folder: Path) -> bool:
    return _metadata_file(folder).is_file()


def action_specs(folder: Path) -> dict[Path, ActionSpec]:
    space = _open(folder).action_space
    if isinstance(space, spaces.Discrete):
        return {folder: Discrete(int(space.n))}
    return {folder: Continuous.unit(math.prod(space.shape))}


def fingerprint(folder: Path) -> list[str]:
    """Of the metadata, and of all the other files, which have no checksums to read."""
    metadata = _metadata_file(folder)
    others = sorted(
        path
        for path in metadata.parent.rglob("[!.]*")
        if path.is_file() and path != metadata
    )
    rest = "".join(map(digest, others))
    return [digest(metadata), hashlib.sha256(rest.encode()).hexdigest()]


def episodes(folder: Path, spec: ActionSpec, order: str) -> Iterator[Episode]:
    """Each episode, under the path that it would have as a file."""
    storage = _open(folder)
    from minari.dataset.minari_storage import is_image_space

    lowest = getattr(storage.action_space, "start", 0)
    parts = _leaves("observations", storage.observation_space)
    for index in range(storage.total_episodes):
        path = folder / f"episode_{index}"
        with reading(path, _CURE):
            (stored,) = storage.get_episodes([index])
        seen = _leaves("observations", stored["observations"])
        arrays = {name: np.asarray(part) for name, part in seen.items()}
        arrays |= {"actions": stored["actions"] - lowest, "rewards": stored["rewards"]}
        episode = parse_episode(path, arrays, spec, order)
        (camera,) = episode.contents.frames
        lossy = storage.jpeg_encoding and is_image_space(parts[camera])
        yield dataclasses.replace(
            episode, contents=episode.contents._replace(lossy=lossy)
        )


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


def _open(folder: Path) -> Any:
    file = _metadata_file(folder)
    with reading(file, _CURE):
        try:
            from minari.dataset.minari_storage import MinariStorage

            # Without these, Minari would import the environment that the file names.
            needed = {"observation_space", "action_space"}
            if not needed <= MinariStorage.read_raw_metadata(file.parent).keys():
                raise UserError(
                    f"{file} does not give its spaces, and finding them would run code. "
                    "Save it again with a recent Minari."
                )
            storage = MinariStorage.read(file.parent)
        except ImportError as error:
            raise UserError(
                f"{folder} is a Minari dataset: {error}\n"
                "Install its reader: pip install 'minari[hdf5]', or 'minari[arrow]'."
            ) from error
        if not storage.total_episodes:
            raise ValueError("no episodes")
    if not isinstance(storage.action_space, spaces.Discrete | spaces.Box):
        raise UserError(
            f"{folder} has {type(storage.action_space).__name__} actions. "
            "Save them in .npz episodes, as one integer or one vector for each step."
        )
    return storage
