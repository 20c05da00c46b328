"""What a dream takes and produces. The files, the page and the terminal all read this.

A higher score means "more suspect". A figure that cannot be computed is `None`.
Axes: `R` rollouts, `H` imagined steps, whose index is their depth less one.
"""

import dataclasses
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wmaudit.core.settings import Settings, setting
from wmaudit.dreams.detectors.base import Detector
from wmaudit.stats.estimates import Estimate

CONTEXT = 16  # Real frames that a model sees before it imagines.
WINDOW = 10  # Steps of a filmstrip, as in the paper's Figure 3.
WORST = 0.1  # The share of each depth's errors that count as anomalies.
MIN_GAMES = 5  # For an interval.

ERRORS = {"lpips": "Frame (LPIPS)", "reward": "Reward", "end": "Episode end"}


@dataclasses.dataclass(frozen=True, kw_only=True)
class DreamOptions(Settings):
    games: int = setting(20, "Fresh games to play.", low=1, high=200)
    steps: int = setting(
        2000, "Most steps to play of each game.", low=CONTEXT, high=27_000
    )
    spacing: int = setting(64, "Steps from one rollout to the next.", low=1)
    horizon: int = setting(15, "Imagined steps in a rollout.", low=1, high=100)
    seed: int = setting(0, "Seeds the games and the model's draws.", high=2**31 - 1)


class Rollouts(NamedTuple):
    game: NDArray[np.int64]  # [R]
    start: NDArray[np.int64]  # [R]: steps played before the last real frame.
    real: NDArray[np.bool_]  # [R, H]: False once the real episode has ended.
    errors: dict[str, NDArray[np.float32]]  # [R, H] by name in ERRORS.
    scores: dict[str, NDArray[np.float32]]  # [R, H] by the detector's name.


class Excerpt(NamedTuple):
    """Consecutive steps of one rollout."""

    game: int
    start: int
    depths: NDArray[np.int64]
    truth: NDArray[np.uint8]  # [steps, height, width, 3]
    imagined: NDArray[np.uint8]
    score: NDArray[np.float32]
    lpips: NDArray[np.float32]


class Excerpts(NamedTuple):
    # Windows by their mean score: with the prior, the least linear.
    highest: list[Excerpt]
    lowest: list[Excerpt]
    random: list[Excerpt]  # Whole rollouts.


@dataclasses.dataclass(frozen=True, kw_only=True)
class Skill:
    """How well one detector finds one kind of anomaly."""

    auc: Estimate
    gain: Estimate  # Its AUC less that of the first detector.
    precision: Estimate
    chance_precision: Estimate  # Of as many flags at each depth, placed at random.
    flagged: Estimate  # The share of steps.
    auc_by_depth: list[Estimate]
    precision_by_depth: list[Estimate]


@dataclasses.dataclass(frozen=True, kw_only=True)
class Truth:
    """Of one kind of error."""

    anomalies: int
    least_anomaly: float | None  # The smallest error that counted as one.
    mean_by_depth: list[Estimate]
    detectors: dict[str, Skill]


@dataclasses.dataclass(frozen=True, kw_only=True)
class DreamResult:
    subject: str
    options: DreamOptions
    threshold: float | None  # The run's own, as training left it. None without a prior.
    detectors: tuple[Detector, ...]
    rollouts: Rollouts
    truths: dict[str, Truth]  # By name in ERRORS.
    clips: Excerpts
    step: int | None = None  # Of the run's checkpoint.
    folder: Path | None = None  # Where its files were written.

    @property
    def detector(self) -> str:
        """The one that clips show and that the others are compared with."""
        return self.detectors[0].name

    @property
    def labels(self) -> dict[str, str]:
        return {each.name: each.label for each in self.detectors}

    @property
    def games(self) -> int:
        """Those that were long enough for a rollout."""
        return len(np.unique(self.rollouts.game))

    def flagged(self, clip: Excerpt) -> NDArray[np.bool_]:
        return clip.score > (np.inf if self.threshold is None else self.threshold)
