import pytest

from wmaudit.core.errors import UserError
from wmaudit.envs.environment import import_module_of
from wmaudit.envs.player import open_game
from wmaudit.envs.vector import open_vector_env
from wmaudit.runs.presets import make_config


def test_an_environment_that_fails_in_another_process_says_why(monkeypatch):
    monkeypatch.setattr("loky.cpu_count", lambda: 2)
    config = make_config({"env": "tests.corridor:faulty-v0"})
    import_module_of(config.env)
    with open_vector_env(config.source, config.protocol, 0, 8, open_game) as envs:
        envs.step({0: 0, 1: 0})
        with pytest.raises(UserError, match=r"Cannot step tests\.corridor.*Assertion"):
            envs.step({0: 2, 1: 1})  # Game 0 is the other process's.
