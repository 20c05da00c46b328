"""Which files an audit has, and where in a run they go."""

from collections.abc import Collection
from typing import Any

from wmaudit.audit.attacks.builtin import ATTACKS
from wmaudit.core.ownership import Layout, with_suffixes
from wmaudit.core.results import Extent
from wmaudit.runs.folder import Run, refuse_if_overtaken

_FILMSTRIPS = ("filmstrips", "most_exposed", "matches")
AUDIT = Layout(
    "mia",
    [
        # These may be passed on.
        *("report.html", "audit.json"),
        *with_suffixes("figures", ("roc", "histograms"), "png", "pdf"),
        # These show frames, or name files.
        *("evidence.html", "scores.csv"),
        *with_suffixes("evidence", _FILMSTRIPS, "png", "pdf"),
    ],
    signatures={
        "audit.json": b'"non_member_units"',
        "scores.csv": b"source,start,unit,member,canary,age,",
        "report.html": b"<code>audit.json</code> has these numbers",
        "evidence.html": b"<code>scores.csv</code> has a row for each window",
    },
)

# Where in a run each kind of audit goes, so that none replaces another kind.
# By the protocol, and by whether another seed's run gave the non-members.
IN_A_RUN = {
    ("matched", False): "audit",
    ("matched", True): "audit-shadow",
    ("paper", False): "audit-paper",
    ("paper", True): "audit-paper-shadow",
}


def lesser_names(folder: str, attacks: Collection[str], references: bool) -> list[str]:
    """`folder`, and then where an audit goes if that holds a fuller one."""
    names = [folder]
    if set(attacks) != set(ATTACKS):
        names.append("-".join([folder, *attacks]))
    if not references:
        names.append(f"{names[-1]}-noreferences")
    return names


def extent(
    subject: str, attacks: Collection[str], references: bool, run: Run | None = None
) -> Extent:
    def lacks(stored: dict[str, Any]) -> str:
        if run:
            refuse_if_overtaken(run, stored.get("step"), "audit")
        if stored["subject"] != subject:
            return ""
        more = [f"the {a} attack" for a in stored["attacks_run"] if a not in attacks]
        if "reference" in stored["calibrations"] and not references:
            more.append("references")
        return ", ".join(more)

    return Extent("audit.json", lacks)
