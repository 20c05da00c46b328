"""Trains a world-model agent. The same command again resumes it.

    wmaudit train --game=krull
    wmaudit train --game=krull --preset=demo
    wmaudit train --env=MountainCar-v0
    wmaudit train --data=recordings/arm

Defaults in brackets are the full preset's.
"""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from absl import flags

from wmaudit.commands.support.config_flags import define_config_flags, parse_seeds
from wmaudit.commands.support.device_flags import chosen_mesh
from wmaudit.commands.support.recordings_console import (
    describe_recordings,
    final_loss_aloud,
)
from wmaudit.commands.support.training_console import TrainingBar, evaluate_aloud
from wmaudit.core.errors import UserError
from wmaudit.core.settings import Value
from wmaudit.core.signals import deferred_signals
from wmaudit.runs.claims import stored_defaults
from wmaudit.runs.config import RunConfig
from wmaudit.runs.evaluation import load_evaluation
from wmaudit.runs.folder import RUNS, Run
from wmaudit.runs.metrics import metrics_path, read_metrics
from wmaudit.runs.presets import make_config, run_name, spell
from wmaudit.runs.registry import recipe_of

if TYPE_CHECKING:
    from jax.sharding import Mesh

_SETTINGS = define_config_flags()
_RUN = flags.DEFINE_string(
    "run",
    None,
    "The run's folder; with --seeds, the folder for theirs. "
    "By default it is named after the settings, under runs/.",
)
_SEEDS = flags.DEFINE_list(
    "seeds", None, "Several seeds, such as 0,1,2, to train together in one program."
)
USUAL = (
    "game",
    "env",
    "data",
    "agent",
    "preset",
    "seed",
    "steps",
    "holdout",
    "lp",
    "run",
)


def main() -> None:
    configs = _configs()
    mesh = chosen_mesh()

    from wmaudit.core.devices import is_writer, on_writer
    from wmaudit.training.train import claim_runs, train_claimed

    _announce(configs, mesh)
    # Copying recordings can take long, so signals are deferred only after it.
    with claim_runs(configs, mesh, say=print) as runs:
        for run in runs:
            _warn_if_metrics_are_lost(run)
            if not run.config.plays and is_writer():
                describe_recordings(run)
        with deferred_signals() as received, TrainingBar(received) as bar:
            runs = train_claimed(runs, bar.watch, mesh)
    _exit_if_signalled(received, runs)
    print(bar.summary())
    for run in runs:
        _warn_if_too_short(run)
    finish = _evaluate_once if runs[0].config.plays else final_loss_aloud
    on_writer(lambda: [finish(run) for run in runs])


def _announce(configs: dict[Path, RunConfig], mesh: "Mesh") -> None:
    config, device = next(iter(configs.values())), mesh.devices[0]
    hardware = f"{mesh.size} × " * (mesh.size > 1) + device.device_kind
    for path in configs:
        print(f"Training {config.agent} on {config.game} in {path} ({hardware})")
    if device.platform == "cpu" and config.size == "full":
        print("No GPU: at the published size an update takes seconds on two cores.")
    if device.platform == "cpu" and config.preset == "full" and not config.size:
        steps = config.steps * len(configs)
        hours = recipe_of(config.agent).cpu_seconds_per_step * steps / 3600
        print(
            f"No GPU: the full preset would take about {hours:,.1f} hours on two "
            "cores. --preset=demo takes minutes."
        )


def _exit_if_signalled(received: Sequence[int], runs: Sequence[Run]) -> None:
    """A signal to one host stops them all."""
    import jax
    import numpy as np

    from wmaudit.core.devices import from_every_host

    if number := from_every_host(np.array(max(received, default=0))).max():
        step = min(run.progress().step for run in runs)
        print(f"Saved at step {step:,}. The same command resumes.", flush=True)
        jax.distributed.shutdown()
        # A plain exit would wait for the compiler's thread.
        os._exit(128 + int(number))


def _warn_if_metrics_are_lost(run: Run) -> None:
    if not read_metrics(run.path, run.progress()).whole:
        print(
            f"{metrics_path(run.path)} has lost lines, so its curves will have a gap."
        )


def _warn_if_too_short(run: Run) -> None:
    from wmaudit.training.schedule import phases_not_begun

    if waiting := phases_not_begun(run):
        print(
            f"{run.path} is too short to learn: it ended before its first "
            f"{' or '.join(waiting)} step. Extend it with --steps well above "
            f"{max(waiting.values()):,}."
        )


def _evaluate_once(run: Run) -> None:
    done, wanted = load_evaluation(run), run.config.evaluation_episodes
    if wanted > (len(done.returns) if done else 0):
        evaluate_aloud(run, wanted)


def _configs() -> dict[Path, RunConfig]:
    settings, configs = _SETTINGS(), {}
    for path, config in _by_todays_defaults(settings).items():
        if kept := stored_defaults(path, config, settings):
            shown = " ".join(f"--{spell(*item)}" for item in kept.items())
            print(f"{path} resumes under its stored settings: {shown}")
        configs[path] = config.updated(kept)
    return configs


def _by_todays_defaults(settings: dict[str, Value]) -> dict[Path, RunConfig]:
    folder = Path(_RUN.value).expanduser() if _RUN.value else None
    if _SEEDS.value is None:
        config = make_config(settings)
        return {folder or RUNS / run_name(config): config}
    if "seed" in settings:
        raise UserError("Give --seed or --seeds, not both.")
    seeds = parse_seeds(_SEEDS.value)
    configs = [make_config({**settings, "seed": seed}) for seed in seeds]
    return {(folder or RUNS) / run_name(config): config for config in configs}
