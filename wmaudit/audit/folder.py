"""Which files an audit has, and where in a run they go."""

import re
from collections.abc import Collection, Iterator, Mapping
from typing import Any, NamedTuple

from wmaudit.audit.attacks.builtin import ATTACKS
from wmaudit.audit.notes import without_paths
from wmaudit.audit.span import Span
from wmaudit.core.ownership import Layout, with_suffixes
from wmaudit.core.results import Extent
from wmaudit.runs.folder import Run, refuse_if_overtaken

_FILMSTRIPS = ("extracted", "scenes", "filmstrips", "most_exposed", "matches")
AUDIT = Layout(
    "mia",
    [
        # These may be passed on.
        *("report.html", "audit.json"),
        *with_suffixes("figures", ("roc", "histograms"), "png", "pdf"),
        # These show frames, or name files.
        *("evidence.html", "scores.csv", "exposure.csv"),
        *with_suffixes("evidence", _FILMSTRIPS, "png", "pdf"),
    ],
    signatures={
        "audit.json": b'"non_member_units"',
        "scores.csv": b"source,start,unit,member,canary,age,",
        "exposure.csv": b"source,score,p_value,exposed,recited,",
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


class Scope(NamedTuple):
    """What an audit covers. The last two are None until the data has been read."""

    subject: str
    attacks: Collection[str]
    references: bool
    span: Span
    cameras: Collection[str] | None = None
    episodes: int | None = None


def lesser_names(
    folder: str, attacks: Collection[str], references: bool, flags: Mapping[str, object]
) -> list[str]:
    """`folder`, and then where an audit goes if that holds a fuller one.

    `flags` are any others that narrow it.
    """
    names = [folder]
    narrowed = [] if set(attacks) == set(ATTACKS) else list(attacks)
    narrowed += [re.sub(r"[^\w.,=]+", "_", f"{k}={v}") for k, v in flags.items() if v]
    if narrowed:
        names.append("-".join([folder, *narrowed]))
    if not references:
        names.append(f"{names[-1]}-noreferences")
    return names


def extent(scope: Scope, run: Run | None = None) -> Extent:
    def lacks(stored: dict[str, Any]) -> str:
        if run:
            refuse_if_overtaken(run, stored.get("step"), "audit")
        if without_paths(stored["subject"]) != without_paths(scope.subject):
            return ""
        return ", ".join(_beyond(stored, scope))

    return Extent("audit.json", lacks)


def _beyond(stored: dict[str, Any], scope: Scope) -> Iterator[str]:
    yield from (
        f"the {a} attack" for a in stored["attacks_run"] if a not in scope.attacks
    )
    if "reference" in stored["calibrations"] and not scope.references:
        yield "references"
    span = Span(**{name: stored[name] for name in Span._fields if name in stored})
    ours = scope.span
    if (
        span.length > ours.length
        or span.horizon > ours.horizon
        or span.stride < ours.stride
    ):
        yield "a context of {}, a horizon of {} and a stride of {}".format(*span)
    if scope.cameras is not None:
        yield from (
            f"`{c}`" for c in stored.get("cameras", ()) if c not in scope.cameras
        )
    if scope.episodes:
        # An older audit counted only its units, each of one episode or more.
        units = stored["member_units"] + stored["non_member_units"]
        if (episodes := stored.get("episodes") or units) > scope.episodes:
            yield f"{episodes:,} episodes"
