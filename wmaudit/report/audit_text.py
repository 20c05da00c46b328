"""An audit's summary for the terminal."""

from rich import box
from rich.console import Console
from rich.table import Column
from rich.table import Table as RichTable
from rich.text import Text

from wmaudit.audit.result import AuditResult, Verdict
from wmaudit.report import audit_tables
from wmaudit.report.tables import Table, p_value
from wmaudit.report.text import printable

_NARROWEST = 7
_STYLES = {Verdict.LEAK: "bold red", Verdict.NO_LEAK_FOUND: "bold blue"}


def print_summary(result: AuditResult, console: Console) -> None:
    """Prints the table, the controls and then, where it stays in view, the verdict."""
    console.print(Text(f"Audit of {printable(result.subject)}", "bold"), soft_wrap=True)
    _print_lines(console, [audit_tables.scope(result), *result.notes])
    if result.attacks:
        _print_table(console, audit_tables.attacks_table(result.attacks))
    _print_lines(
        console,
        [
            f"{audit_tables.attack_name(attack)} did not run: {why}"
            for attack, why in result.skipped.items()
        ],
    )
    if result.paper_table:
        _print_table(console, audit_tables.paper_table(result))
    console.print()
    controls = audit_tables.controls(result)
    if canaries := result.canaries:
        controls["Canaries"] = (
            f"{canaries.members} trained on against {canaries.non_members} withheld, "
            f"p = {p_value(canaries.p_value)}. This test is outside the verdict."
        )
    _print_list(console, [(f"{name}:", text) for name, text in controls.items()])
    console.print()
    style = _STYLES.get(result.verdict, "bold yellow")
    headline = audit_tables.HEADLINES[result.verdict]
    console.print(Text(f"{headline} (verdict: {result.verdict})", style))
    _print_lines(console, [result.summary])
    _print_list(console, [("-", caveat) for caveat in result.caveats])


def _print_lines(console: Console, lines: list[str]) -> None:
    for line in filter(None, lines):
        console.print(Text(printable(line), overflow="fold"))


def _print_list(console: Console, items: list[tuple[str, str]]) -> None:
    grid = RichTable.grid(Column(no_wrap=True), Column(overflow="fold"), padding=(0, 1))
    for label, text in items:
        grid.add_row(Text(label, "bold"), Text(printable(text)))
    console.print(grid)


def _print_table(console: Console, table: Table) -> None:
    header, *rows = table.texts()
    shown = RichTable(
        box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 0, 0, 1)
    )
    for index, (title, numeric) in enumerate(zip(header, table.numeric, strict=True)):
        # Titles wrap to fit their column, so that no figure ever has to.
        words = [*title.split(), *(row[index] for row in rows)]
        shown.add_column(
            Text(title),
            justify="right" if numeric else "left",
            width=max(_NARROWEST, *map(len, words)),
            overflow="fold",
        )
    for row in rows:
        shown.add_row(*map(Text, row))
    console.print()
    console.print(shown)
    _print_lines(console, [table.caption])
