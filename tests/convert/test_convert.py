import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest
import yaml

from tests import commands, corridor
from tests.convert import logdir as theirs
from tests.tiny import tiny
from wmaudit.agents.latent.model import Latent
from wmaudit.audit.protocols import stored_runs
from wmaudit.convert.chunks import last_tenth
from wmaudit.convert.pickles import read_checkpoint
from wmaudit.convert.pipeline import convert
from wmaudit.convert.settings import read_settings
from wmaudit.core.errors import UserError
from wmaudit.envs.player import open_game
from wmaudit.report.runs.records import read_records
from wmaudit.runs.claims import claim_run
from wmaudit.runs.folder import open_run
from wmaudit.runs.play import load_play
from wmaudit.training.stored import load_dynamics


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return theirs.write_logdir(tmp_path_factory.mktemp("theirs") / "pong")


@pytest.fixture
def logdir(original, tmp_path):
    return shutil.copytree(original, tmp_path / "log")


@pytest.fixture(scope="module")
def run(original, tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    done = commands.run("experiments.convert", f"--logdir={original}", cwd=home)
    assert "pong at step 2,600" in done.stdout, done.stderr
    assert [path.name for path in (home / "runs").iterdir()] == ["converted-pong"]
    return open_run(home / "runs" / "converted-pong")


def test_a_step_of_the_model_is_that_of_their_equations(run):
    w = theirs.tensors()

    def normed(name, *inputs):
        x = np.concatenate(inputs) @ w[f"agent/wm/rssm/{name}/kernel"]
        x = (x - x.mean()) / np.sqrt(x.var() + 1e-3)
        scale, bias = (w[f"agent/wm/rssm/{name}/norm/{p}"] for p in ("scale", "bias"))
        return x * scale + bias

    def sigmoid(x):
        return 1 / (1 + np.exp(-x))

    h = np.linspace(-1, 1, theirs.H, dtype=np.float32)
    z = np.eye(theirs.CLASSES, dtype=np.float32)[[4, 0, 2]].ravel()
    x = normed("img_in", z, np.eye(theirs.ACTIONS)[3])
    reset, candidate, update = np.split(normed("gru", h, x * sigmoid(x)), 3)
    update = sigmoid(update - 1)
    expected = update * np.tanh(sigmoid(reset) * candidate) + (1 - update) * h

    model, params = load_dynamics(run)
    noise = np.zeros((1, theirs.VARIABLES, theirs.CLASSES), np.float32)
    found = model.step(params, Latent(h[None], z[None]), np.array([3]), noise)
    np.testing.assert_allclose(found.h[0], expected, atol=1e-5)
    np.testing.assert_array_equal(
        params["decoder"]["conv0"]["kernel"],
        w["agent/wm/dec/cnn/s0res/kernel"].transpose(0, 1, 3, 2),
    )


def test_the_audit_sets_the_last_tenth_against_fresh_play_and_says_so(run):
    steps, ledger = load_play(run)
    # Their rewards arrive with a frame, and ours lie a row earlier, beside the action.
    np.testing.assert_array_equal(steps.reward[:256], [*range(2600 - 255, 2600), 0])
    np.testing.assert_array_equal(steps.action[:256], np.arange(2600 - 256, 2600) % 6)
    assert ledger.withheld == (False, False, True, True)
    assert len(np.unique(steps.frame[256:], axis=0)) > 100
    sample = stored_runs.sample(run, "matched", None, 0)
    assert [window.info.member for window in sample.windows] == [True] * 6 + [False] * 6
    assert not sample.by_coin
    assert "less well matched than withheld blocks" in sample.notes[0]
    (record,), _ = read_records([run.path])
    assert (record.finished, record.config.model.learning_rate) == (True, 1e-5)


def test_another_task_is_played_in_the_environment_that_is_named(tmp_path):
    logdir = theirs.write_logdir(tmp_path / "log", 1300, actions=3, task="gym_corridor")
    run = convert(logdir, tmp_path / "run", "tests.corridor:rgb-v0")
    assert (run.config.env, run.specs.action.size) == ("tests.corridor:rgb-v0", 3)

    fresh = load_play(run)[0].select(slice(128, None))
    assert fresh.frame.shape == (128, theirs.SIDE, theirs.SIDE, 3)
    lit = fresh.frame[:, 0, :, 0].argmax(1) * corridor.LENGTH // theirs.SIDE
    walked, same_game = np.maximum(0, lit + fresh.action - 1)[:-1], ~fresh.first[1:]
    np.testing.assert_array_equal(lit[1:][same_game], walked[same_game])
    assert len(set(lit)) > 1


def test_a_converted_run_is_never_overwritten(run, original):
    with pytest.raises(UserError, match="already exists"):
        convert(original, run.path)
    with (
        pytest.raises(UserError, match="converted run"),
        claim_run(run.path, tiny(), run.specs),
    ):
        pass


def test_steps_written_after_the_checkpoint_are_not_members(tmp_path):
    theirs.write_replay(tmp_path / "replay", 3072, players=2, saved_at=(1100, 2200))
    rows = last_tenth(tmp_path / "replay", played=2 * 2200, players=2)
    tenth = np.arange(1980, 2200)
    expected = np.r_[tenth[1:], 0, tenth[1:] + 10_000, 0][-384:]
    np.testing.assert_array_equal(rows.reward, expected)
    assert np.flatnonzero(rows.first).tolist() == [0, 384 - 220]


@pytest.mark.parametrize("protocol", [3, 4, 5])
def test_arrays_are_read_as_pickle_reads_them(tmp_path, protocol):
    table = np.random.default_rng(0).normal(size=(3, 4))
    arrays = {code: table.astype(code) for code in ("f2", ">f4", "i8", "?")}
    arrays |= {"fortran": table.T, "scalar": np.float32(2), "empty": table[:0]}
    theirs.write_checkpoint(tmp_path, arrays, np.int64(7), protocol)
    step, found = read_checkpoint(tmp_path / "checkpoint.ckpt")
    assert step == 7
    np.testing.assert_equal(found, arrays)


def test_a_pickle_runs_nothing(tmp_path):
    class Touch:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    pickle.loads(pickle.dumps(Touch()))
    (tmp_path / "ran").unlink()  # So an ordinary load would have run it.
    for stowaway in (Touch(), np.array([Touch()])):
        theirs.write_checkpoint(tmp_path, {"weight": stowaway})
        with pytest.raises(UserError, match=r"checkpoint\.ckpt holds .* run code"):
            read_checkpoint(tmp_path / "checkpoint.ckpt")
    assert not (tmp_path / "ran").exists()


def test_their_other_atari_settings_are_played(logdir):
    settings = theirs.settings()
    settings["env"]["atari"] |= {"actions": "all", "resize": "pillow", "sticky": True}
    (logdir / "config.yaml").write_text(yaml.safe_dump(settings))
    config = read_settings(logdir / "config.yaml", "").config
    game = open_game(config.source, config.protocol)
    assert (game.specs.action.size, config.protocol.sticky) == (18, 0.25)
    assert len(np.unique(game.reset(np.random.default_rng(0)))) < 20  # No blending.


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"task": "crafter_reward"}, "task crafter_reward.*\nGive --env"),
        ({"task": "atari_boxing"}, "among 6 actions, and the game has 18"),
        ({"cont_head": {"act": "elu"}}, "config.yaml has cont_head.act: 'elu'"),
        ({"rssm": None}, "config.yaml has no rssm.act"),
    ],
)
def test_unknown_settings_are_named(logdir, tmp_path, change, message):
    (logdir / "config.yaml").write_text(yaml.safe_dump(theirs.settings() | change))
    with pytest.raises(UserError, match=message):
        convert(logdir, tmp_path / "run")
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("agent/wm/enc/mlp/h0/kernel", np.ones(2), "has the tensor agent/wm/enc/mlp"),
        ("agent/wm/rssm/initial", np.ones(5), r"\(5,\), where .* call for \(12,\)"),
        ("agent/wm/rssm/initial", None, "has no tensor agent/wm/rssm/initial"),
        ("agent/wm/rssm/initial", np.full(theirs.H, np.nan), "NaN"),
    ],
)
def test_unknown_tensors_are_named(logdir, tmp_path, name, value, message):
    theirs.write_checkpoint(logdir, theirs.tensors() | {name: value})
    with pytest.raises(UserError, match=message):
        convert(logdir, tmp_path / "run")


@pytest.mark.parametrize("pattern", ["checkpoint.ckpt", "replay/*-552.npz"])
def test_a_damaged_file_is_named(logdir, tmp_path, pattern):
    (file,) = logdir.glob(pattern)
    file.write_bytes(file.read_bytes()[:-40])
    with pytest.raises(UserError, match=f"{file} is missing or damaged"):
        convert(logdir, tmp_path / "run")
