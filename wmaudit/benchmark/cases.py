"""The measurements. Each wants a fresh process, for its start-up and its peak memory."""

import collections
import contextlib
import dataclasses
import resource
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import jax
import numpy as np

from wmaudit.benchmark.stand_in import STEPS_LEFT, stand_in
from wmaudit.config.run import RunConfig
from wmaudit.data.games import GAMES
from wmaudit.data.player import open_game
from wmaudit.devices import choose_mesh
from wmaudit.runs.folder import Run
from wmaudit.training.agent import Agent, Phase
from wmaudit.training.agents.registry import build_agent
from wmaudit.training.evaluate import evaluate
from wmaudit.training.loop import Loop, Status
from wmaudit.training.train import train

Figures = dict[str, float]  # By what was measured; the name ends in its unit.
_SECONDS = 1.5  # How long a repeated thing is timed for.


def first_update(folder: Path, config: RunConfig, launched: float) -> Figures:
    """From the launch of the process, by `time.time`, through the random steps."""
    figures: Figures = {}

    def watch(status: Status) -> bool:
        figures["first update (s)"] = time.time() - launched
        return status.updates > 0

    train({Path(tempfile.mkdtemp(dir=folder)): config}, watch)
    return figures


def training(folder: Path, config: RunConfig, seeds: int) -> Figures:
    """The last steps of a run, emulator included, and then each phase alone."""
    agent = _agent(config, seeds)
    runs = [
        stand_in(folder, dataclasses.replace(config, seed=seed), agent)
        for seed in range(seeds)
    ]
    began = time.perf_counter()
    with Loop(agent, runs, open_game, choose_mesh()) as loop:

        def seconds(work: Callable[[], object], times: int = 1) -> float:
            return _seconds(work, times, lambda: jax.block_until_ready(loop.state))

        figures = {"load and compile (s)": time.perf_counter() - began}
        for phase in agent.phases:
            once = phase._replace(repeats=1)
            figures["load and compile (s)"] += seconds(lambda p=once: loop.update(p))  # type: ignore[misc]
        stride = max(
            (phase.every for phase in agent.phases if phase.every < STEPS_LEFT / 4),
            default=1,
        )
        seconds(loop.advance, stride)
        rounds = int(_SECONDS / seconds(loop.advance, stride) / stride)
        step = seconds(
            loop.advance, stride * np.clip(rounds, 1, STEPS_LEFT // stride - 3)
        )
        hours = step * config.steps / 3600
        in_epochs = [phase for phase in agent.phases if phase.every > stride]
        figures["play (ms a step)" if in_epochs else "whole loop (ms a step)"] = (
            1e3 * step
        )
        for phase in agent.phases:
            update, prepare = _phase_seconds(
                phase, lambda p: seconds(lambda: loop.update(p))
            )
            figures[f"{phase.name} (ms)"] = 1e3 * update
            if phase.prepare:
                figures[f"{phase.name}, coding a full replay (s)"] = prepare
            if phase in in_epochs:
                due = np.arange(
                    phase.start, config.steps + config.idle_steps, phase.every
                )
                filled = np.minimum(due / config.steps, 1)
                hours += (phase.repeats * update + filled * prepare).sum() / 3600
        figures["whole run, projected (h)"] = hours
        # Into a spare folder, so that the stand-ins stay as they are.
        for trainee in loop.trainees:
            spare = Path(tempfile.mkdtemp(dir=folder))
            trainee.run = dataclasses.replace(trainee.run, path=spare)
        figures["save (s)"] = seconds(loop.save)
    return figures | _memory()


def evaluation(folder: Path, config: RunConfig) -> Figures:
    """Of an untrained policy, whose games are as long as random ones."""
    run, games = _alone(folder, config), config.evaluation_episodes
    return {f"{games} games (s)": _seconds(lambda: evaluate(run, games))}


def auditing(folder: Path, config: RunConfig) -> Figures:
    """All attacks and the report, twice: the second time nothing needs compiling."""
    from wmaudit.api import audit_run

    run = _alone(folder, config)
    stages: dict[str, float] = collections.defaultdict(float)

    @contextlib.contextmanager
    def timed(stage: str, steps: int) -> Iterator[Callable[[], object]]:
        began = time.perf_counter()
        yield lambda: None
        stages[f"{stage} (s)"] += time.perf_counter() - began

    out = run.path / "audit"
    figures = {"with compiling (s)": _seconds(lambda: audit_run(run, out))}
    figures["compiled (s)"] = _seconds(lambda: audit_run(run, out, progress=timed))
    return figures | stages | _memory()


def device() -> dict[str, Any]:
    return {"device": jax.devices()[0].device_kind, "platform": jax.default_backend()}


def _agent(config: RunConfig, seeds: int) -> Agent:
    return build_agent(config, GAMES[config.game].num_actions, seeds)


def _alone(folder: Path, config: RunConfig) -> Run:
    return stand_in(folder, config, _agent(config, 1))


def _seconds(
    work: Callable[[], object],
    times: int = 1,
    wait: Callable[[], object] = lambda: None,
) -> float:
    wait()
    began = time.perf_counter()
    for _ in range(times):
        work()
    wait()
    return (time.perf_counter() - began) / times


def _phase_seconds(
    phase: Phase, seconds: Callable[[Phase], float]
) -> tuple[float, float]:
    """Of one update, and of what the phase does once before its updates."""
    once = seconds(phase._replace(repeats=1))
    more = max(20 if phase.prepare else 1, int(_SECONDS / once))
    update = (seconds(phase._replace(repeats=1 + more)) - once) / more
    return update, once - update


def _memory() -> Figures:
    unit = 1 if sys.platform == "darwin" else 1024
    host = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit
    figures = {"peak host memory (GB)": host / 1e9}
    if stats := jax.devices()[0].memory_stats():
        figures["peak GPU memory (GB)"] = stats["peak_bytes_in_use"] / 1e9
    return figures
