"""One recorded episode, as audits and training take it."""

import dataclasses
from collections.abc import Collection, Iterable, Mapping

import numpy as np
from numpy.typing import NDArray

from wmaudit.data.contents import Contents


@dataclasses.dataclass(frozen=True, eq=False)
class Episode:
    """`actions[t]` was taken after `frames[t]`, and earned `rewards[t]`."""

    name: str  # Its path within the dataset.
    cameras: Mapping[str, NDArray[np.uint8]]  # Each [T, height, width, 3]
    actions: NDArray  # int32 [T-1], or float32 [T-1, D] if continuous or absent.
    rewards: NDArray[np.float32] | None = None  # [T-1]
    contents: Contents = Contents()  # noqa: RUF009
    # Observations such as joint states, each float32 [T, ...].
    vectors: Mapping[str, NDArray] = dataclasses.field(default_factory=dict)
    group: str | None = None  # The value of the field that episodes are grouped by.

    @property
    def frames(self) -> NDArray[np.uint8]:
        """Those of its first camera."""
        return next(iter(self.cameras.values()))


def through(episodes: Iterable[Episode], cameras: Collection[str]) -> list[Episode]:
    """With only these cameras, and without the episodes that have none of them."""
    narrowed = (
        dataclasses.replace(
            e, cameras={k: v for k, v in e.cameras.items() if k in cameras}
        )
        for e in episodes
    )
    return [episode for episode in narrowed if episode.cameras]
