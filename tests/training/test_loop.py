import json
import shutil
import struct

import numpy as np
import pytest
from tensorboardX.proto.event_pb2 import Event

from tests.catch import Catch
from tests.tiny import assert_same_run, stop_at, tiny, weights
from wmaudit.core.errors import UserError
from wmaudit.runs import checkpoints, play
from wmaudit.runs.folder import open_run
from wmaudit.training.evaluate import evaluate
from wmaudit.training.train import train


def go(path, watch=lambda status: False, **settings):
    return train({path: tiny(**settings)}, watch, Catch)[0]


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    return go(tmp_path_factory.mktemp("whole")).path


@pytest.fixture(scope="module")
def stopped(tmp_path_factory):
    return go(tmp_path_factory.mktemp("stopped"), stop_at(650)).path


@pytest.fixture
def halfway(stopped, tmp_path):
    return shutil.copytree(stopped, tmp_path / "moved")


def test_a_stopped_run_resumes_bit_for_bit_in_another_place(whole, halfway):
    assert open_run(halfway).progress().step == 650
    assert_same_run(go(halfway).path, whole)


def test_an_extended_run_is_the_longer_run(whole, tmp_path):
    go(tmp_path, steps=77)
    assert_same_run(go(tmp_path).path, whole)


def test_a_crash_inside_a_save_loses_and_doubles_nothing(whole, halfway, monkeypatch):
    def crash(*arguments):
        raise SystemError

    with monkeypatch.context() as patch, pytest.raises(SystemError):
        patch.setattr(checkpoints, "write_progress", crash)
        go(halfway, stop_at(690))
    assert open_run(halfway).progress().step == 650
    assert_same_run(go(halfway).path, whole)

    lines = map(json.loads, (halfway / "metrics.jsonl").read_text().splitlines())
    expected = [(line.pop("step"), list(line)) for line in lines]
    (events,) = (halfway / "tensorboard").iterdir()
    data, mirrored = events.read_bytes(), []
    while data:
        (length,) = struct.unpack("<Q", data[:8])
        event = Event.FromString(data[12 : 12 + length])
        mirrored.append((event.step, [value.tag for value in event.summary.value]))
        data = data[16 + length :]
    assert mirrored == expected


@pytest.mark.parametrize("withheld", [True, False])
def test_noise_in_withheld_blocks_changes_no_weight(whole, halfway, withheld):
    steps, ledger = play.load_play(open_run(halfway))
    assert {True, False} == set(ledger.withheld)
    rows = np.flatnonzero(np.repeat(ledger.withheld, 128) == withheld)
    rng = np.random.default_rng(0)
    for column, high in zip(steps.columns.values(), (256, 3, 100, 2, 2), strict=True):
        column[rows] = rng.integers(high, size=column[rows].shape)
    play.save_play(halfway, 0, steps)
    go(halfway)
    same = map(np.array_equal, weights(halfway), weights(whole))
    assert all(same) == withheld  # Noise in the members is the control.


@pytest.mark.parametrize("name", ["replay/steps-000000000.npz", "replay/ledger.json"])
def test_a_damaged_file_is_named(halfway, name):
    file = halfway / name
    file.write_bytes(file.read_bytes()[:-30])
    with pytest.raises(UserError, match=f"{file} is missing or damaged"):
        go(halfway)
    assert open_run(halfway).progress().step == 650


def test_a_diverged_run_keeps_its_last_checkpoint(halfway):
    steps, _ = play.load_play(open_run(halfway))
    play.save_play(halfway, 0, steps._replace(reward=steps.reward * np.nan))
    with pytest.raises(UserError, match="diverged"):
        go(halfway)
    assert open_run(halfway).progress().step == 650


@pytest.mark.slow
def test_seeds_train_together_as_they_do_alone(whole, halfway, tmp_path):
    """Seed 0 is ahead, so seed 1 catches up alone, and then both go on together."""
    other, alone = tmp_path / "other", tmp_path / "alone"
    runs = train({halfway: tiny(), other: tiny(seed=1)}, games=Catch)
    assert [run.progress().step for run in runs] == [700, 700]
    go(alone, seed=1)
    for together, single in [(halfway, whole), (other, alone)]:
        for ours, theirs in zip(weights(together), weights(single), strict=True):
            np.testing.assert_allclose(ours, theirs, atol=2e-4)
    assert not np.allclose(weights(other)[-1], weights(whole)[-1], atol=2e-4)


def test_evaluation_does_not_depend_on_the_number_of_processes(whole, monkeypatch):
    returns = []
    for processes in (1, 3):
        monkeypatch.setattr("loky.cpu_count", lambda processes=processes: processes)
        returns.append(evaluate(open_run(whole), 12, games=Catch))
    assert returns[0] == returns[1]
    assert len(returns[0]) == 12
    assert len(set(returns[0])) > 1
