"""Times the reading of video beside its decoder alone, and how that grows with the data."""

import collections
import functools
import shutil
import tempfile
import time
import tracemalloc
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np

from wmaudit.data import scenes
from wmaudit.runs.presets import make_config
from wmaudit.runs.recordings import import_dataset

_WIDTH, _HEIGHT, _FRAMES, _CLIPS = 640, 480, 300, 4
_ROUNDS = 3  # In turns, since a shared machine changes speed.
_GRAIN = 4  # Grey levels of a sensor's noise.


def video(folder: Path) -> dict[str, float]:
    """Through all that `train --data` does before its first update."""
    clip = _record(folder / "clip.mp4")
    few, many = (_copies(clip, count) for count in (_CLIPS, 10 * _CLIPS))
    works: dict[str, tuple[Callable[[Path], None], Path]] = {
        f"{_CLIPS} clips": (_import, few),
        f"{10 * _CLIPS} clips": (_import, many),
        "decoder alone": (functools.partial(_decode, pixels=None), many),
        "decoder, to RGB": (functools.partial(_decode, pixels="rgb24"), many),
    }
    figures: dict[str, float] = collections.defaultdict(float)
    for title, (work, data) in [*works.items()] * _ROUNDS:
        began, name = time.perf_counter(), f"{title} (frames a second)"
        work(data)
        rate = len([*data.iterdir()]) * _FRAMES / (time.perf_counter() - began)
        figures[name] = max(figures[name], rate)
    for data in (few, many):
        tracemalloc.start()  # It slows the work, so it has a pass of its own.
        _import(data)
        figures[f"{data.name} clips, peak (MB)"] = (
            tracemalloc.get_traced_memory()[1] / 1e6
        )
        tracemalloc.stop()
    return figures


def _copies(clip: Path, count: int) -> Path:
    (data := clip.with_name(str(count))).mkdir()
    for number in range(count):
        shutil.copy(clip, data / f"{number}.mp4")
    return data


def _import(data: Path) -> None:
    with tempfile.TemporaryDirectory(dir=data.parent) as run:
        import_dataset(Path(run), make_config({"data": str(data), "holdout": 0.0}))


def _decode(data: Path, pixels: str | None) -> None:
    import av
    from av.video.reformatter import VideoReformatter

    for path in data.iterdir():
        with av.open(path) as file:
            file.streams.video[0].codec_context.thread_type = "AUTO"
            scaler = VideoReformatter()
            for frame in file.decode(video=0):
                if pixels:
                    scaler.reformat(frame, format=pixels).to_ndarray()


def _record(path: Path) -> Path:
    """A drawn robot scene, in H.264 at the encoder's default quality."""
    import av

    rng = np.random.default_rng(0)
    frames, _ = scenes.episode(scenes.operator(0, 0), rng, _FRAMES, 128)
    with av.open(path, "w") as file:
        stream = file.add_stream("libx264", 30, width=_WIDTH, height=_HEIGHT)
        for frame in frames:
            grain = _GRAIN * rng.standard_normal((_HEIGHT, _WIDTH, 1), np.float32)
            large = (cv2.resize(frame, (_WIDTH, _HEIGHT)) + grain).clip(0, 255)
            picture = av.VideoFrame.from_ndarray(large.astype(np.uint8), "rgb24")
            file.mux(stream.encode(picture))
        file.mux(stream.encode())
    return path
