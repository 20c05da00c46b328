"""Runs that end before there is anything to learn from."""

import numpy as np

from tests.catch import Catch
from tests.small_agents import small
from tests.tiny import stop_at, tiny
from wmaudit.runs.metrics import played, read_metrics
from wmaudit.runs.play import load_play
from wmaudit.training.build import build_agent
from wmaudit.training.schedule import phases_not_begun, scheduled_phases
from wmaudit.training.train import train


def go(path, config):
    seen = []
    (run,) = train({path: config}, lambda status: bool(seen.append(status)), Catch)
    return run, seen[-1]


def test_a_run_knows_whether_it_has_made_an_update(tmp_path):
    (run,) = train({tmp_path: tiny(steps=50)}, games=Catch)
    (first,) = phases_not_begun(run).values()

    for steps in (first - 1, first):
        run, last = go(tmp_path, tiny(steps=steps))
        assert bool(last.updates) == (not phases_not_begun(run)) == (steps == first)


def test_idle_steps_do_not_count_towards_the_first_member_block(tmp_path):
    settings = {"model.epoch_steps": 64, "model.idle_epochs": 2}
    run, last = go(tmp_path, small("iris", steps=100, **settings))
    assert (last.step, last.updates) == (228, 0)
    assert list(phases_not_begun(run)) == ["tokenizer", "transformer", "actor_critic"]

    longer = small("iris", steps=200, **settings)
    (run,) = train({tmp_path: longer}, stop_at(229), Catch)
    agent = build_agent(longer, run.specs)
    assert {phase.start for phase in scheduled_phases(agent, run)} == {228 + 28}


def test_an_extended_runs_curve_is_by_the_steps_played(tmp_path):
    settings = {"model.epoch_steps": 64, "model.idle_epochs": 2}
    go(tmp_path, small("iris", steps=40, **settings))
    run, _ = go(tmp_path, small("iris", steps=100, **settings))

    lines = read_metrics(tmp_path, run.progress()).lines
    ends = np.flatnonzero(load_play(run)[0].first)[1:]
    assert [played(line) for line in lines][: len(ends)] == ends.tolist()
    assert lines[-1]["step"] == played(lines[-1]) + 128


def test_a_run_resumes_though_its_log_was_cut(tmp_path):
    go(tmp_path, small("storm", steps=60))
    log = tmp_path / "metrics.jsonl"
    first, second, *_ = log.read_text().splitlines(keepends=True)
    log.write_text(first + second[:9])

    run, _ = go(tmp_path, small("storm", steps=100))

    lines, whole = read_metrics(tmp_path, run.progress())
    assert whole and log.read_text().startswith(first)
    assert 60 < lines[1]["step"] <= 100
