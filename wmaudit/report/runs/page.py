"""Many runs as one HTML page, with each table also as CSV, Markdown and LaTeX."""

from collections.abc import Sequence
from pathlib import Path

from wmaudit.core.errors import UserError
from wmaudit.core.ownership import Layout, with_suffixes
from wmaudit.core.results import check_destination, replacing_results
from wmaudit.report.exports import write_table
from wmaudit.report.page import write_page
from wmaudit.report.runs import audits, figures, listing, scores
from wmaudit.report.runs.records import read_records
from wmaudit.report.runs.variants import group, pairs, variant_of
from wmaudit.report.tables import Table
from wmaudit.runs.claims import has_stepped
from wmaudit.runs.folder import is_export

_TABLES = (
    *("benchmark", "partial", "differences", "per_game"),
    *("audit_table_1", "audits", "left_out", "runs"),
)
# Its figures are named after the runs, and are checked as they are moved in.
_REPORT = Layout(
    "report",
    ["report.html", *with_suffixes("tables", _TABLES, "csv", "md", "tex")],
    signatures={"report.html": b"<code>tables/</code> has each table as CSV"},
)


def write_report(
    runs: Sequence[Path], folder: Path, baseline: Path | None = None
) -> dict[str, Table]:
    """Writes `report.html`, `tables/` and `figures/`, and returns the tables by name.

    `baseline` is one of `runs`. Every other variant is then compared with its variant.
    """
    check_destination(folder, _REPORT)
    runs = [run for run in runs if has_stepped(run) or is_export(run)]
    if not runs:
        raise UserError("None of these runs has taken a step yet. Train one first.")
    records, faults = read_records(runs)
    variants, repeats = group(records)
    playing = [variant for variant in variants if variant.config.plays]
    compared = pairs(playing, variant_of(variants, baseline) if baseline else None)
    tables = {
        "audits": audits.audits(variants),
        "left_out": listing.left_out(playing, faults | repeats),
        "runs": listing.runs(variants),
    }
    if (
        playing
    ):  # A run on recordings has no score, and nothing published to stand beside.
        tables |= {
            "benchmark": scores.benchmark(playing),
            "partial": scores.partial(playing),
            "differences": scores.differences(compared),
            "per_game": scores.per_game(playing),
            "audit_table_1": audits.table_one(playing),
        }
    charts = figures.charts(playing)
    drawn = {k: v for chart in charts for k, v in figures.draw(chart).items()}
    with replacing_results(folder, _REPORT) as new:
        for name, table in tables.items():
            write_table(table, new / "tables", name)
        write_page(
            "runs.html",
            new / "report.html",
            new / "figures",
            drawn,
            tables=tables,
            charts=charts,
            variants=variants,
            found=len(runs),
        )
    return tables
