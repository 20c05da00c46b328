"""Writes text and tables to a console, with nothing in them read as markup."""

from collections.abc import Iterable

from rich import box
from rich.console import Console
from rich.table import Column
from rich.table import Table as RichTable
from rich.text import Text

from wmaudit.core.text import printable
from wmaudit.report.tables import Table

_NARROWEST = 7


def print_lines(console: Console, lines: Iterable[str], style: str = "") -> None:
    for line in filter(None, lines):
        console.print(Text(printable(line), style, overflow="fold"))


def print_list(console: Console, items: Iterable[tuple[str, str]]) -> None:
    grid = RichTable.grid(Column(no_wrap=True), Column(overflow="fold"), padding=(0, 1))
    for label, text in items:
        grid.add_row(Text(label, "bold"), Text(printable(text)))
    console.print(grid)


def print_table(console: Console, table: Table) -> None:
    header, *rows = table.texts()
    shown = RichTable(
        box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 0, 0, 1)
    )
    for index, (title, numeric) in enumerate(zip(header, table.numeric, strict=True)):
        # Titles wrap to fit their column, so that the figures seldom have to.
        words = [*title.split(), *(row[index] for row in rows)]
        shown.add_column(
            Text(title),
            justify="right" if numeric else "left",
            max_width=max(_NARROWEST, *map(len, words)),
            overflow="fold",
        )
    for row in rows:
        shown.add_row(*map(Text, row))
    console.print()
    console.print(shown)
    print_lines(console, [table.caption])
