"""Run folders with chosen scores, made without training."""

import json

from tests.frames import specs_for
from wmaudit.runs.claims import claim_run
from wmaudit.runs.evaluation import save_evaluation
from wmaudit.runs.folder import open_run
from wmaudit.runs.metrics import metrics_path
from wmaudit.runs.presets import make_config, run_name
from wmaudit.runs.progress import Progress, write_progress


def write_run(root, game, score, *, played=None, lines=(), folder=None, **settings):
    """A setting of the prior goes by its short name. No `score` means no evaluation."""
    prior = {"window", "layers", "mask"}
    values = {f"linear_prior.{k}" if k in prior else k: v for k, v in settings.items()}
    config = make_config({"game": game, "holdout": 0.0, **values})
    path = root / ("to-be-moved" if folder else run_name(config))
    step = config.steps if played is None else played
    with claim_run(path, config, specs_for(config, 4)):
        text = "".join(json.dumps(line) + "\n" for line in lines)
        size = metrics_path(path).write_bytes(text.encode())
        progress = Progress(step=step, played=step, metrics_bytes=size)
        write_progress(path / "checkpoints" / f"{step:09d}", progress)
    if score is not None:
        save_evaluation(open_run(path), [score])
    return path.rename(root / folder) if folder else path
