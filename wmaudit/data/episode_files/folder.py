"""All the episodes of a folder, in whichever of the two formats it has."""

from collections.abc import Iterator
from pathlib import Path
from types import ModuleType

from wmaudit.config.run import ACTION_ORDERS
from wmaudit.data.episode_files import minari_datasets, npz
from wmaudit.data.episode_files.actions import ActionSet
from wmaudit.data.episodes import Episode
from wmaudit.errors import UserError

MAX_ACTIONS = 4096  # Discrete choices, or numbers in a vector.


def read_episodes(
    folder: Path, num_actions: int | None, order: str = "auto"
) -> list[Episode]:
    """All of `each_episode` at once."""
    if _format(folder) is npz:  # Its indexes can tell before anything is read.
        npz.check_size(folder, npz.unpacked_size(npz.episode_files(folder)))
    episodes, size = [], 0
    for episode in each_episode(folder, num_actions, order):
        episodes.append(episode)
        size += episode.frames.nbytes
        npz.check_size(folder, size)
    return episodes


def each_episode(
    folder: Path, num_actions: int | None, order: str
) -> Iterator[Episode]:
    """Every episode under `folder`. All must have the same shapes, time aside.

    With no `num_actions`, their actions are continuous vectors. `order` says whether
    each is stored with the frame that it followed, or the one that it led to.
    """
    if order not in ACTION_ORDERS:
        raise UserError(f"actions is one of {', '.join(ACTION_ORDERS)}, not {order!r}.")
    first = None
    for episode in _format(folder).episodes(folder, num_actions, order):
        first = first or episode
        if _layout(episode) != _layout(first):
            raise UserError(
                f"{episode.path} has {_layout(episode)}, but {first.path.name} has "
                f"{_layout(first)}.\nSave every episode in the same way."
            )
        yield episode


def action_set(folder: Path) -> ActionSet:
    """Decided over all episodes, since one of a robot at rest looks discrete."""
    sets = _format(folder).action_sets(folder)
    path = max(sets, key=lambda path: (sets[path].continuous, sets[path].size))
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
    """Each has `episodes`, `action_sets` and `fingerprint`."""
    return minari_datasets if minari_datasets.is_dataset(folder) else npz


def _layout(episode: Episode) -> str:
    _, height, width, _ = episode.frames.shape
    actions = episode.actions
    kind = "discrete" if actions.ndim == 1 else f"{actions.shape[1]}-dimensional"
    return f"{height}x{width} frames and {kind} actions"
