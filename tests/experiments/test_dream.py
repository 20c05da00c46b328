import json

import pytest

from tests import commands
from tests.dreams.stored import stored_run

PONG_ACTIONS = 6


def dream(cwd, *flags, **options):
    return commands.run("experiments.dream", *flags, cwd=cwd, **options)


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    path = tmp_path_factory.mktemp("home")
    stored_run(path / "runs" / "plain", "dreamer", PONG_ACTIONS, lp=False)
    return path


@pytest.mark.slow
def test_a_run_without_the_prior_dreams_and_says_what_it_cannot_show(home):
    done = dream(home, "--games=1", "--steps=31", "--spacing=8", "--horizon=2")
    out = home / "runs" / "plain" / "dream"
    record = json.loads((out / "dream.json").read_text())

    assert done.returncode == 0, done.stderr
    for text in (" ".join(done.stdout.split()), (out / "report.html").read_text()):
        assert "no Linear Prior" in text and "too little data" in text
    assert (record["threshold"], record["steps"]) == (None, 4)
    assert list(record["errors"]["lpips"]["detectors"]) == ["entropy"]
    assert (out / "dream.gif").is_file() and (out / "figures/filmstrips.png").is_file()

    lesser = dream(home, "--games=1", "--steps=31", "--spacing=8", "--horizon=1")

    assert "dream-games=1-steps=31-spacing=8-horizon=1/report.html" in lesser.stdout
    assert json.loads((out / "dream.json").read_text()) == record


@pytest.mark.parametrize(
    ("flag", "message"),
    [("--games=0", "games must be from 1"), ("--run=nowhere", "not a run folder")],
)
def test_a_mistake_is_one_line_and_loads_no_jax(home, flag, message):
    done = dream(home, flag, env={"PYTHONPROFILEIMPORTTIME": "1"})
    said = [line for line in done.stderr.splitlines() if "import time" not in line]

    assert done.returncode == 1 and len(said) == 1 and message in said[0]
    assert " jax" not in done.stderr
