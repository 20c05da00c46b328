import os
import subprocess
import sys
from pathlib import Path

from tests.report.made_up_runs import write_run


def report(folder, *flags):
    """Runs the command, and also gives the packages that it imported."""
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "experiments.report", *flags],
        cwd=folder,
        env=os.environ | {"PYTHONPATH": str(Path(__file__).parents[2])},
        capture_output=True,
        text=True,
    )
    lines = done.stderr.splitlines()
    errors = [line for line in lines if not line.startswith("import time:")]
    return done, errors, {line.rpartition("|")[2].strip() for line in lines}


def test_it_reports_the_runs_folder_without_jax(tmp_path):
    write_run(tmp_path / "runs", "boxing", 6, preset="smoke", lp=False)
    write_run(tmp_path / "runs", "pong", None, preset="smoke", lp=False, played=9)

    done, errors, imported = report(tmp_path)

    assert (done.returncode, errors) == (0, [])
    assert "dreamer preset=smoke 768 1 of 26 1 50.0" in " ".join(done.stdout.split())
    assert "The scores leave out runs/dreamer-pong" in done.stdout
    page = Path(done.stdout.splitlines()[-1].removeprefix("Report: "))
    assert page.samefile(tmp_path / "runs" / "report" / "report.html")
    assert {path.suffix for path in page.parent.glob("*/*")} == {
        *(".csv", ".md", ".tex", ".png", ".pdf")
    }
    assert "scipy" in imported and "jax" not in imported


def test_help_imports_nothing_heavy(tmp_path):
    done, _, imported = report(tmp_path, "--help")

    assert "--baseline" in done.stdout
    assert not imported & {"jax", "matplotlib", "scipy"}


def test_a_pattern_with_no_runs_is_a_one_line_error(tmp_path):
    done, errors, _ = report(tmp_path, "--runs=absent/*")

    assert done.returncode == 1
    assert len(errors) == 1 and "No run folder matches 'absent/*'" in errors[0]
