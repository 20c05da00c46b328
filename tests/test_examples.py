import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


def python(folder, *arguments):
    done = subprocess.run(
        [sys.executable, *map(str, arguments)],
        cwd=folder,
        env=os.environ | {"PYTHONPATH": str(ROOT)},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def audit(folder, example):
    """The commands of docs/your-model.md."""
    python(folder, ROOT / "examples" / "make_episodes.py")
    printed = python(
        folder,
        *("-m", "experiments.mia", f"--model={ROOT / 'examples' / example}:make"),
        *("--members=runs/example/members", "--non_members=runs/example/non_members"),
        "--out=audit",
    )
    page = (folder / "audit" / "report.html").read_text(encoding="utf-8")
    assert "Verdict: leak" in printed and "Leak found" in page
    return json.loads((folder / "audit" / "audit.json").read_text()), printed


def test_the_numpy_example_is_caught_replaying(tmp_path):
    result, printed = audit(tmp_path, "numpy_model.py")

    assert result["attacks"]["reconstruction"]["auc"] == 1
    assert result["attacks"]["loss"]["auc"] is None
    assert "Loss did not run" in printed


def test_the_torch_example_is_caught_by_its_loss(tmp_path):
    pytest.importorskip("torch")

    result, _ = audit(tmp_path, "torch_model.py")

    assert result["attacks"]["loss"]["auc"] > 0.9
