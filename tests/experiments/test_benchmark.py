import json

import pytest

from tests.commands import run


def test_it_prints_and_saves_the_same_figures_with_the_machine(tmp_path):
    flags = ["--preset=smoke", "--agents=dreamer", "--cases=training,no_prior"]
    done = run("experiments.benchmark", *flags, "--steps=768", cwd=tmp_path)

    record = json.loads((tmp_path / "benchmark.json").read_text())
    assert (record["machine"]["platform"], record["steps"]) == ("cpu", 768)
    assert "jax" in record["versions"]
    with_prior, without = (record["figures"][t] for t in ("dreamer", "dreamer --nolp"))
    step = with_prior["whole loop (ms a step)"]
    assert with_prior["whole run, projected (h)"] == pytest.approx(768 * step / 3.6e6)
    assert step == pytest.approx(
        without["whole loop (ms a step)"]
        * (1 + without["cost of the Linear Prior (%)"] / 100)
    )
    for name, value in with_prior.items():
        assert f"{name:<42} {value:>10,.2f}" in done.stdout


@pytest.mark.parametrize(
    "flag",
    ["--cases=trainig", "--agents=", "--game=krul", "--steps=3000000", "--steps=700"],
)
def test_a_mistake_is_refused_before_anything_is_timed(flag, tmp_path):
    done = run("experiments.benchmark", flag, cwd=tmp_path)
    assert done.returncode == 1 and not done.stdout
