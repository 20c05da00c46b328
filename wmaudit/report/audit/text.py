"""An audit's summary for the terminal."""

from rich.console import Console

from wmaudit.audit.result import AuditResult, Verdict
from wmaudit.report.audit import findings, tables
from wmaudit.report.tables import p_value
from wmaudit.report.terminal import print_lines, print_list, print_table

_STYLES = {Verdict.LEAK: "bold red", Verdict.NO_LEAK_FOUND: "bold blue"}
_WHOSE = "Whether it reveals whose data it saw"


def print_summary(result: AuditResult, console: Console) -> None:
    """Prints the table, the controls and then, where it stays in view, the verdict."""
    print_lines(console, [f"Audit of {result.subject}"], "bold")
    print_lines(console, [tables.scope(result), *result.notes])
    if result.attacks:
        print_table(console, tables.main_table(result))
        print_lines(console, [tables.reading(result)], "bold")
    print_lines(
        console,
        [
            f"{tables.attack_name(attack)} did not run: {why}"
            for attack, why in result.skipped.items()
        ],
    )
    if result.paper_table:
        print_table(console, tables.paper_table(result))
    console.print()
    controls = tables.controls(result)
    if canaries := result.canaries:
        controls["Canaries"] = (
            f"{canaries.members} trained on against {canaries.non_members} withheld, "
            f"p = {p_value(canaries.p_value)}. This test is outside the verdict."
        )
    print_list(console, [(f"{name}:", text) for name, text in controls.items()])
    console.print()
    _print_verdict(console, "Verdict", result.verdict)
    print_lines(console, [result.summary])
    print_lines(console, [findings.severity(result)], "bold")
    beside = [
        findings.extracted(result),
        findings.scenes(result),
        findings.exposed(result),
        findings.epsilon(result),
        tables.recitals(result, named=True),
        tables.prediction(result),
    ]
    print_lines(console, beside)
    print_list(console, [("-", caveat) for caveat in result.caveats])
    console.print()
    if result.groups:
        _print_verdict(console, _WHOSE, result.groups.verdict)
        print_lines(console, [result.groups.summary])
    else:
        print_lines(console, [f"{_WHOSE}: not asked. {result.why_no_groups}"])
    console.print()
    print_lines(console, ["What to do"], "bold")
    print_list(console, [("-", step) for step in findings.what_to_do(result)])


def _print_verdict(console: Console, title: str, verdict: Verdict) -> None:
    print_lines(console, [f"{title}: {verdict}"], _STYLES.get(verdict, "bold yellow"))
