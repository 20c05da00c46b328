import pytest

from wmaudit.config.presets import make_config
from wmaudit.data.arena import open_arena
from wmaudit.data.player import open_game
from wmaudit.errors import UserError


def test_an_environment_that_fails_in_another_process_says_why(monkeypatch):
    monkeypatch.setattr("loky.cpu_count", lambda: 2)
    config = make_config({"env": "tests.corridor:rgb-v0"})
    with open_arena(config, 8, open_game) as arena:
        arena.step({0: 0, 1: 0})
        with pytest.raises(UserError, match=r"Cannot step tests\.corridor.*Assertion"):
            arena.step({0: 7, 1: 0})  # Game 0 is the other process's.
