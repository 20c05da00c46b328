"""Which files an audit has, and where in a run they go."""

from wmaudit.results import Layout, with_suffixes

_FIGURES = ("roc", "histograms", "filmstrips", "most_exposed", "matches")
AUDIT = Layout(
    "an audit",
    [
        "scores.csv",
        "report.html",
        "audit.json",
        *with_suffixes("figures", _FIGURES, "png", "pdf"),
    ],
    markers={
        "audit.json": b'"non_member_units"',
        "report.html": b"<code>audit.json</code> has these numbers",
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
