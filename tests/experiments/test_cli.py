import pytest

from tests import commands
from wmaudit.cli import COMMANDS


@pytest.mark.parametrize("command", COMMANDS)
def test_help_opens_with_an_example_and_loads_no_jax(command, tmp_path):
    env = {"PYTHONPROFILEIMPORTTIME": "1"}

    done = commands.run("wmaudit", *command.split(), "--help", cwd=tmp_path, env=env)

    assert done.returncode == 0 and " jax\n" not in done.stderr
    assert f"wmaudit {command}" in done.stdout.partition("lags:\n")[0]


def test_the_usual_flags_come_first_and_every_setting_follows(tmp_path):
    shown = commands.run("wmaudit", "train", "--help", cwd=tmp_path).stdout

    usual, _, rest = shown.partition("Other flags:")
    assert usual.count("\n  --") == 10 and "--game:" in usual
    assert "--model.width:" in rest and "--model.tokenizer.codes:" in rest


@pytest.mark.parametrize("words", [["trian"], ["sweep", "slum"]])
def test_an_unknown_command_is_named(words, tmp_path):
    done = commands.run("wmaudit", *words, cwd=tmp_path)

    assert done.returncode == 1 and f"no command {' '.join(words)!r}" in done.stderr


def test_it_runs_beside_someones_own_experiments_package(tmp_path):
    (tmp_path / "experiments").mkdir()
    (tmp_path / "experiments" / "__init__.py").write_text("raise SystemExit('theirs')")

    done = commands.run("wmaudit", "sweep", "--sweep=audit", "--dry_run", cwd=tmp_path)

    assert done.returncode == 0 and "wmaudit train --agent=iris" in done.stdout
