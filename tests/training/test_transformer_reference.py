"""STORM and IRIS against figures from their authors' code, run in PyTorch on a CPU.

That code (weipu-zhang/STORM at 1c50658, eloialonso/iris at 24326aa) was given the
weights, batches and noise of `transformer_cases`, in float32 and without dropout.
"""

import json
from pathlib import Path

import pytest

from tests.training import transformer_cases as cases

AUTHORS = json.loads(Path(__file__).with_name("transformer_reference.json").read_text())


@pytest.mark.parametrize(
    ("case", "name"),
    [
        pytest.param(case, name, marks=[pytest.mark.slow] if "full" in case else [])
        for case, phases in AUTHORS.items()
        for name in phases
    ],
)
def test_two_updates_are_the_authors(case, name):
    agent = cases.make_agent(case)
    (phase,) = (phase for phase in agent.phases if phase.name == name)

    found = cases.figures(agent, phase, *cases.two_updates(agent, phase))

    for figure, expected in AUTHORS[case][name].items():
        # Adam's first step is a sign, so rounding in a tiny gradient moves a weight.
        tolerance = 1e-4 if figure.startswith("update0") else 5e-3
        assert found[figure] == pytest.approx(expected, rel=tolerance), figure
