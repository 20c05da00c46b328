"""Which runs a sweep has, and the sweeps that repeat the two papers."""

import dataclasses
import itertools
from collections.abc import Mapping, Sequence

from wmaudit.core.settings import Value
from wmaudit.envs.games import GAMES
from wmaudit.runs.config import RunConfig
from wmaudit.runs.presets import make_config, run_name

Variant = Mapping[str, Value]  # Settings by dotted name, on top of the preset.


@dataclasses.dataclass(frozen=True, kw_only=True)
class Sweep:
    """Every agent on every game, in every variant, with every seed."""

    games: Sequence[str] = ()
    agents: Sequence[str] = ("dreamer",)
    seeds: Sequence[int] = (0,)
    variants: Sequence[Variant] = ({},)
    audits: Sequence[str] = ("matched",)  # Protocols.
    references: bool = True  # Calibrate each audit on the other seeds' runs.

    def crossed(self, changes: Sequence[Variant]) -> "Sweep":
        """Each variant with each of `changes`, which has the last word."""
        variants = [{**old, **new} for old in self.variants for new in changes]
        return dataclasses.replace(self, variants=variants)

    def groups(self) -> list[list[RunConfig]]:
        """The runs, each once. Those of a group differ in their seed alone."""
        groups = [
            [
                make_config({**variant, "agent": agent, "game": game, "seed": seed})
                for seed in sorted(set(self.seeds))
            ]
            for agent, variant, game in itertools.product(
                self.agents, self.variants, self.games
            )
        ]
        return list({run_name(group[0]): group for group in groups}.values())


_PUBLISHED_TRAINING = Sweep(
    games=tuple(GAMES), seeds=range(5), variants=({"holdout": 0.0},), audits=()
)
_FOUR_GAMES = dataclasses.replace(
    _PUBLISHED_TRAINING, games=("breakout", "frostbite", "krull", "ms_pacman")
)
_WITHOUT_AND_WITH: list[Variant] = [{"lp": False}, {"lp": True}]
_ABLATIONS: dict[str, list[Variant]] = {
    "lp-depth": [{"linear_prior.layers": layers} for layers in (1, 2, 4)],
    "lp-rejection": [*_WITHOUT_AND_WITH, {"linear_prior.mask": "none"}],
    "lp-window": [{"linear_prior.window": k} for k in (2, 4, 8, 16, 32)],
    "lp-random-mask": [*_WITHOUT_AND_WITH, {"linear_prior.mask": "random"}],
}

SWEEPS = {
    # Three seeds give each run the two references that LiRA needs.
    "audit": Sweep(
        games=("pong", "breakout", "krull", "ms_pacman"),
        agents=("dreamer", "iris"),
        seeds=range(3),
        variants=({"lp": False},),
        audits=("matched", "paper"),
    ),
    "lp": dataclasses.replace(_PUBLISHED_TRAINING, agents=("dreamer", "storm")).crossed(
        _WITHOUT_AND_WITH
    ),
    **{name: _FOUR_GAMES.crossed(variants) for name, variants in _ABLATIONS.items()},
    "lp-ablations": _FOUR_GAMES.crossed([*itertools.chain(*_ABLATIONS.values())]),
}
