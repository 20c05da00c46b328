import json
import os
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from tests import robot
from wmaudit.api import audit_model

ROOT = Path(__file__).parents[1]


def python(folder, *arguments):
    done = subprocess.run(
        [sys.executable, *map(str, arguments)],
        cwd=folder,
        env=os.environ | {"PYTHONPATH": str(ROOT)},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def audit(folder, example):
    """The commands of docs/your-model.md."""
    python(folder, ROOT / "examples" / "make_episodes.py")
    printed = python(
        folder,
        *("-m", "experiments.mia", f"--model={ROOT / 'examples' / example}:make"),
        *("--members=runs/example/members", "--non_members=runs/example/non_members"),
        "--out=audit",
    )
    page = (folder / "audit" / "report.html").read_text(encoding="utf-8")
    assert "Verdict: leak" in printed and "Leak found" in page
    return json.loads((folder / "audit" / "audit.json").read_text()), printed


def test_the_numpy_example_is_caught_replaying(tmp_path):
    result, printed = audit(tmp_path, "numpy_model.py")

    assert result["attacks"]["reconstruction"]["auc"] == 1
    assert result["attacks"]["loss"]["auc"] is None
    assert result["extraction"]["found"] and result["extraction"]["excess"] == 12
    assert "Loss did not run" in printed


def test_the_torch_example_is_caught_by_its_loss(tmp_path):
    pytest.importorskip("torch")

    result, _ = audit(tmp_path, "torch_model.py")

    assert result["attacks"]["loss"]["auc"] > 0.9


def example(name):
    pytest.importorskip("transformers")
    return runpy.run_path(str(ROOT / "examples" / name))


def test_a_predictor_on_dinov2_gives_away_its_members(tmp_path):
    train = example("dinov2_predictor.py")["train"]
    from transformers import Dinov2Config, Dinov2Model

    tiny = Dinov2Config(
        hidden_size=8, num_hidden_layers=1, num_attention_heads=1, patch_size=28
    )
    data = robot.record(tmp_path, 24, length=41)

    model = train(f"{data}:0-11", Dinov2Model(tiny), updates=150)
    result = audit_model(model, f"{data}:0-11", f"{data}:12-23")

    assert (result.verdict, result.span) == ("leak", (3, 6, 5))


def test_vjepa_predicts_from_its_context_alone(tmp_path):
    adapter = example("vjepa2.py")["VJepa"]
    import torch
    from transformers import VJEPA2Config, VJEPA2Model

    torch.manual_seed(0)
    sizes = {"hidden_size": 24, "num_attention_heads": 2, "num_hidden_layers": 1}
    sizes |= {f"pred_{name}": size for name, size in sizes.items()}
    model = adapter(VJEPA2Model(VJEPA2Config(crop_size=32, **sizes)))
    frames, data = (
        robot.episode(0, 4)["frames"][None],
        robot.record(tmp_path, 24, length=13),
    )

    predicted = model.predict(frames[:, :2], None, np.zeros((1, 2, 0)), None)
    result = audit_model(model, f"{data}:0-11", f"{data}:12-23")

    # With attention cut, context tokens cannot see the targets, and the two must agree.
    def own_forward():
        pixels = (torch.tensor(frames) / 255 - example("vjepa2.py")["MEAN"]).div(
            example("vjepa2.py")["DEVIATION"]
        )
        clip = pixels.permute(0, 1, 4, 2, 3).repeat_interleave(2, 1)
        masks = [torch.arange(8)[None]], [torch.arange(8, 16)[None]]
        return model.model(clip, *masks).predictor_output.last_hidden_state.detach()

    assert not torch.allclose(predicted.flatten(1, 2), own_forward(), atol=1e-6)
    model.model.encoder.layer[0].attention.proj.weight.data.zero_()
    predicted = model.predict(frames[:, :2], None, np.zeros((1, 2, 0)), None)
    torch.testing.assert_close(predicted.flatten(1, 2), own_forward())
    assert list(result.attacks) == ["reconstruction"] and not result.doubts
