"""Exports of the stored format 1 runs. Never write `exports/` again: migrate it."""

import dataclasses
import errno
import json
import re
import shutil
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from tests import commands, robot
from tests.catch import Catch
from tests.convert import logdir as theirs
from wmaudit import api
from wmaudit.api import UserError, open_run
from wmaudit.convert.pipeline import convert
from wmaudit.core import files
from wmaudit.dreams.pipeline import measure_dreams
from wmaudit.dreams.result import DreamOptions
from wmaudit.report.runs.page import write_report
from wmaudit.report.runs.records import find_runs, read_records
from wmaudit.runs.claims import claim_run
from wmaudit.runs.evaluation import save_evaluation
from wmaudit.runs.export import load_weights, write_export
from wmaudit.runs.folder import newest_run
from wmaudit.runs.recordings import load_recordings
from wmaudit.training.evaluate import evaluate
from wmaudit.training.stored import load_agent, load_dynamics, load_threshold

HERE = Path(__file__).parent
RUNS, EXPORTS = HERE / "format1", HERE / "exports" / "format4"


@pytest.fixture
def recorded(tmp_path):
    shutil.unpack_archive(HERE / "format1_recordings.tar.xz", tmp_path / "run")
    return open_run(tmp_path / "run")


@pytest.fixture
def exported(tmp_path):
    return open_run(shutil.copytree(EXPORTS / "dreamer", tmp_path / "runs" / "export"))


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def edit(file, **changes):
    file.write_text(json.dumps(json.loads(file.read_text()) | changes))


def assert_same(tree, other):
    jax.tree.map(
        lambda x, y: np.testing.assert_array_equal(x, y, strict=True), tree, other
    )


def with_seed_0(run):
    return dataclasses.replace(run, config=run.config.updated({"seed": 0}))


@pytest.mark.parametrize("agent", ["dreamer", "storm", "iris"])
def test_an_export_has_its_runs_weights(agent, tmp_path):
    run = open_run(RUNS / agent)

    export = api.export(run, tmp_path / "new" / "export")

    assert_same(load_agent(export)[1], load_agent(run)[1])
    assert (export.step, export.specs) == (520, run.specs)
    assert re.search(
        r"on pong, export \w{8}, after 520 steps", api.Run.describe(export)
    )
    assert [path.name for path in export.path.parent.iterdir()] == ["export"]


def test_a_stored_export_plays_as_its_run_does(exported):
    run = open_run(RUNS / "dreamer")
    frames = api.load_play(run)[0].frame[:20]

    returns = evaluate(exported, 1, games=Catch)

    assert returns == evaluate(with_seed_0(run), 1, games=Catch)
    ours, its = api.Policy(exported), api.Policy(run)
    assert list(map(ours.act, frames)) == list(map(its.act, frames))
    for _ in range(2):
        assert (
            save_evaluation(exported, returns)[1] == exported.path / "evaluation.json"
        )
    assert load_threshold(exported) == pytest.approx(load_threshold(run))


def test_a_stored_export_of_recordings_has_the_model_and_the_action_range(recorded):
    export = open_run(EXPORTS / "recordings")

    assert_same(load_dynamics(export)[1], load_dynamics(recorded)[1])
    np.testing.assert_allclose(
        export.specs.action.bounds, [robot.LOW, robot.HIGH], atol=1
    )
    with pytest.raises(UserError, match="no game to play"):
        measure_dreams(export, DreamOptions())


def test_no_byte_of_an_export_names_or_shows_the_recordings(recorded, tmp_path):
    episodes = load_recordings(recorded).episodes()
    edit(
        recorded.path / "config.json",
        data="/home/alice/ward7",
        game="recordings:ward7",
        seed=1987654321,
    )
    run = open_run(recorded.path)
    run = dataclasses.replace(run, config=run.config.updated({"group_by": "patient"}))

    export = api.export(run, tmp_path / "export")

    written = contents(export.path)
    assert sorted(written) == ["export.json", "weights.npz"]
    words = "alice", "ward7", "patient", "1987654321", "seed", "holdout", "loss/"
    secrets = [text.encode() for text in (*words, str(tmp_path), *episodes)]
    secrets += [episode.frames[0, 0].tobytes() for episode in episodes.values()]
    assert not [s for s in secrets for data in written.values() if s in data]
    with np.load(export.path / "weights.npz") as arrays:
        assert {name.split(".")[0] for name in arrays} == {
            "world_model",
            "linear_prior",
        }
        assert {array.dtype.name for array in arrays.values()} == {"float32"}


def test_an_export_depends_on_nothing_that_rebuilds_the_ledger(exported, tmp_path):
    other = shutil.copytree(RUNS / "dreamer", tmp_path / "other")
    edit(other / "config.json", seed=77, holdout=0.25, canaries=1, commit="abc")
    sources = RUNS / "dreamer", other, exported

    first, *rest = (
        contents(api.export(run, tmp_path / str(n)).path)
        for n, run in enumerate(sources)
    )

    assert rest[0] == first and rest[1]["weights.npz"] == first["weights.npz"]
    own = json.loads(first["export.json"])["export"]
    assert sorted(own) == ["idle", "played", "sha256", "step", "threshold"]


