"""Times the reading of video beside its decoder alone, and how that grows with the data."""

import shutil
import time
import tracemalloc
from pathlib import Path

import cv2
import numpy as np

from wmaudit.data import scenes
from wmaudit.runs.presets import make_config
from wmaudit.runs.recordings import import_dataset

_WIDTH, _HEIGHT, _FRAMES, _CLIPS = 640, 480, 300, 4
_GRAIN = 4  # Grey levels of a sensor's noise.


def video(folder: Path) -> dict[str, float]:
    """Through all that `train --data` does before its first update."""
    clip, figures = _record(folder / "clip.mp4"), {}
    for count in (_CLIPS, 10 * _CLIPS):
        (data := folder / f"clips{count}").mkdir()
        for number in range(count):
            shutil.copy(clip, data / f"{number}.mp4")
        config = make_config({"data": str(data), "holdout": 0.0})
        began = time.perf_counter()
        import_dataset(folder / f"timed{count}", config)
        figures[f"{count} clips (frames a second)"] = _rate(count, began)
        tracemalloc.start()  # It slows the work, so it has a pass of its own.
        import_dataset(folder / f"traced{count}", config)
        figures[f"{count} clips, peak (MB)"] = tracemalloc.get_traced_memory()[1] / 1e6
        tracemalloc.stop()
    for title, pixels in (("decoder alone", None), ("decoder, to RGB", "rgb24")):
        began = time.perf_counter()
        for path in data.iterdir():
            _decode(path, pixels)
        figures[f"{title} (frames a second)"] = _rate(count, began)
    return figures


def _rate(clips: int, began: float) -> float:
    return clips * _FRAMES / (time.perf_counter() - began)


def _decode(path: Path, pixels: str | None) -> None:
    import av

    with av.open(path) as file:
        file.streams.video[0].codec_context.thread_type = "AUTO"
        scaler = av.video.reformatter.VideoReformatter()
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
