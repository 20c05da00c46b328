"""The look that every figure shares, and how one is saved."""

import contextlib
import io
import itertools
import warnings
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from wmaudit.core.files import replacing

WIDTH = 10.0  # Inches. Every figure is as wide as the page, so type is of one size.
INK, GREY = "#1c2430", "#7b8594"
# Okabe and Ito's colours, which colour-blind readers can tell apart.
BLUE, ORANGE, GREEN, PINK = "#0072b2", "#d55e00", "#009e73", "#cc79a7"
COLOURS = (BLUE, ORANGE, GREEN, PINK, "#e69f00", "#56b4e9")

_STYLE: dict[str, Any] = {
    "font.size": 9,
    "text.color": INK,
    "text.parse_math": False,  # A `$` in a file name is a dollar sign.
    "axes.titlesize": 10,
    "axes.titlelocation": "left",
    "axes.titley": 1.0,  # Fixed places spare Matplotlib a costly search.
    "axes.edgecolor": GREY,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "xtick.color": GREY,
    "ytick.color": GREY,
    "xtick.labelcolor": INK,
    "ytick.labelcolor": INK,
    "legend.frameon": False,
    "savefig.dpi": 150,
    "pdf.fonttype": 42,  # Journals refuse the default, Type 3.
}


@contextlib.contextmanager
def styled() -> Iterator[None]:
    """Decorates whatever draws, so that the user's own Matplotlib settings stay out."""
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        yield


def panels(
    count: int, columns: int, height: float, top: float = 0.0
) -> tuple[Figure, list[Axes]]:
    """`count` axes, each `height` inches tall, under `top` inches left for a legend.

    The margins are fixed, since a layout engine would take longer than the drawing.
    """
    rows = -(-count // columns)
    left, right, above, below = 0.68, 0.22, 0.3, 0.5
    row = above + height + below
    total = top + rows * row
    column = WIDTH / columns
    figure = Figure(figsize=(WIDTH, total))
    return figure, [
        figure.add_axes(
            (
                (index % columns * column + left) / WIDTH,
                ((rows - 1 - index // columns) * row + below) / total,
                (column - left - right) / WIDTH,
                height / total,
            )
        )
        for index in range(count)
    ]


@styled()
def save(figure: Figure, folder: Path, name: str) -> bytes:
    """Writes `name`.png and `name`.pdf, and returns the PNG."""
    with replacing(folder / f"{name}.pdf") as file:
        figure.savefig(file, format="pdf", metadata={"CreationDate": None})
    png = io.BytesIO()
    figure.savefig(png, format="png")
    with replacing(folder / f"{name}.png") as file:
        file.write(png.getvalue())
    return png.getvalue()


def colours(names: Iterable[str]) -> dict[str, str]:
    return dict(zip(names, itertools.cycle(COLOURS), strict=False))
