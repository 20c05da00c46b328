"""An audit as one HTML page."""

from pathlib import Path

from wmaudit.audit.result import CONTEXT, HORIZON, LEVEL, AuditResult
from wmaudit.report import audit_figures, audit_tables
from wmaudit.report.page import write_page
from wmaudit.report.tables import p_value


def write_report(result: AuditResult, folder: Path) -> Path:
    """Writes `report.html`, and its figures as PNG and PDF. Returns the page's path."""
    return write_page(
        "audit.html",
        folder,
        audit_figures.draw(result),
        result=result,
        tables=audit_tables,
        p_value=p_value,
        context=CONTEXT,
        horizon=HORIZON,
        level=LEVEL,
    )
