"""Tables as CSV, Markdown and LaTeX. Text stays text in each."""

import csv
import io
import re
from pathlib import Path

from wmaudit.core.files import replacing
from wmaudit.core.text import printable
from wmaudit.report.latex import to_latex
from wmaudit.report.tables import Cell, Number, Table


def write_table(table: Table, folder: Path, name: str) -> None:
    for suffix, render in {"csv": to_csv, "md": to_markdown, "tex": to_latex}.items():
        with replacing(folder / f"{name}.{suffix}") as file:
            file.write(render(table).encode())


def to_csv(table: Table) -> str:
    """Numbers are unrounded. Intervals and notes get columns of their own."""
    columns = []
    for index, title in enumerate(table.header):
        parts = [_parts(row[index]) for row in table.rows]
        for suffix in ("", " low", " high", " note"):
            values = [part.get(suffix) for part in parts]
            if not suffix or any(value is not None for value in values):
                columns.append([_inert(value) for value in [title + suffix, *values]])
    text = io.StringIO()
    csv.writer(text).writerows(zip(*columns, strict=True))
    return text.getvalue()


def _parts(cell: Cell) -> dict[str, str | float | None]:
    if not isinstance(cell, Number):
        return {"": cell}
    low, high = cell.interval or (None, None)
    return {"": cell.value, " low": low, " high": high, " note": cell.note or None}


def _inert(value: str | float | None) -> str | float | None:
    """A spreadsheet would run text that starts as a formula does."""
    if not isinstance(value, str):
        return value
    return re.sub(r"^(?=\s*[=+\-@])", "'", printable(value))


def to_markdown(table: Table) -> str:
    header, *rows = [
        [re.sub(r"([\\`*_\[\]<>|&~$])", r"\\\1", text) for text in row]
        for row in table.texts()
    ]
    rule = ["---:" if numeric else "---" for numeric in table.numeric]
    lines = [f"| {' | '.join(row)} |\n" for row in [header, rule, *rows]]
    return "".join(lines) + (f"\n{table.caption}\n" if table.caption else "")
