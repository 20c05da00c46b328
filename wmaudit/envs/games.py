"""The 26 games of Atari100k, and how people spell them."""

import difflib
import re
from typing import Any, NamedTuple

from wmaudit.core.errors import UserError


class Facts(NamedTuple):
    num_actions: int  # Of the minimal action set.
    random: float
    human: float


# By ROM name. The scores are those that DreamerV3 and IRIS both normalise by.
GAMES = {
    "alien": Facts(18, 227.8, 7127.7),
    "amidar": Facts(10, 5.8, 1719.5),
    "assault": Facts(7, 222.4, 742.0),
    "asterix": Facts(9, 210.0, 8503.3),
    "bank_heist": Facts(18, 14.2, 753.1),
    "battle_zone": Facts(18, 2360.0, 37187.5),
    "boxing": Facts(18, 0.1, 12.1),
    "breakout": Facts(4, 1.7, 30.5),
    "chopper_command": Facts(18, 811.0, 7387.8),
    "crazy_climber": Facts(9, 10780.5, 35829.4),
    "demon_attack": Facts(6, 152.1, 1971.0),
    "freeway": Facts(3, 0.0, 29.6),
    "frostbite": Facts(18, 65.2, 4334.7),
    "gopher": Facts(8, 257.6, 2412.5),
    "hero": Facts(18, 1027.0, 30826.4),
    "jamesbond": Facts(18, 29.0, 302.8),
    "kangaroo": Facts(18, 52.0, 3035.0),
    "krull": Facts(18, 1598.0, 2665.5),
    "kung_fu_master": Facts(14, 258.5, 22736.3),
    "ms_pacman": Facts(9, 307.3, 6951.6),
    "pong": Facts(6, -20.7, 14.6),
    "private_eye": Facts(18, 24.9, 69571.3),
    "qbert": Facts(6, 163.9, 13455.0),
    "road_runner": Facts(18, 11.5, 7845.0),
    "seaquest": Facts(18, 68.4, 42054.7),
    "up_n_down": Facts(6, 533.4, 11693.2),
}


def rom_name(spelling: str) -> str:
    """Reads `ms_pacman`, `MsPacman`, `Ms. Pac-Man`, `ALE/MsPacman-v5` and the like."""
    by_letters = {name.replace("_", ""): name for name in GAMES}
    bare = re.sub(
        r"^(ale_py:)?(ale/|atari(100k)?[_:/-])?|(noframeskip|deterministic)?-v\d$",
        "",
        spelling.strip().lower(),
    )
    letters = re.sub(r"[^a-z0-9]", "", bare)
    if letters in by_letters:
        return by_letters[letters]
    close = difflib.get_close_matches(letters, by_letters, n=1)
    cure = (
        f"Did you mean {by_letters[close[0]]}?"
        if close
        else f"Choose one of {', '.join(GAMES)}."
    )
    raise UserError(f"{spelling!r} is not an Atari100k game. {cure}")


def human_normalised(score: Any, random: float, human: float) -> Any:
    """0 for random play and 1 for the human reference."""
    return (score - random) / (human - random)
