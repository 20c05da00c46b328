import os
import subprocess
import sys
from pathlib import Path

from tests.report.made_up_runs import write_run
from wmaudit.core.files import write_json
from wmaudit.report.runs.page import write_report
from wmaudit.runs.evaluation import save_evaluation
from wmaudit.runs.folder import Run, open_run
from wmaudit.runs.progress import Progress, write_progress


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


def test_iris_is_unfinished_until_its_idle_epochs_are_over(tmp_path):
    settings = {"agent": "iris", "steps": 1000, "model.idle_epochs": 2}
    path = write_run(tmp_path / "runs", "boxing", None, **settings)

    def train_on_and_evaluate(idle):
        progress = Progress(step=1000 + idle, played=1000, idle=idle)
        write_progress(path / "checkpoints" / f"{progress.step:09d}", progress)
        save_evaluation(open_run(path), [6.0])
        return write_report([path], tmp_path / "report")

    tables = train_on_and_evaluate(150)
    assert tables["left_out"].rows[0][1] == "It is unfinished, at step 1,150 of 1,400."
    audit = {"protocol": "matched", "verdict": "leak", "p_value": 0.01}
    audit |= {"subject": Run.describe(open_run(path)), "attacks": {}, "paper_table": []}
    write_json(path / "audit" / "audit.json", audit)
    tables = write_report([path], tmp_path / "report")
    assert tables["audits"].rows[0][1].endswith("unfinished")

    tables = train_on_and_evaluate(400)
    assert not tables["left_out"].rows
    assert "out of date" in tables["audits"].rows[0][1]
