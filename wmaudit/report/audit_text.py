"""An audit's summary for the terminal."""

from rich.console import Console

from wmaudit.audit.result import AuditResult, Verdict
from wmaudit.report import audit_tables
from wmaudit.report.tables import p_value
from wmaudit.report.terminal import print_lines, print_list, print_table

_STYLES = {Verdict.LEAK: "bold red", Verdict.NO_LEAK_FOUND: "bold blue"}


def print_summary(result: AuditResult, console: Console) -> None:
    """Prints the table, the controls and then, where it stays in view, the verdict."""
    print_lines(console, [f"Audit of {result.subject}"], "bold")
    print_lines(console, [audit_tables.scope(result), *result.notes])
    if result.attacks:
        print_table(console, audit_tables.attacks_table(result.attacks))
        print_lines(console, [audit_tables.reading(result)], "bold")
    print_lines(
        console,
        [
            f"{audit_tables.attack_name(attack)} did not run: {why}"
            for attack, why in result.skipped.items()
        ],
    )
    if result.paper_table:
        print_table(console, audit_tables.paper_table(result))
    console.print()
    controls = audit_tables.controls(result)
    if canaries := result.canaries:
        controls["Canaries"] = (
            f"{canaries.members} trained on against {canaries.non_members} withheld, "
            f"p = {p_value(canaries.p_value)}. This test is outside the verdict."
        )
    print_list(console, [(f"{name}:", text) for name, text in controls.items()])
    console.print()
    style = _STYLES.get(result.verdict, "bold yellow")
    print_lines(console, [f"Verdict: {result.verdict}"], style)
    print_lines(console, [result.summary])
    print_list(console, [("-", caveat) for caveat in result.caveats])
