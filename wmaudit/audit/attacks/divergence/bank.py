"""The sequences that a divergence rollout is compared with."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from wmaudit.audit.protocols.windows import Clip


class Bank:
    """Clips laid end to end, without a copy. Positions count frames from zero."""

    def __init__(self, clips: Sequence[Clip]) -> None:
        self._clips = clips
        self._ends = np.cumsum([len(clip) for clip in clips])
        self.frame_shape = clips[0].frames.shape[1:]

    def __len__(self) -> int:
        return int(self._ends[-1])

    def room(self, positions: NDArray[np.integer]) -> NDArray[np.int32]:
        """How many consecutive frames of one clip begin at each position."""
        ends = self._ends[self._owners(positions)]
        return np.maximum(ends - positions, 0).astype(np.int32)

    def frames(self, positions: NDArray[np.integer]) -> NDArray[np.uint8]:
        """The frame at each position. Past the end it is the last one."""
        owners = self._owners(positions)
        from_end = np.minimum(positions - self._ends[owners], -1)
        pairs = zip(owners, from_end, strict=True)
        return np.stack([self._clips[owner].frames[index] for owner, index in pairs])

    def sequence(self, position: int, length: int) -> Clip:
        (owner,) = self._owners(np.array([position]))
        clip = self._clips[owner]
        start = position - self._ends[owner] + len(clip)
        return clip.cut(start, start + length)

    def _owners(self, positions: NDArray[np.integer]) -> NDArray[np.intp]:
        return np.searchsorted(self._ends[:-1], positions, side="right")
