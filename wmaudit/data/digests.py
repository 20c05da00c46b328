"""Names for content: equal for equal frames and actions, wherever they are from."""

import hashlib

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

Digests = NDArray[np.uint64]


def of_episode(frames: NDArray[np.uint8] | Digests, actions: NDArray) -> bytes:
    content = hashlib.sha256(np.ascontiguousarray(frames).data)
    content.update(actions.astype(np.float64).tobytes())
    return content.digest()


def of_frames(frames: NDArray[np.uint8]) -> Digests:
    """One for each frame."""
    each = (hashlib.sha256(frame.tobytes()).digest()[:8] for frame in frames)
    return np.frombuffer(b"".join(each), np.uint64)


def of_sequences(frames: Digests, length: int) -> Digests:
    """One for each run of `length` consecutive frames, from the frames' own digests."""
    if len(frames) < length:
        return frames[:0]
    weights = np.random.default_rng(0).integers(2**63, size=length, dtype=np.uint64)
    return sliding_window_view(frames, length) @ (2 * weights + 1)
