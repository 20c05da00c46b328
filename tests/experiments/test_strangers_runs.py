"""Someone else's run imports nothing, and sends no write out of its folder."""

import pytest

from tests import commands
from tests.audit.stored import stored_run as audited_run
from tests.dreams.stored import stored_run

PLANTED = """
import pathlib
import tests.corridor

pathlib.Path("imported").touch()
"""
ENV = "planted:rgb-v0"


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    path = tmp_path_factory.mktemp("home")
    (path / "planted.py").write_text(PLANTED)
    stored_run(path / "run", "dreamer", 3, lp=False, game="", env=ENV)
    audited_run(path / "audited", [0], seed=0, game="", env=ENV)
    return path


@pytest.mark.parametrize(
    "command",
    [
        ("experiments.evaluate", "--run=run"),
        ("experiments.dream", "--run=run"),
        ("experiments.mia", "--run=audited", "--protocol=paper"),
    ],
    ids=lambda command: command[0],
)
def test_the_module_in_a_config_is_not_imported(home, command):
    done = commands.run(*command, cwd=home)

    assert done.returncode == 1 and f"give --env={ENV}" in done.stderr
    assert not (home / "imported").exists()


def test_the_module_that_the_command_names_is_played_in_every_process(home):
    flags = "--run=run", "--episodes=8"

    other = commands.run("experiments.evaluate", *flags, "--env=a:b", cwd=home)
    done = commands.run("experiments.evaluate", *flags, f"--env={ENV}", cwd=home)

    assert other.returncode == 1 and "not 'a:b'" in other.stderr
    assert done.returncode == 0, done.stderr
    (home / "imported").unlink()


@pytest.mark.parametrize(("command", "name"), [("mia", "audit"), ("dream", "dream")])
def test_results_follow_no_link_out_of_the_run(home, tmp_path, command, name):
    (home / "run" / name).symlink_to(tmp_path)

    done = commands.run(f"experiments.{command}", "--run=run", cwd=home)

    (home / "run" / name).unlink()
    assert done.returncode == 1 and f"{name} is a link" in done.stderr
    assert not list(tmp_path.iterdir())
