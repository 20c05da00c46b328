"""Finds the cameras among an episode's arrays, and reads those that are not video."""

import io
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import PIL.Image
from numpy.typing import NDArray

from wmaudit.core.specs import MIN_SIDE
from wmaudit.data import images
from wmaudit.data.choices import Size
from wmaudit.data.formats.stored import Footage

FRAME_KEYS = (
    *("frames", "frame", "observations", "observation", "obs"),
    *("images", "image", "pixels", "rgb"),
)
MAX_GIB = 16  # Of one camera's frames in one episode, once resized.

# These repeat a camera, or are worked out from one.
_DERIVED = re.compile(
    r"(?<![a-z])(next|goal|depth|seg|segmentation|mask|flow|normal)s?(?![a-z])"
)
_AT_ONCE = 64  # Frames that are held at their recorded size.


def is_derived(key: str) -> bool:
    return bool(_DERIVED.search(key.lower()))


def among(shapes: Mapping[str, tuple[int, ...]]) -> tuple[list[str], tuple[str, ...]]:
    """The arrays that are images, and those of them that are taken by default.

    Those are the colour ones, and any with a usual name for frames, which come first.
    """
    # The rank tells frames from a state vector that is saved as `observations`.
    named = [
        key for key in shapes if key.lower() in FRAME_KEYS and len(shapes[key]) > 2
    ]
    named.sort(key=lambda key: FRAME_KEYS.index(key.lower()))
    named = [k for k in named if images.is_image(shapes[k][1:], MIN_SIDE)] or named
    others = [
        key
        for key, shape in shapes.items()
        if key not in named and images.is_image(shape[1:], MIN_SIDE)
    ]
    own = [key for key in others if not is_derived(key)]
    colour = [key for key in own if 3 in (shapes[key][1], shapes[key][-1])]
    usual = (named + colour) or own or others
    return named + others, tuple(
        k for k in usual if shapes[k][0] == shapes[usual[0]][0]
    )


def from_array(
    array: Any, size: Size | None, rows: range | None = None, white: int = 1
) -> Footage:
    """Of a NumPy, HDF5 or Zarr array, a few frames at a time. `white` is that of floats."""
    rows = range(array.shape[0]) if rows is None else rows
    chunk = (getattr(array, "chunks", None) or (1,))[0]
    step = -(-_AT_ONCE // chunk) * chunk  # So that no chunk is unpacked twice.
    starts = range(rows.start - rows.start % step, max(rows.stop, 1), step)
    parts = (array[max(s, rows.start) : min(s + step, rows.stop)] for s in starts)
    return joined((images.as_frames(part, MIN_SIDE, white) for part in parts), size)


def from_encoded(files: Sequence[bytes], size: Size | None) -> Footage:
    """Of PNG or JPEG files, one for each frame."""

    def decoded(file: bytes) -> NDArray[np.uint8]:
        image = PIL.Image.open(io.BytesIO(file), formats=("PNG", "JPEG", "WEBP"))
        plain = image.convert("RGB") if image.mode in ("P", "LA", "RGBA") else image
        return images.as_frames(np.asarray(plain)[None], MIN_SIDE)

    lossy = not all(file.startswith(b"\x89PNG") for file in files)
    return joined(map(decoded, files), size)._replace(lossy=lossy)


def joined(parts: Iterable[NDArray[np.uint8]], size: Size | None) -> Footage:
    """One buffer grows, so that an episode is never held twice."""
    pixels, recorded = bytearray(), None
    for part in parts:
        recorded = recorded or (part.shape[1], part.shape[2])
        size = size or recorded
        for frame in part:
            pixels += images.resized(frame, size).data
        if len(pixels) > MAX_GIB * 2**30:
            raise images.FrameError(
                f"over {MAX_GIB} GiB of frames, which is the limit for one episode. Cut it "
                "into pieces, or use a smaller frame size."
            )
    if not (pixels and recorded and size):
        raise images.FrameError("no frames. Move it out of the dataset.")
    return Footage(np.frombuffer(pixels, np.uint8).reshape(-1, *size, 3), recorded)
