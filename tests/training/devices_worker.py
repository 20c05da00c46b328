"""Run with four XLA CPU devices: prints how far their weights are from one device's."""

import json
import shutil
import sys
from pathlib import Path

import numpy as np

from tests.catch import Catch
from tests.tiny import stop_at, weights
from wmaudit.core.devices import choose_mesh
from wmaudit.runs.presets import make_config
from wmaudit.training.train import train

folder, config = Path(sys.argv[1]), make_config(json.loads(sys.argv[2]))
train({folder / "start": config}, stop_at(config.steps - 8), Catch)
for count in (1, 4):
    path = shutil.copytree(folder / "start", folder / str(count))
    train({path: config}, games=Catch, mesh=choose_mesh(count))
start, one, four = (
    np.concatenate([leaf.ravel() for leaf in weights(folder / name)])
    for name in ("start", "1", "4")
)
print(np.linalg.norm(four - one) / np.linalg.norm(one - start))
