import json
from types import SimpleNamespace

import jax
import jax.numpy as jnp
import pytest

from tests.commands import run
from wmaudit.benchmark import cases
from wmaudit.benchmark.hlo import count_kernels
from wmaudit.training.agent import Phase


@pytest.mark.slow
def test_it_prints_and_saves_the_same_figures_with_the_machine(tmp_path):
    flags = ["--preset=smoke", "--agents=dreamer", "--cases=training,no_prior"]
    done = run("experiments.benchmark", *flags, "--steps=768", cwd=tmp_path)

    record = json.loads((tmp_path / "benchmark.json").read_text())
    assert (record["machine"]["platform"], record["steps"]) == ("cpu", 768)
    assert "jax" in record["versions"]
    with_prior, without = (record["figures"][t] for t in ("dreamer", "dreamer --nolp"))
    assert with_prior["update (ms)"] > 0 and with_prior["whole loop (ms a step)"] > 0
    assert 0 < with_prior["resume (s)"] < with_prior["resume and compile (s)"]
    assert "cost of the Linear Prior (%)" in without.keys() - with_prior.keys()
    for name, value in with_prior.items():
        assert f"{name:<42} {value:>10,.2f}" in done.stdout


@pytest.mark.parametrize(
    "flag",
    ["--cases=trainig", "--agents=", "--game=krul", "--steps=3000000", "--steps=700"],
)
def test_a_mistake_is_refused_before_anything_is_timed(flag, tmp_path):
    done = run("experiments.benchmark", flag, cwd=tmp_path)
    assert done.returncode == 1 and not done.stdout


def test_known_times_give_the_figures_worked_by_hand(monkeypatch):
    """A step takes 2 ms, an update 10 ms, and coding a full replay 3 s."""
    clock = [0.0]

    def update(phase):
        clock[0] += 0.010 * phase.repeats + 3 * bool(phase.prepare)

    def advance():
        clock[0] += 0.002

    monkeypatch.setattr(cases.time, "perf_counter", lambda: clock[0])
    loop = SimpleNamespace(state=(), advance=advance, update=update)
    epoch = Phase(
        "epoch", None, None, start=500, every=250, repeats=100, prepare=object()
    )

    found = cases._steady_figures(
        loop, [epoch], SimpleNamespace(steps=1000, idle_steps=250)
    )

    # Play is 2 s. Three epochs have 1 s of updates, and code a half, 3/4 and all of it.
    assert found == pytest.approx(
        {
            "play (ms a step)": 2,
            "epoch (ms)": 10,
            "epoch, coding a full replay (s)": 3,
            "whole run, projected (h)": (2 + 3 + 6.75) / 3600,
        }
    )


def test_kernels_are_counted_for_each_turn_of_a_loop():
    def count(turns):
        def program(x):
            return jax.lax.fori_loop(0, turns, lambda _, x: jnp.tanh(x @ x), x)

        return count_kernels(jax.jit(program).lower(jnp.eye(64)).compile().as_text())

    # The product, the tanh and the counter, and perhaps a copy.
    assert count(30) - count(20) == count(20) - count(10) in (30, 40)
