"""The answer about disputed episodes: its sentences, its files and its terminal text."""

import dataclasses
from pathlib import Path

from rich.console import Console

from wmaudit.audit.candidates import CandidatesResult
from wmaudit.audit.inference.verdict import DOUBTS
from wmaudit.audit.records import FORMAT_VERSION, csv_text, write_csv
from wmaudit.audit.result import Doubt, Verdict
from wmaudit.core import files
from wmaudit.core.ownership import Layout
from wmaudit.core.text import counted
from wmaudit.report.audit import findings
from wmaudit.report.page import write_page
from wmaudit.report.tables import Number, Table, p_value
from wmaudit.report.terminal import print_lines, print_list, print_table
from wmaudit.stats.estimates import LEVEL

CANDIDATES = Layout("candidates", ["report.html", "audit.json", "candidates.csv"], {})
_SHOWN = 20
_HEADLINES = {
    Verdict.LEAK: "Signs of training on the candidates",
    Verdict.NO_LEAK_FOUND: "No sign of training on the set as a whole",
    Verdict.INCONCLUSIVE: "Inconclusive",
    Verdict.CONFOUNDED: "Confounded: no answer either way",
    Verdict.TOO_LITTLE_DATA: "Too little data",
}
_CAVEATS = (
    "A p-value is the chance of so low a score for data that the model never saw. It is "
    "not the chance that the model never saw this data.",
    "It holds only if the candidates and the non-members came from one source, and the "
    "candidates were not picked for their scores.",
    "A large p-value does not show that an episode was left out. Many models leave too "
    "faint a trace.",
)


def summary(result: CandidatesResult) -> str:
    if result.verdict is Verdict.INCONCLUSIVE and result.doubts == (Doubt.RECITAL,):
        return "The set as a whole does not stand out, but it cannot be cleared."
    if result.verdict is Verdict.INCONCLUSIVE:
        reasons = " ".join(DOUBTS[doubt] for doubt in result.doubts)
        return f"This model's scores say nothing about the candidates. {reasons}"
    if result.verdict is Verdict.TOO_LITTLE_DATA:
        return (
            f"It takes {round(1 / LEVEL)} non-members to judge the set. Add some, or "
            "give --group_by=none if the episodes were recorded independently."
        )
    if result.verdict is Verdict.CONFOUNDED:
        return (
            "The candidates can be told from the non-members with no model at all, by "
            f"{result.blind.sign} (p = {result.blind.p_value:.2g}), so no p-value here is "
            "evidence. Take non-members from the candidates' own source. If they are "
            "one group's, put them in a subfolder named as that group's is."
        )
    how = "better" if result.verdict is Verdict.LEAK else "no better"
    return (
        f"As a set, the model knows the candidates {how} than chance allows for data that "
        f"it never saw (p = {result.p_value:.2g})."
    )


def singly(result: CandidatesResult) -> str:
    found = [row.p_value for row in result.candidates if row.p_value is not None]
    low, others = sum(p <= LEVEL for p in found), result.non_members
    recited = sum(row.recited for row in result.candidates)
    recitals = f"The model recites {counted(recited, 'candidate')} almost exactly. "
    return recitals * bool(recited) + (
        f"One by one, against {counted(others, 'non-member')}: {low:,} of "
        f"{counted(len(found), 'candidate')} with p of {LEVEL} or less, where chance "
        f"alone would give about {findings.by_chance(len(found), others):,.2f}. The least "
        f"possible p is {1 / (others + 1):.2g}."
    )


def write_candidates(result: CandidatesResult, folder: Path) -> None:
    """Only candidates.csv names a file."""
    rows = csv_text(
        "source,p_value,score,recited",
        ((*r[:3], int(r.recited)) for r in result.candidates),
    )
    write_csv(folder / "candidates.csv", rows)
    record = {
        "format_version": FORMAT_VERSION,
        "verdict": result.verdict.value,
        "p_value": result.p_value,
        "summary": summary(result),
        "subject": result.shared_subject,
        "candidates": len(result.candidates),
        "non_members": result.non_members,
        "doubts": [doubt.value for doubt in result.doubts],
        "controls": {"blind": dataclasses.asdict(result.blind)},
        "best": {"parts": result.best_parts},
        "notes": _shared_notes(result),
    }
    files.write_json(folder / "audit.json", record)
    write_page(
        "candidates.html",
        folder / "report.html",
        folder,
        {},
        result=result,
        headline=_HEADLINES[result.verdict],
        summary=summary(result),
        singly=singly(result),
        caveats=_CAVEATS,
        notes=record["notes"],
    )


def _shared_notes(result: CandidatesResult) -> list[str]:
    return [
        r if isinstance(r, str) else r.counted("the terminal") for r in result.remarks
    ]


def print_candidates(result: CandidatesResult, console: Console) -> None:
    print_lines(console, [f"Disputed episodes, and {result.subject}"], "bold")
    print_lines(console, result.notes)
    shown = result.candidates[:_SHOWN]
    more = len(result.candidates) - len(shown)
    table = Table(
        header=["Candidate", "Score", "p"],
        rows=[[r.source, Number(r.score, ".2f"), p_value(r.p_value)] for r in shown],
        caption=f"candidates.csv has the other {more:,}." * bool(more),
    )
    print_table(console, table)
    console.print()
    print_lines(console, [f"Verdict: {result.verdict}"], "bold")
    print_lines(console, [summary(result), singly(result)])
    print_list(console, [("-", caveat) for caveat in _CAVEATS])
