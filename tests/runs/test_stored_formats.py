"""Runs that earlier releases wrote. Never write these folders again: migrate them."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from tests.catch import Catch
from tests.tiny import stop_at
from wmaudit.data.rewards import Result, as_arrived
from wmaudit.runs.folder import open_run
from wmaudit.runs.play import load_play
from wmaudit.training.train import train

STORED = sorted(Path(__file__).parent.glob("format*/*"))


def test_play_too_long_for_memory_is_the_same_from_disk(monkeypatch):
    run = open_run(STORED[0])
    in_memory, _ = load_play(run)
    monkeypatch.setattr("wmaudit.runs.play._MOST_IN_MEMORY", 0)

    on_disk, _ = load_play(run)

    assert isinstance(on_disk.frame.base, np.memmap) and on_disk.frame.any()
    np.testing.assert_equal(tuple(on_disk), tuple(in_memory))


@pytest.mark.parametrize("stored", STORED, ids=lambda path: path.name)
def test_a_stored_run_opens_whole_and_trains_on(stored, tmp_path):
    run = open_run(shutil.copytree(stored, tmp_path / "run"))
    before, ledger = load_play(run)
    assert run.progress().step == len(before.first) == 520
    assert ledger.withheld == (False, True, True, False)

    (finished,) = train({run.path: run.config}, games=Catch)

    after, _ = load_play(finished)
    assert len(after.first) == 700
    np.testing.assert_array_equal(after.frame[:520], before.frame)
    lines = (run.path / "metrics.jsonl").read_text()
    assert lines.startswith((stored / "metrics.jsonl").read_text())


@pytest.mark.parametrize("stored", STORED, ids=lambda path: path.name)
def test_each_stored_reward_is_read_beside_the_action_that_earned_it(stored, tmp_path):
    """In Catch a frame shows which action pays, across the old and the new steps too."""
    run = open_run(shutil.copytree(stored, tmp_path / "run"))
    for steps in (521, 523):
        config = run.config.updated({"steps": steps})
        (run,) = train({run.path: config}, games=Catch)

    rows, _ = load_play(run)
    lane = rows.frame[:, 0].max(1).argmax(-1)
    acted = ~(np.roll(rows.terminal, 1) & run.config.protocol.keep_final_frame)
    np.testing.assert_array_equal(rows.reward, acted & (rows.action == lane))
    period = 8 + run.config.protocol.keep_final_frame
    assert np.flatnonzero(rows.terminal).tolist() == list(range(7, 523, period))


def test_dreamer_learns_from_the_rewards_that_format_1_stored():
    rows, _ = load_play(STORED[0])

    learnt = as_arrived(rows, Result())

    with np.load(STORED[0] / "replay" / "steps-000000000.npz") as stored:
        assert stored["reward"].any() and stored["terminal"].any()
        for name in ("reward", "terminal"):
            np.testing.assert_array_equal(
                learnt.columns[name], stored[name], strict=True
            )


def test_an_older_release_refuses_a_run_whose_rewards_it_would_misread(tmp_path):
    run = open_run(shutil.copytree(STORED[0], tmp_path / "run"))

    train({run.path: run.config}, stop_at(521), Catch)

    assert json.loads((run.path / "config.json").read_text())["format_version"] == 4
