"""Runs the examples of docs/python.md, as a notebook would."""

import json
import re
import sys
from pathlib import Path
from unittest import mock

import numpy as np
import pytest

from wmaudit.api import UserError

PAGE = Path(__file__).parents[1] / "docs" / "python.md"


def test_every_example_runs(tmp_path, monkeypatch):
    wandb, names = mock.MagicMock(), {}
    monkeypatch.setitem(sys.modules, "wandb", wandb)
    monkeypatch.chdir(tmp_path)

    for cell in re.findall(r"```python\n(.*?)```", PAGE.read_text(), re.S):
        exec(cell, names)

    log = wandb.init.return_value.__enter__.return_value.log
    stored = Path("runs/first/metrics.jsonl").read_text().splitlines()
    heard = names["lines"] + [call.args[0] for call in log.call_args_list]
    assert log.called and heard == list(map(json.loads, stored))
    assert (
        names["action"] in range(6)
        and 0 <= names["frames"].min() < names["frames"].max()
    )
    worst, mean = (
        names["result"].attacks[name].values for name in ("worst_step", "loss")
    )
    assert (worst > mean).all()
    assert "The highest one-step loss" in Path("audit/report.html").read_text()
    assert "Jump in h" in Path("dream/tables/ground_truth.md").read_text()
    with pytest.raises(UserError, match=r"fuller result.* the detector jump"):
        names["api"].dream_run(names["run"], "dream", games=2, steps=48, spacing=8)
    with pytest.raises(UserError, match="takes uint8 frames"):
        names["model"].encode(names["frames"], np.zeros((1, 15), int), names["seed"])
