"""All the episodes of a folder, in whichever of the two formats it has."""

from collections.abc import Iterator
from pathlib import Path
from types import ModuleType

from wmaudit.core.errors import UserError
from wmaudit.core.specs import ActionSpec, Continuous
from wmaudit.data.choices import ACTION_ORDERS
from wmaudit.data.episodes import Episode
from wmaudit.data.formats import minari_datasets, npz

MAX_ACTIONS = 4096  # Discrete choices, or numbers in a vector.


def read_episodes(folder: Path, spec: ActionSpec, order: str = "auto") -> list[Episode]:
    """All of `each_episode` at once."""
    if _format(folder) is npz:  # Its indexes can tell before anything is read.
        npz.check_size(folder, npz.unpacked_size(npz.episode_files(folder)))
    episodes, size = [], 0
    for episode in each_episode(folder, spec, order):
        episodes.append(episode)
        size += episode.frames.nbytes
        npz.check_size(folder, size)
    return episodes


def each_episode(folder: Path, spec: ActionSpec, order: str) -> Iterator[Episode]:
    """Every episode under `folder`. All must have the same shapes, time aside.

    `order` says whether an action is stored with the frame that it followed, or with the
    one that it led to.
    """
    if order not in ACTION_ORDERS:
        raise UserError(f"actions is one of {', '.join(ACTION_ORDERS)}, not {order!r}.")
    first = None
    for episode in _format(folder).episodes(folder, spec, order):
        first = first or episode
        if _layout(episode) != _layout(first):
            raise UserError(
                f"{episode.path} has {_layout(episode)}, but {first.path.name} has "
                f"{_layout(first)}.\nSave every episode in the same way."
            )
        yield episode


def action_spec(folder: Path) -> ActionSpec:
    """Decided over all episodes, since one of a robot at rest looks discrete."""
    sets = _format(folder).action_specs(folder)
    path = max(
        sets, key=lambda path: (isinstance(sets[path], Continuous), sets[path].size)
    )
    if sets[path].size > MAX_ACTIONS:
        raise UserError(
            f"{path} calls for {sets[path].size:,} actions, over the limit of "
            f"{MAX_ACTIONS:,}. Number them from 0, or save short vectors."
        )
    return sets[path]


def fingerprint(folder: Path) -> list[str]:
    """Digests, of which one or more change with the episodes."""
    return _format(folder).fingerprint(folder)


def _format(folder: Path) -> ModuleType:
    """Each has `episodes`, `action_specs` and `fingerprint`."""
    return minari_datasets if minari_datasets.is_dataset(folder) else npz


def _layout(episode: Episode) -> str:
    _, height, width, _ = episode.frames.shape
    return f"{height}x{width} frames"
