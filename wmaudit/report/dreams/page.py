"""A dream's folder: one HTML page, and beside it all that the page shows."""

import base64
from pathlib import Path

from wmaudit.core.files import replacing
from wmaudit.core.ownership import Layout, with_suffixes
from wmaudit.core.results import replacing_results
from wmaudit.dreams.records import extent, write_records
from wmaudit.dreams.result import CONTEXT, WINDOW, DreamResult
from wmaudit.report.dreams import figures, tables
from wmaudit.report.dreams.video import video
from wmaudit.report.exports import write_table
from wmaudit.report.page import write_page
from wmaudit.runs.folder import Run

DREAM = Layout(
    "dream",
    [
        *("dream.gif", "steps.csv", "report.html", "dream.json"),
        *with_suffixes("figures", ("filmstrips", "depths"), "png", "pdf"),
        *with_suffixes("tables", ("ground_truth", "by_depth"), "csv", "md", "tex"),
    ],
    signatures={
        "steps.csv": b"game,start,depth,error/",
        "dream.json": b'"rollouts"',
        "report.html": b"<code>dream.json</code> every figure",
    },
)


def write_dream(result: DreamResult, out: Path, run: Run | None = None) -> None:
    """Replaces an earlier dream in `out` whole, or not at all.

    A model can dream its training data, so no file is more readable than the `run`'s.
    """
    named = {
        "ground_truth": tables.ground_truth(result),
        "by_depth": tables.by_depth(result),
    }
    gif = video(result)
    covered = extent(result.subject, result.options, result.labels, run)
    sources = list(run.path.glob("replay")) or [run.path] if run else []
    with replacing_results(out, DREAM, sources, covered) as folder:
        write_records(result, folder)
        for name, table in named.items():
            write_table(table, folder / "tables", name)
        with replacing(folder / "dream.gif") as file:
            file.write(gif)
        write_page(
            "dream.html",
            folder / "report.html",
            folder / "figures",
            figures.draw(result),
            result=result,
            scope=tables.scope(result),
            findings=tables.findings(result),
            tables=named,
            video=base64.b64encode(gif).decode(),
            context=CONTEXT,
            window=WINDOW,
        )
