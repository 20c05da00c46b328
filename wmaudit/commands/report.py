"""Turns runs into one HTML page of scores, curves and audits, beside published ones.

wmaudit report --runs='runs/*'
"""

from pathlib import Path

from absl import flags

from wmaudit.runs.folder import RUNS

_RUNS = flags.DEFINE_multi_string(
    "runs", str(RUNS), "Run folders, as a glob in quotes or the folder that holds them."
)
_OUT = flags.DEFINE_string("out", str(RUNS / "report"), "Where to write the report.")
_BASELINE = flags.DEFINE_string(
    "baseline",
    None,
    "One of the run folders. Every variant is compared with its variant, rather than "
    "with the plainer one that is most like it.",
)


def main() -> None:
    # Imported here so that --help is quick.
    from rich.console import Console

    from wmaudit.core.text import printable
    from wmaudit.report import terminal
    from wmaudit.report.runs import page, records

    out = Path(_OUT.value).expanduser()
    baseline = Path(_BASELINE.value).expanduser() if _BASELINE.value else None
    tables = page.write_report(records.find_runs(_RUNS.value), out, baseline)
    console = Console()
    for name in ("benchmark", "partial"):
        if name in tables and tables[name].rows:
            terminal.print_table(console, tables[name].without("Median", "IQM"))
    if "benchmark" not in tables:
        lines = [
            f"{run}: {verdict}" for _, run, _, verdict, *_ in tables["audits"].rows
        ]
        terminal.print_lines(console, lines)
    for run, why in tables["left_out"].rows:
        terminal.print_lines(console, [f"The scores leave out {run}. {why}"])
    print(f"\nReport: {printable(str(out.absolute() / 'report.html'))}")
