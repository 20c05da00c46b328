"""Opens a Minari dataset on disk, as the arrays that an episode file would hold."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium import spaces

from wmaudit.errors import UserError
from wmaudit.files import reading

_CURE = "Download or record the dataset again."


def metadata_file(folder: Path) -> Path:
    return folder / "data" / "metadata.json"


def action_space(folder: Path) -> spaces.Discrete | spaces.Box:
    return _open(folder).action_space


def episode_arrays(folder: Path) -> Iterator[tuple[Path, dict[str, Any]]]:
    """Each episode, under the path that it would have as a file."""
    storage = _open(folder)
    lowest = getattr(storage.action_space, "start", 0)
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
        actions, rewards = episode["actions"] - lowest, episode["rewards"]
        yield path, {"frames": images[0], "actions": actions, "rewards": rewards}


def _open(folder: Path) -> Any:
    file = metadata_file(folder)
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
