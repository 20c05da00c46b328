"""Which episodes were collected together."""

import collections
import itertools
from collections.abc import Hashable, Iterable, Sequence
from pathlib import PurePosixPath

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse import csgraph

from wmaudit.data.pieces import Link


def folders(names: Sequence[str]) -> list[str | None]:
    """The first folder of each path below those that all share, if it has one."""
    parents = [PurePosixPath(name).parent.parts for name in names]
    shared = shared_depth(parents)
    return [parts[shared] if len(parts) > shared else None for parts in parents]


def shared_depth(paths: Sequence[tuple[str, ...]]) -> int:
    """How many leading folders all the paths have in common."""
    levels = zip(*paths, strict=False)
    return len(list(itertools.takewhile(lambda level: len(set(level)) == 1, levels)))


def respecting(folders: Sequence[str | None], links: Iterable[Link]) -> list[Link]:
    """Leaves out the links that would merge a folder of several episodes with others.

    Whoever made the folders knew better than a likeness of two frames does.
    """
    sizes = collections.Counter(folders)
    keys = [folder if sizes[folder] > 1 else None for folder in folders]
    return [(a, b) for a, b in links if keys[a] == keys[b]]


def alike(keys: Iterable[Hashable | None]) -> list[Link]:
    """Links each episode to the first of its key. None is no key."""
    first: dict[Hashable, int] = {}
    return [
        (first.setdefault(key, n), n) for n, key in enumerate(keys) if key is not None
    ]


def connected(count: int, links: Sequence[Link]) -> NDArray[np.int32]:
    """Numbers the sets of episodes that `links` hold together, from 0 and in order."""
    ends = np.array(links, int).reshape(-1, 2).T
    graph = sparse.coo_array((np.ones(len(links)), tuple(ends)), shape=(count, count))
    return csgraph.connected_components(graph, directed=False)[1]
