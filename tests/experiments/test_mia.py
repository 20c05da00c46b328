import csv
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from tests.audit import toys
from tests.audit.stored import stored_run
from tests.report.made_up_runs import write_run
from wmaudit.api import audit_model
from wmaudit.audit.records import as_json
from wmaudit.audit.validation.planted import PlantedModel

ROOT = Path(__file__).parents[2]
FACTORIES = """
from wmaudit.audit.validation.planted import PlantedModel

def blank():
    return PlantedModel(5)

def broken():
    model = blank()
    model.decode = lambda states: states * float("nan")
    return model
"""
EPISODES = ["--members=in", "--non_members=out", "--out=audit"]


def mia(folder, *flags, python=()):
    return subprocess.run(
        [sys.executable, *python, "-m", "experiments.mia", *flags],
        cwd=folder,
        env={k: v for k, v in os.environ.items() if "PREALLOCATE" not in k}
        | {"PYTHONPATH": str(ROOT)},
        capture_output=True,
        text=True,
        check=False,
    )


def test_the_newest_run_is_audited_with_references(tmp_path):
    stored_run(tmp_path / "runs" / "other", [0, 0, 0], seed=1)
    stored_run(tmp_path / "runs" / "brief", [0], seed=2)
    run = stored_run(tmp_path / "runs" / "newest", [0, 1, 0, 1], seed=0)

    done = mia(tmp_path, "--references=runs/*")

    assert done.returncode == 0, done.stderr
    assert "runs/newest" in done.stdout.splitlines()[0]
    report = Path(done.stdout.splitlines()[-1].removeprefix("Report: "))
    assert report.samefile(run.path / "audit" / "report.html")
    stored = json.loads((report.parent / "audit.json").read_text())
    assert stored["verdict"] == "too_little_data"
    assert stored["attacks_run"] == ["reconstruction", "loss", "divergence", "latent"]
    assert list(stored["breakdown"]) == ["decoder", "dynamics", "rollout"]
    assert stored["calibrations"]["reference"]["references"] == ["reference 1 (seed 1)"]
    with (report.parent / "scores.csv").open() as file:
        rows = [
            (int(row["start"]), row["member"], bool(row["divergence_h45"]))
            for row in csv.DictReader(file)
        ]
    assert rows == [
        (128 * block + start, member, start == 39)
        for block, member in enumerate("1010")
        for start in (0, 39, 78)
    ]
    assert "Not used as a reference: runs/brief has trained for 128" in done.stdout
    assert stored["notes"] == ["Not used as a reference: 1, listed in evidence.html."]
    assert stored["coverage"] == 1 and stored["groups"] is None

    lesser = mia(tmp_path, "--attack=loss", "--batch_size=3")
    refused = mia(tmp_path, "--attack=loss", "--out=runs/newest/audit")

    assert lesser.stdout.endswith("newest/audit-loss/report.html\n"), lesser.stderr
    assert refused.returncode == 1 and "holds a fuller result" in refused.stderr
    assert json.loads((report.parent / "audit.json").read_text()) == stored


def test_the_command_and_the_python_call_agree_and_a_failure_keeps_the_audit(tmp_path):
    (tmp_path / "mine.py").write_text(FACTORIES)
    inside = toys.save_episodes(tmp_path / "in", 10, seed=0)
    outside = toys.save_episodes(tmp_path / "out", 10, seed=1, brightness=60)

    flags = "--attack=latent, loss", "--seed=3", "--fail_on=leak,confounded"

    done = mia(tmp_path, "--model=mine:blank", *flags, *EPISODES)
    failed = mia(tmp_path, "--model=mine:broken", *EPISODES)
    result = audit_model(
        PlantedModel(5),
        inside,
        outside,
        attacks=["loss", "latent"],
        seed=3,
        name="mine:blank",
    )

    assert (done.returncode, done.stderr) == (
        3,
        "Failed, since --fail_on lists confounded.\n",
    )
    assert failed.returncode == 1 and "`decode` returned NaN" in failed.stderr
    stored = json.loads((tmp_path / "audit" / "audit.json").read_text())
    assert stored == json.loads(json.dumps(as_json(result)))
    assert stored["verdict"] == "confounded"


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ([], "no trained run"),
        (["--attack=los"], "reconstruction|loss"),
        (["--fail_on=leaks"], "leak|no_leak_found"),
        (["--fail_on="], "leak|no_leak_found"),
        (["--candidates=in", *EPISODES], "Leave out --members"),
        (["--seed=-1"], "non-negative"),
        (["--run=nowhere"], "not a run folder"),
        (["--model=a:b", "--members=in"], "--non_members=PATH and --out=PATH"),
        (["--model=a:b", "--run=x", *EPISODES], "Give one of them"),
        (["--model=a:b", "--protocol=paper", *EPISODES], "a run's own data"),
    ],
)
def test_a_mistake_is_named_in_two_lines(tmp_path, flags, cause):
    done = mia(tmp_path, *flags)

    assert done.returncode == 1
    assert cause in done.stderr
    assert len(done.stderr.splitlines()) <= 2


