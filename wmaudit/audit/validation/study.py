"""Runs the trials on each footage, and counts what they gave."""

import collections
from collections.abc import Mapping, Sequence
from concurrent.futures import as_completed
from typing import NamedTuple

import loky
import numpy as np

from wmaudit.audit.attacks.sizes import default_sizes
from wmaudit.audit.inference.judgement import Findings
from wmaudit.audit.validation import footage, play_trials, situations
from wmaudit.audit.validation.cache import CachedAuditor
from wmaudit.audit.validation.footage import Footage, Play
from wmaudit.core.errors import UserError
from wmaudit.core.progress import Reporter

_ROBOT = "robot scenes"
# A process has one footage and one core. Its matrices are too small to share out.
_WORKER = {
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "XLA_PYTHON_CLIENT_PREALLOCATE": "false",
}

Rates = dict[str, float]
Counts = dict[str, dict[str, int]]  # By situation, how often each outcome came up.


class Design(NamedTuple):
    side: int  # Of a frame.
    steps: int  # Of play by each policy.
    strength: float  # Of the memoriser of play.
    trials: int
    seed: int


def everything(
    games: Sequence[str], settings: Design, progress: Reporter
) -> tuple[dict[str, Rates], dict[str, Counts]]:
    """On each game's play; and on recordings of the first game and of robot scenes."""
    workers = min(loky.cpu_count(), len(games) + 2)
    with loky.ProcessPoolExecutor(workers, env=_WORKER) as pool:
        counts = {s: pool.submit(_recorded, s, settings) for s in (games[0], _ROBOT)}
        rates = {game: pool.submit(_played, game, settings) for game in games}
        jobs = [*counts.values(), *rates.values()]
        with progress("footage", len(jobs)) as advance:
            try:
                for job in as_completed(jobs):
                    job.result()
                    advance()
            except BaseException:
                pool.shutdown(kill_workers=True)
                raise
    return (
        {game: job.result() for game, job in rates.items()},
        {source: job.result() for source, job in counts.items()},
    )


def _played(game: str, settings: Design) -> Rates:
    side, steps, strength, trials, seed = settings
    return on_play(footage.play(game, side, steps, seed), strength, trials, seed)


def _recorded(source: str, settings: Design) -> Counts:
    shape = settings.side, situations.OPERATORS, settings.seed
    if source == _ROBOT:
        recordings = footage.robot_recordings(*shape)
    else:
        recordings = footage.atari_recordings(source, *shape)
    # A rate near 100% needs fewer trials than one that must be shown to be under 5%.
    trials = dict.fromkeys(situations.NULLS, settings.trials)
    trials |= dict.fromkeys(situations.FAULTS, -(-settings.trials // 2))
    return on_recordings(recordings, trials, settings.seed)


def on_play(play: Play, strength: float, trials: int, seed: int) -> Rates:
    """The mean of each figure, over the splits that allow a verdict."""
    auditor = CachedAuditor(play.frames, default_sizes(play.frames.shape[1:]))
    seeds = np.random.default_rng(seed).integers(2**31, size=trials).tolist()
    found = [f for s in seeds if (f := play_trials.trial(auditor, play, strength, s))]
    if not found:
        raise UserError("No split left enough blocks on both sides. Raise --blocks.")
    means = {name: float(np.mean([each[name] for each in found])) for name in found[0]}
    return {"splits": len(found), **means}


def on_recordings(recordings: Footage, trials: Mapping[str, int], seed: int) -> Counts:
    """`trials` says how many there are of each situation."""
    sizes = default_sizes(recordings.frames.shape[1:])
    shared, counts = CachedAuditor(recordings.frames, sizes), {}
    for name, count in trials.items():
        source, auditor = recordings, shared
        if name == "still_frames":
            source = situations.frozen(recordings)
            auditor = CachedAuditor(source.frames, sizes)
        rng = np.random.default_rng([seed, list(situations.SITUATIONS).index(name)])
        outcomes: collections.Counter[str] = collections.Counter()
        for _ in range(count):
            model, sample = situations.SITUATIONS[name].build(source, rng)
            outcomes.update(_outcomes(auditor.audit(model, sample)))
        counts[name] = dict(sorted(outcomes.items()))
    return counts


def _outcomes(findings: Findings) -> list[str]:
    found = [findings.main.verdict.value]
    if findings.groups:
        found.append(f"groups: {findings.groups.verdict}")
    return found + ["recital named"] * bool(findings.recited.any())
