"""A dream's summary for the terminal."""

from rich.console import Console

from wmaudit.dreams.result import DreamResult
from wmaudit.report.dreams import tables
from wmaudit.report.terminal import print_lines, print_list, print_table


def print_summary(result: DreamResult, console: Console) -> None:
    print_lines(console, [f"Dreams of {result.subject}"], "bold")
    print_lines(console, [tables.scope(result)])
    table = tables.ground_truth(result)
    if table.rows:
        print_table(console, table.without(table.header[3]))  # Too wide with the gain.
    console.print()
    print_list(console, [("-", line) for line in tables.findings(result)])
