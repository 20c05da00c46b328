"""Runs that earlier releases wrote. Never write these folders again: migrate them."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from tests.catch import Catch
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
