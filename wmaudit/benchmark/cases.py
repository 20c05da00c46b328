"""The measurements. Each wants a fresh process, for its start-up and its peak memory."""

import collections
import contextlib
import dataclasses
import functools
import resource
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import jax
import numpy as np

from wmaudit.benchmark import reading
from wmaudit.benchmark.kernels import on_an_h100
from wmaudit.benchmark.stand_in import STEPS_LEFT, atari_specs, stand_in
from wmaudit.core.devices import choose_mesh
from wmaudit.core.errors import UserError
from wmaudit.envs.player import open_game
from wmaudit.runs.config import RunConfig
from wmaudit.runs.folder import Run
from wmaudit.training.agent import Agent, Phase
from wmaudit.training.build import build_agent
from wmaudit.training.evaluate import evaluate
from wmaudit.training.loop import Loop, Status
from wmaudit.training.train import train

Timings = dict[str, float]  # By what was measured; the name ends in its unit.
_ROUNDS, _SECONDS = 2, 1.5  # How often a repeated thing is timed, and for how long.


def check(configs: Sequence[RunConfig]) -> None:
    """Refuses a run whose last steps would not show each phase."""
    for config in configs:
        for phase in _agent(config, 1).phases:
            if config.steps <= phase.start + STEPS_LEFT or config.steps % phase.every:
                raise UserError(
                    f"To time {config.agent}'s {phase.name}, --steps must be a multiple of "
                    f"{phase.every:,} over {phase.start + STEPS_LEFT:,}."
                )


def first_update(folder: Path, config: RunConfig, launched: float) -> Timings:
    """From the launch of the process, by `time.time`, through the random steps."""
    figures: Timings = {}

    def watch(status: Status) -> bool:
        figures["first update (s)"] = time.time() - launched
        return status.updates > 0

    train({Path(tempfile.mkdtemp(dir=folder)): config}, watch)
    return figures


def training(folder: Path, config: RunConfig, seeds: int) -> Timings:
    """The last steps of a run, emulator included, and then each phase alone."""
    agent = _agent(config, seeds)
    runs = [
        stand_in(folder, dataclasses.replace(config, seed=seed), agent)
        for seed in range(seeds)
    ]
    began = time.perf_counter()
    with Loop(agent, runs, open_game, choose_mesh()) as loop:
        jax.block_until_ready(loop.state)
        figures = {"resume (s)": time.perf_counter() - began}
        for phase in agent.phases:
            _update_seconds(loop, phase, 1)
        figures["resume and compile (s)"] = time.perf_counter() - began
        figures |= _steady_figures(loop, agent.phases, config)
        # Into a spare folder, so that the stand-ins stay as they are.
        for writer in loop.writers:
            spare = Path(tempfile.mkdtemp(dir=folder))
            writer.run = dataclasses.replace(writer.run, path=spare)
        figures["save (s)"] = _seconds(loop.save)
    return figures | _memory()


def evaluation(folder: Path, config: RunConfig) -> Timings:
    """Of an untrained policy, whose games are as long as random ones."""
    run, games = _alone(folder, config), config.evaluation_episodes
    return {f"{games} games (s)": _seconds(lambda: evaluate(run, games))}


def auditing(folder: Path, config: RunConfig) -> Timings:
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


def kernels(folder: Path, config: RunConfig) -> Timings:
    return on_an_h100(config)


def video(folder: Path) -> Timings:
    return reading.video(folder)


def device() -> dict[str, Any]:
    return {"device": jax.devices()[0].device_kind, "platform": jax.default_backend()}


def _agent(config: RunConfig, seeds: int) -> Agent:
    return build_agent(config, atari_specs(config), seeds)


def _alone(folder: Path, config: RunConfig) -> Run:
    return stand_in(folder, config, _agent(config, 1))


def _steady_figures(loop: Loop, phases: Sequence[Phase], config: RunConfig) -> Timings:
    """Phases that come too seldom for the steps that are left are projected."""
    in_epochs = [phase for phase in phases if phase.every >= STEPS_LEFT / 4]
    stride = max((p.every for p in phases if p not in in_epochs), default=1)

    def step_seconds(strides: int) -> float:
        return _loop_seconds(loop, loop.advance, strides * stride)

    most = (STEPS_LEFT // stride - 1 - _ROUNDS) // _ROUNDS
    strides = max(1, min(most, int(_SECONDS / _best(step_seconds, 1) / stride)))
    step = _best(step_seconds, strides)
    figures = {
        "play (ms a step)" if in_epochs else "whole loop (ms a step)": 1e3 * step
    }
    total = step * config.steps
    for phase in phases:
        update, prepare = _phase_seconds(loop, phase)
        figures[f"{phase.name} (ms)"] = 1e3 * update
        if phase.prepare:
            figures[f"{phase.name}, coding a full replay (s)"] = prepare
        if phase in in_epochs:
            due = np.arange(phase.start, config.steps + config.idle_steps, phase.every)
            filled = np.minimum(due / config.steps, 1)
            total += (phase.repeats * update + filled * prepare).sum()
    return figures | {"whole run, projected (h)": float(total / 3600)}


def _phase_seconds(loop: Loop, phase: Phase) -> tuple[float, float]:
    """Of one update, and of what the phase does once before its updates."""
    repeated = functools.partial(_update_seconds, loop, phase)
    once = _best(repeated, 1)
    count = max(21 if phase.prepare else 1, int(_SECONDS / once))
    many = _best(repeated, count)
    update = (many - once) / (count - 1) if phase.prepare else many / count
    return update, max(0, once - update) if phase.prepare else 0


def _best(seconds: Callable[[int], float], times: int) -> float:
    """The least of a few rounds, since one may pay for memory that is new to it."""
    return min(seconds(times) for _ in range(_ROUNDS))


def _update_seconds(loop: Loop, phase: Phase, repeats: int) -> float:
    return _loop_seconds(loop, lambda: loop.update(phase._replace(repeats=repeats)), 1)


def _loop_seconds(loop: Loop, work: Callable[[], object], times: int) -> float:
    """The mean over so many calls, with the device's queue empty before and after."""

    def repeated() -> None:
        for _ in range(times):
            work()
        jax.block_until_ready(loop.state)

    jax.block_until_ready(loop.state)
    return _seconds(repeated) / times


def _seconds(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def _memory() -> Timings:
    unit = 1 if sys.platform == "darwin" else 1024
    host = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit
    figures = {"peak host memory (GB)": host / 1e9}
    if stats := jax.devices()[0].memory_stats():
        figures["peak GPU memory (GB)"] = stats["peak_bytes_in_use"] / 1e9
    return figures
