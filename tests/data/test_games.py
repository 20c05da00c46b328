import pytest

from wmaudit.core.errors import UserError
from wmaudit.envs.games import GAMES, human_normalised, rom_name


@pytest.mark.parametrize("game", GAMES)
def test_every_game_is_found_under_its_gymnasium_ids(game):
    camel = game.title().replace("_", "")
    for spelling in (game, camel, f"ALE/{camel}-v5", f"{camel}NoFrameskip-v4"):
        assert rom_name(spelling) == game


@pytest.mark.parametrize(
    ("spelling", "game"),
    [
        ("Ms. Pac-Man", "ms_pacman"),
        (" KRULL ", "krull"),
        ("james_bond", "jamesbond"),
        ("atari_up_n_down", "up_n_down"),
        ("Q*bert", "qbert"),
        ("ale_py:ALE/Pong-v5", "pong"),
    ],
)
def test_other_spellings(spelling, game):
    assert rom_name(spelling) == game


def test_a_typo_gets_a_suggestion():
    with pytest.raises(UserError, match="Did you mean krull"):
        rom_name("krul")


def test_human_normalised_score():
    assert human_normalised(6.1, *GAMES["boxing"][1:]) == pytest.approx(0.5)
