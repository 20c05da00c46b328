"""Keeps episodes' frames in a temporary file, so that memory does not grow with them."""

import dataclasses
import math
import tempfile
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from wmaudit.core import files
from wmaudit.core.errors import UserError
from wmaudit.data.episodes import Episode

MAX_GIB = 64


def on_disk(episodes: Iterable[Episode], source: Path) -> list[Episode]:
    """The file has no name, and lasts as long as the frames do."""
    kept = []
    with files.writing(Path(tempfile.gettempdir())), tempfile.TemporaryFile() as file:
        for episode in episodes:
            places = {}
            for camera, frames in episode.cameras.items():
                places[camera] = file.tell(), frames.shape
                file.write(frames.data)
            if file.tell() > MAX_GIB * 2**30:
                raise UserError(
                    f"{source} has over {MAX_GIB} GiB of frames, which is the limit. Give "
                    "--frame_size or --camera, or use fewer episodes."
                )
            kept.append((dataclasses.replace(episode, cameras={}), places))
        file.flush()
        pixels = np.asarray(np.memmap(file, np.uint8, "r"))
    return [
        dataclasses.replace(
            episode,
            cameras={
                camera: pixels[start : start + math.prod(shape)].reshape(shape)
                for camera, (start, shape) in places.items()
            },
        )
        for episode, places in kept
    ]
