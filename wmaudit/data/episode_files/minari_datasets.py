"""A Minari dataset on disk, read as the arrays that episode files would hold."""

import hashlib
import math
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium import spaces

from wmaudit.data.episode_files.actions import ActionSet
from wmaudit.data.episode_files.parse import parse_episode
from wmaudit.data.episodes import Episode
from wmaudit.data.images import check_unstacked, naming
from wmaudit.errors import UserError
from wmaudit.files import reading

_CURE = "Download or record the dataset again."


def is_dataset(folder: Path) -> bool:
    return _metadata_file(folder).is_file()


def action_sets(folder: Path) -> dict[Path, ActionSet]:
    space = _open(folder).action_space
    if isinstance(space, spaces.Discrete):
        return {folder: ActionSet(int(space.n), False)}
    return {folder: ActionSet(math.prod(space.shape), True)}


def fingerprint(folder: Path) -> str:
    file = _metadata_file(folder)
    with reading(file):
        return hashlib.sha256(file.read_bytes()).hexdigest()


def episodes(folder: Path, num_actions: int | None) -> Iterator[Episode]:
    """Each episode, under the path that it would have as a file."""
    storage = _open(folder)
    lowest = getattr(storage.action_space, "start", 0)
    wrappers = str(storage.metadata.get("env_spec"))
    for index in range(storage.total_episodes):
        path = folder / f"episode_{index}"
        with reading(path, _CURE):
            (episode,) = storage.get_episodes([index])
        seen = episode["observations"]
        parts = seen if isinstance(seen, Mapping) else {"observations": seen}
        images = [
            x for x in parts.values() if isinstance(x, np.ndarray) and x.ndim >= 3
        ]
        if len(images) != 1:
            raise UserError(
                f"{path} has {len(images)} images among its observations, and one is "
                "needed.\nSave the frames that you want as .npz episodes."
            )
        with naming(folder):
            check_unstacked(wrappers, images[0])
        actions, rewards = episode["actions"] - lowest, episode["rewards"]
        arrays = {"frames": images[0], "actions": actions, "rewards": rewards}
        yield parse_episode(path, arrays, num_actions)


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
