"""The figures of an audit's evidence, which show frames and name files."""

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

from wmaudit.audit.result import AuditResult, Filmstrip, Match, Place
from wmaudit.report.audit.tables import side
from wmaudit.report.filmstrip import Strip, filmstrips

_SHOWN = 10  # Steps of a rollout.
_NAME = 52  # Letters of a path that fit in a title.


def draw(result: AuditResult) -> dict[str, Figure]:
    """Every figure that the result has something for, by file name."""
    strips = {
        "filmstrips": list(map(_rollout_strip, result.examples)),
        "most_exposed": list(map(_rollout_strip, result.most_exposed)),
        "matches": list(map(_match_strip, result.matches)),
    }
    return {name: filmstrips(found) for name, found in strips.items() if found}


def _rollout_strip(strip: Filmstrip) -> Strip:
    given, steps = strip.context[-1:], _steps(len(strip.truth))
    return Strip(
        title=f"{side(strip.window)}, score {strip.score:.3g}: "
        f"{_where(strip.window.place)}",
        rows={
            "truth": np.concatenate([given, strip.truth[steps - 1]]),
            "imagined": np.concatenate(
                [np.full_like(given, 255), strip.imagined[steps - 1]]
            ),
        },
        steps=[0, *steps],
        values=[np.nan, *strip.lpips[steps - 1]],
        value_name="LPIPS",
    )


def _match_strip(match: Match) -> Strip:
    steps = _steps(len(match.imagined))
    trained = "trained on" if match.trained_on else "not trained on"
    return Strip(
        title=f"{side(match.window)}, {match.policy}, score {match.score:.3g}. "
        f"Nearest ({trained}): {_where(match.place)}",
        rows={
            "nearest": match.nearest[steps - 1],
            "imagined": match.imagined[steps - 1],
        },
        steps=list(steps),
        values=list(match.lpips[steps - 1]),
        value_name="LPIPS",
    )


def _steps(horizon: int) -> NDArray[np.intp]:
    """The first, and then others evenly up to the last."""
    return np.unique(np.linspace(0, horizon, _SHOWN).round().astype(np.intp).clip(1))


def _where(place: Place) -> str:
    name = f"{place.source}, {place.camera}" if place.camera else place.source
    cut = "…" if len(name) > _NAME else ""
    return f"{cut}{name[-_NAME:]}, from frame {place.start:,}"