def test_help_imports_nothing_heavy(tmp_path):
    done = mia(tmp_path, "--help", python=["-X", "importtime"])

    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "--non_members" in done.stdout
    assert "absl" in imported
    assert not imported & {"jax", "scipy", "sklearn", "matplotlib"}


def test_no_reference_is_dropped_in_silence(tmp_path):
    write_run(tmp_path, "pong", None, folder="target")
    write_run(tmp_path, "krull", None, folder="copy [1]")

    mistyped = mia(tmp_path, "--run=target", "--references=*", "--references=tpyo")
    bracketed = mia(tmp_path, "--run=target", "--references=copy [1]")

    assert "No run folder matches 'tpyo'" in mistyped.stderr
    assert "copy [1] is a run of krull" in bracketed.stderr


def test_episodes_are_resized_for_a_run(tmp_path):
    stored_run(tmp_path / "run", [0], seed=0)
    rng = np.random.default_rng(0)
    for side in ("in", "out"):
        (tmp_path / side).mkdir()
        frames = rng.integers(256, size=(50, 105, 80, 3), dtype=np.uint8)
        np.savez(tmp_path / side / "0.npz", frames=frames, actions=np.ones(49, int))

    done = mia(tmp_path, "--run=run", "--attack=loss", "--fail_on=leak", *EPISODES)

    assert done.returncode == 0, done.stderr
    assert f"from 105x80 to {toys.SIDE}x{toys.SIDE}" in done.stdout


def test_an_audit_against_a_shadow_run_has_a_folder_of_its_own(tmp_path):
    run = write_run(tmp_path, "pong", None, folder="run")
    write_run(tmp_path, "pong", None, folder="other", seed=1)
    (run / "audit-shadow").mkdir()
    (run / "audit-shadow" / "scores.csv").touch()  # Stops it before any scoring.

    done = mia(tmp_path, "--run=run", "--non_members=other")

    assert done.stderr.startswith("run/audit-shadow/scores.csv would be lost")


def test_what_may_be_passed_on_holds_no_frame_and_no_name(tmp_path):
    inside = toys.save_episodes(tmp_path / "in" / "secret_site", 10, seed=0).parent
    outside = toys.save_episodes(tmp_path / "out", 10, seed=1)
    first = dict(np.load(inside / "secret_site" / "00.npz"))
    np.savez(inside / "secret_copy.npz", **first)
    np.savez(outside / "secret_short.npz", **{k: v[:9] for k, v in first.items()})
    model, sizes = PlantedModel(5), set()
    model.notes = ["Trained for a day.", "It saw a_secret_copy twice."]
    encode = model.encode
    model.encode = lambda frames, *rest: sizes.add(len(frames)) or encode(frames, *rest)

    attacks = ["reconstruction"]
    result = audit_model(
        model, inside, outside, tmp_path / "a", attacks=attacks, batch_size=2
    )

    report, record, evidence = (
        (tmp_path / "a" / name).read_text()
        for name in ("report.html", "audit.json", "evidence.html")
    )
    assert "secret" not in report + record and ".npz" not in report + record
    assert "Trained for a day." in report and "Trained for a day." in record
    assert {p.stem for p in (tmp_path / "a/figures").iterdir()} == {"roc", "histograms"}
    assert (report.count("<img"), evidence.count("<img")) == (2, 2)
    for text in (evidence, " ".join(result.notes)):
        assert "secret_short.npz" in text and "a_secret_copy twice" in text
    assert sizes == {2}


def test_jax_leaves_the_gpu_to_a_users_model(tmp_path):
    (tmp_path / "mine.py").write_text(
        "import os\nraise SystemExit(os.environ['XLA_PYTHON_CLIENT_PREALLOCATE'])"
    )

    done = mia(tmp_path, "--model=mine:make", *EPISODES)

    assert done.stderr == "false\n"
