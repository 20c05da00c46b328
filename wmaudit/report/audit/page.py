"""An audit as two HTML pages: the answer, and the frames and names behind it."""

from pathlib import Path

from wmaudit.audit.notes import Listing
from wmaudit.audit.result import AuditResult
from wmaudit.report.audit import figures, filmstrips, findings, tables
from wmaudit.report.page import write_page
from wmaudit.report.tables import p_value
from wmaudit.stats.estimates import LEVEL


def write_pages(result: AuditResult, folder: Path) -> None:
    """Writes each page's figures too, as PNG and PDF, in a folder of its own."""
    write_page(
        "audit.html",
        folder / "report.html",
        folder / "figures",
        figures.draw(result),
        result=result,
        tables=tables,
        findings=findings,
        p_value=p_value,
        level=LEVEL,
    )
    write_page(
        "evidence.html",
        folder / "evidence.html",
        folder / "evidence",
        filmstrips.draw(result),
        result=result,
        tables=tables,
        findings=findings,
        listings=[each for each in result.remarks if isinstance(each, Listing)],
    )
