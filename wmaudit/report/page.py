"""Fills a template and writes it as one file that needs no other."""

import base64
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import jinja2
from matplotlib.figure import Figure

from wmaudit.core.files import replacing
from wmaudit.core.text import counted
from wmaudit.report import figures

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("wmaudit.report"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters["counted"] = counted


def write_page(
    template: str,
    page: Path,
    pictures: Path,
    drawn: Mapping[str, Figure],
    **content: Any,
) -> None:
    """Saves the figures in the folder `pictures`, and embeds them in `page` as `images`."""
    images = {
        name: base64.b64encode(figures.save(figure, pictures, name)).decode()
        for name, figure in drawn.items()
    }
    html = _TEMPLATES.get_template(template).render(images=images, **content)
    with replacing(page) as file:
        file.write(html.encode(errors="backslashreplace"))
