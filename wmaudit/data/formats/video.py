"""Decodes a video file, and resizes each frame as it comes."""

import contextlib
import itertools
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wmaudit.core.files import reading
from wmaudit.data.choices import Size
from wmaudit.data.formats.cameras import joined
from wmaudit.data.formats.stored import COPY_AGAIN, Footage

SUFFIXES = (
    ".mp4",
    ".m4v",
    ".mov",
    ".mkv",
    ".webm",
    ".avi",
    ".mpg",
    ".mpeg",
    ".mts",
    ".ts",
    ".h264",
    ".hevc",
)

# A playlist names other files, so only formats that hold their own frames are opened.
_FORMATS = "mov,matroska,avi,mpeg,mpegts,h264,hevc"
_SHORT = 3000  # Frames.
_SHORTFALL = 0.5  # Seconds by which a whole file may end before its stated duration.


def read(path: Path, size: Size | None, times: NDArray | None = None) -> Footage:
    """Every frame in the order shown, or the one that is showing at each of `times`."""
    with reading(path, COPY_AGAIN), _opened(path) as file:
        if not (stream := file.streams.best("video")):
            raise ValueError("no video in it")
        # Short clips are decoded side by side, which takes less work than threads in each.
        short = size and 0 < (stream.frames if times is None else len(times)) <= _SHORT
        stream.codec_context.thread_type = "AUTO"
        stream.codec_context.thread_count = 1 if short else 0
        source = _all(file, stream) if times is None else _at(file, stream, times)
        with contextlib.closing(source) as decoded:
            if (first := next(decoded, None)) is None:
                raise ValueError("no frames")
            turns = round(first.rotation / 90)  # Phones store a picture on its side.
            upright = -1 if turns % 2 else 1
            recorded = (first.height, first.width)[::upright]
            size = size or recorded
            frames = _as_rgb(itertools.chain([first], decoded), size[::upright])
            turned = (np.rot90(frame, turns) for frame in frames) if turns else frames
            found = joined((frame[None] for frame in turned), size)
        return Footage(found.frames, recorded, stream.codec_context.codec.lossy)


@contextlib.contextmanager
def _opened(path: Path) -> Iterator[Any]:
    import av

    with path.open("rb") as source:
        try:
            with av.open(source, "r", options={"format_whitelist": _FORMATS}) as file:
                yield file
        except av.FFmpegError as error:  # Its number for bad data may be that of EPERM.
            raise ValueError("FFmpeg cannot decode it") from error


def _as_rgb(
    frames: Iterable[Any], size: tuple[int, ...]
) -> Iterator[NDArray[np.uint8]]:
    """Shrinking comes before the change of colours, which then costs little."""
    from av.video.reformatter import VideoReformatter

    scaler, (height, width) = VideoReformatter(), size
    for frame in frames:
        if frame.is_corrupt:
            raise ValueError(f"a corrupt frame at {frame.time or 0:.2f} s")
        rgb = scaler.reformat(frame, width, height, "rgb24", interpolation="AREA")
        yield np.asarray(rgb.to_ndarray(), np.uint8)


def _all(file: Any, stream: Any) -> Any:
    """A file that was cut short decodes with no error, so its header is held against it."""
    count, end = 0, 0.0
    for packet in file.demux():
        if packet.pts is not None:
            end = max(
                end, float((packet.pts + (packet.duration or 0)) * packet.time_base)
            )
        if packet.stream is stream:
            if packet.is_corrupt:
                raise ValueError(f"cut or corrupt after {count} frames")
            count += bool(packet.size)
            yield from packet.decode()
    stated = (file.duration or 0) / 1e6
    if end < stated - _SHORTFALL and not 0 < stream.frames <= count:
        raise ValueError(f"it ends after {end:.1f} of {stated:.1f} s")


def _at(file: Any, stream: Any, times: NDArray) -> Any:
    """A frame is taken for a time if it is within half a frame's duration of it."""
    half = 0.5001 / float(stream.guessed_rate)
    file.seek(int(max(0, times[0]) / stream.time_base), stream=stream)
    decoded = file.decode(stream)
    frame = next(decoded, None)
    for time in times.tolist():
        while frame is not None and frame.time < time - half:
            frame = next(decoded, None)
        if frame is None or frame.time > time + half:
            raise ValueError(f"no frame at {time:.3f} s")
        yield frame
