"""Rows of frames, one above another: truth beside imagination."""

import dataclasses
from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from numpy.typing import NDArray
from PIL import Image

from wmaudit.core.text import printable
from wmaudit.report import figures

# In inches.
_LABEL, _GAP, _TITLE, _LINE, _TALLEST = 0.85, 0.04, 0.36, 0.19, 1.3
_PIXELS = 256  # Larger frames are shrunk to this, or a PDF would hold them whole.


@dataclasses.dataclass(frozen=True, kw_only=True)
class Strip:
    """Every row, and each of `steps`, `values` and `flagged`, has an entry a column."""

    title: str
    rows: Mapping[str, NDArray[np.uint8]]  # By label, each [N, height, width, 3].
    steps: Sequence[int]  # Written above the frames.
    step_name: str = "step"
    values: Sequence[float]  # Written below them, unless NaN.
    value_name: str
    flagged: Sequence[bool] = ()  # Outlined in the last row.


@figures.styled()
def filmstrips(strips: Sequence[Strip]) -> Figure:
    """Stacks strips whose frames are of one size. Ten or so columns fill the width."""
    _, height, width, _ = next(iter(strips[0].rows.values())).shape
    pitch = (figures.WIDTH - _LABEL) / max(len(strip.steps) for strip in strips)
    tall = min((pitch - _GAP) * height / width, _TALLEST)
    wide = tall * width / height
    pitch = wide + _GAP
    total = sum(_TITLE + 2 * _LINE + len(s.rows) * (tall + _GAP) for s in strips)
    figure = Figure(figsize=(figures.WIDTH, total))
    axes = figure.add_axes((0, 0, 1, 1), xlim=(0, figures.WIDTH), ylim=(total, 0))
    axes.set_axis_off()

    def label(text: str, middle: float) -> None:
        axes.text(_LABEL - 0.08, middle, printable(text), ha="right", va="center")

    def line(name: str, texts: Sequence[str], top: float) -> None:
        middle = top + _LINE / 2
        label(name, middle)
        for column, text in enumerate(texts):
            centre = _LABEL + column * pitch + wide / 2
            axes.text(centre, middle, text, ha="center", va="center", size=8)

    y = 0.0
    for strip in strips:
        y += _TITLE
        axes.text(0.05, y - 0.06, printable(strip.title), weight="bold", clip_on=True)
        line(strip.step_name, [str(step) for step in strip.steps], y)
        y += _LINE
        for name, frames in strip.rows.items():
            label(name, y + tall / 2)
            right = _LABEL + len(frames) * pitch
            axes.imshow(
                _side_by_side(frames, pitch / wide),
                extent=(_LABEL, right, y + tall, y),
                aspect="auto",
                interpolation="none",
            )
            y += tall + _GAP
        for column in np.flatnonzero(strip.flagged):
            corner = (_LABEL + column * pitch, y - _GAP - tall)
            outline = Rectangle(corner, wide, tall, fill=False, linewidth=2.5)
            outline.set_edgecolor(figures.ORANGE)
            axes.add_patch(outline)
        line(strip.value_name, list(map(_digits, strip.values)), y - _GAP / 2)
        y += _LINE
    return figure


def _digits(value: float) -> str:
    return "" if np.isnan(value) else f"{value:#.3g}".rstrip(".")


def _side_by_side(frames: NDArray[np.uint8], spacing: float) -> Image.Image:
    """One image, with a frame starting every `spacing` widths."""
    images = [Image.fromarray(frame) for frame in frames]
    for image in images:
        image.thumbnail((_PIXELS, _PIXELS))
    pitch = spacing * images[0].width
    row = Image.new("RGB", (round(len(images) * pitch), images[0].height), "white")
    for column, image in enumerate(images):
        row.paste(image, (round(column * pitch), 0))
    return row