def test_out_is_new_or_empty(exported, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    (tmp_path / "empty").mkdir(mode=0o700)
    before = contents(exported.path)

    for out in (exported.path, tmp_path, tmp_path / "notes.txt"):
        with pytest.raises(
            UserError, match=r"already exists.* Give --out a new folder"
        ):
            api.export(RUNS / "storm", out)
    into_empty = api.export(exported, tmp_path / "empty")

    assert contents(exported.path) == before
    assert (tmp_path / "notes.txt").read_text() == "mine"
    assert into_empty.path.stat().st_mode & 0o777 == 0o700


def test_a_full_disk_leaves_nothing(exported, tmp_path, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(files, "write_json", full)

    with pytest.raises(UserError, match=r"Cannot write .*out: No space"):
        api.export(exported, tmp_path / "out")
    assert [path.name for path in tmp_path.iterdir()] == ["runs"]


def test_an_export_of_a_private_run_is_private_and_keeps_bfloat16(exported, tmp_path):
    exported.path.chmod(0o700)
    params = {"world_model": np.array([1.5, -2], jnp.bfloat16)}

    write_export(tmp_path / "out", exported, params, exported.progress(), None)

    assert (tmp_path / "out").stat().st_mode & 0o077 == 0
    assert_same(load_weights(open_run(tmp_path / "out"), params), params)


def test_damage_is_named(exported):
    shutil.copy(EXPORTS / "recordings" / "weights.npz", exported.path)
    with pytest.raises(UserError, match=r"weights\.npz is missing or damaged"):
        api.load_model(exported)
    edit(exported.path / "export.json", export={})
    with pytest.raises(UserError, match=r"export\.json is missing or damaged"):
        open_run(exported.path)
    edit(exported.path / "export.json", format_version=99)
    with pytest.raises(UserError, match="Upgrade wmaudit"):
        open_run(exported.path)


def test_what_needs_a_run_refuses_an_export_or_passes_it_over(exported):
    root, before = exported.path.parent, contents(exported.path)
    run = open_run(shutil.copytree(RUNS / "dreamer", root / "run"))
    needing_data = (
        lambda: api.load_play(exported),
        lambda: api.audit_run(exported),
        lambda: api.audit_run(EXPORTS / "recordings"),
        lambda: api.audit_run(run, shadow=exported),
    )

    for call in needing_data:
        with pytest.raises(UserError, match=r"is an export.*\n.*--members"):
            call()
    with pytest.raises(UserError, match="is an export, which cannot train on"):
        claim_run(exported.path, run.config, run.specs).__enter__()
    with pytest.raises(UserError, match="is an export, which has no seed or curves"):
        write_report([exported.path], root / "report")
    records, faults = read_records(find_runs([str(root)]))

    assert [record.path for record in records] == [run.path] == [newest_run(root)]
    assert "is an export" in faults[exported.path]
    assert contents(exported.path) == before


@pytest.mark.slow
def test_an_export_dreams_as_its_run_does(tmp_path):
    run = api.train(
        tmp_path / "run",
        game="pong",
        preset="smoke",
        steps=400,
        protocol={"frame_size": 32},
        model={"prefill": 100},
    )
    options = {"games": 1, "steps": 31, "spacing": 8, "horizon": 2}

    ours = api.dream_run(
        api.export(run, tmp_path / "out"), tmp_path / "dream", **options
    )

    its = api.dream_run(run, **options)
    assert ours.threshold == its.threshold is not None
    assert_same(ours.rollouts, its.rollouts)


@pytest.mark.slow
def test_a_converted_run_exports(tmp_path):
    run = convert(theirs.write_logdir(tmp_path / "pong"), tmp_path / "run")

    export = api.export(run, tmp_path / "export")

    assert_same(load_agent(export)[1], load_agent(run)[1])
    assert "(converted)" in export.describe()


@pytest.mark.slow
def test_the_commands_audit_an_export_as_they_do_its_run(recorded, tmp_path):
    for side, seeds in ("in", range(4)), ("out", range(50, 54)):
        (tmp_path / side).mkdir()
        for seed in seeds:
            np.savez(tmp_path / side / f"{seed}.npz", **robot.episode(seed))

    done = commands.run("experiments.export", "--run=run", "--out=export", cwd=tmp_path)

    assert done.returncode == 0, done.stderr
    for name in ("run", "export"):
        flags = (
            "--members=in",
            "--non_members=out",
            "--attack=loss",
            f"--out={name}-audit",
        )
        commands.run("experiments.mia", f"--run={name}", *flags, cwd=tmp_path)
    ours, its = (tmp_path / f"{n}-audit" / "scores.csv" for n in ("export", "run"))
    assert ours.read_text() == its.read_text()
