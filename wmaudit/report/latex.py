"""A table as LaTeX that needs only the booktabs package."""

import re
import textwrap
from collections.abc import Iterator, Sequence

from wmaudit.core.text import printable
from wmaudit.report.tables import Cell, Number, Table

_WIDEST, _NARROWEST = 32, 8  # Letters to a line of a cell.
_PAGE = 42  # Lines of one tabular, which LaTeX cannot break across pages.

_ESCAPES = str.maketrans(
    {
        **{character: f"\\{character}" for character in "#$%&_{}"},
        **{character: f"{{{character}}}" for character in "[]*"},  # As after `\\`.
        "\\": r"\textbackslash{}",
        "^": r"\textasciicircum{}",
        "~": r"\textasciitilde{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "Δ": r"$\Delta$",
    }
)
# All but ASCII and the letters that pdfLaTeX can set with no other package.
_UNKNOWN = re.compile("[^ -~À-ÏÑ-Ýß-ïñ-ýÿΔ]")

Row = list[list[str]]  # The lines of each cell.


def to_latex(table: Table) -> str:
    """One `tabular`, or several in turn where the rows would not fit a page."""
    sides = ["r" if numeric else "l" for numeric in table.numeric]
    header = [
        _wrapped(title, _width([row[column] for row in table.rows], title))
        for column, title in enumerate(table.header)
    ]
    rows = [list(map(_lines, row)) for row in table.rows]
    tabulars = [
        "\n".join(
            [
                rf"\begin{{tabular}}{{@{{}}{''.join(sides)}@{{}}}}",
                *(r"\toprule", _row(header, sides, "b"), r"\midrule"),
                *(_row(row, sides, "t") for row in page),
                *(r"\bottomrule", r"\end{tabular}"),
            ]
        )
        for page in _pages(rows)
    ]
    return f"% {printable(table.caption)}\n" + "\n\n\\noindent".join(tabulars) + "\n"


def _width(cells: Sequence[Cell], title: str) -> int:
    """A title wraps to fit its column, though not within a word."""
    texts = [*title.split(), *map(str, cells)]
    return min(_WIDEST, max([_NARROWEST, *map(len, texts)]))


def _lines(cell: Cell) -> list[str]:
    if not isinstance(cell, Number):
        return _wrapped(cell, _WIDEST)
    aside = rf" {{\scriptsize {_signed(cell.aside)}}}" if cell.aside else ""
    return [(_signed(cell.main) + aside).strip()]


def _wrapped(text: str, width: int) -> list[str]:
    known = _UNKNOWN.sub(lambda found: ascii(found[0])[1:-1], printable(text))
    return [_escaped(line) for line in textwrap.wrap(known, width)] or [""]


def _escaped(text: str) -> str:
    """Hyphens are kept apart, or those of a flag would join into a dash."""
    return re.sub("-(?=-)", "-{}", text.translate(_ESCAPES))


def _signed(text: str) -> str:
    """Sets the minus signs and powers of ten of formatted numbers."""
    signed = re.sub(r"(?<!e)-(?=\d)", "$-$", _escaped(text))
    return re.sub(
        r"(?<=\d)e([-+]\d+)", lambda e: rf"${{}}\times10^{{{int(e[1])}}}$", signed
    )


def _pages(rows: Sequence[Row]) -> Iterator[list[Row]]:
    page: list[Row] = []
    used = 0
    for row in rows:
        height = max(map(len, row))
        if page and used + height > _PAGE:
            yield page
            page, used = [], 0
        page.append(row)
        used += height
    yield page


def _row(row: Row, sides: Sequence[str], anchor: str) -> str:
    """`anchor` is the line, top or bottom, on which cells of several lines align."""
    cells = [
        lines[0]
        if len(lines) == 1
        else rf"\begin{{tabular}}[{anchor}]{{@{{}}{side}@{{}}}}"
        + r"\\".join(lines)
        + r"\end{tabular}"
        for lines, side in zip(row, sides, strict=True)
    ]
    return " & ".join(cells) + r" \\"
