"""The figures of an audit's evidence, which show frames and name files."""

import numpy as np
from matplotlib.figure import Figure

from wmaudit.audit.result import HORIZON, AuditResult, Filmstrip, Match, Place
from wmaudit.report.audit.tables import side
from wmaudit.report.filmstrip import Strip, filmstrips

_STEPS = np.array([1, *range(5, HORIZON + 1, 5)])  # Those that a filmstrip shows.
_NAME = 40  # Letters of a path that fit in a title.


def draw(result: AuditResult) -> dict[str, Figure]:
    """Every figure that the result has something for, by file name."""
    strips = {
        "filmstrips": list(map(_rollout_strip, result.examples)),
        "most_exposed": list(map(_rollout_strip, result.most_exposed)),
        "matches": list(map(_match_strip, result.matches)),
    }
    return {name: filmstrips(found) for name, found in strips.items() if found}


def _rollout_strip(strip: Filmstrip) -> Strip:
    given = strip.context[-1:]
    return Strip(
        title=f"{side(strip.window)}, score {strip.score:.3g}: "
        f"{_where(strip.window.place)}",
        rows={
            "truth": np.concatenate([given, strip.truth[_STEPS - 1]]),
            "imagined": np.concatenate(
                [np.full_like(given, 255), strip.imagined[_STEPS - 1]]
            ),
        },
        steps=[0, *_STEPS],
        values=[np.nan, *strip.lpips[_STEPS - 1]],
        value_name="LPIPS",
    )


def _match_strip(match: Match) -> Strip:
    trained = "trained on" if match.trained_on else "not trained on"
    return Strip(
        title=f"{side(match.window)}, {match.policy}, score {match.score:.3g}. "
        f"Nearest ({trained}): {_where(match.place)}",
        rows={
            "nearest": match.nearest[_STEPS - 1],
            "imagined": match.imagined[_STEPS - 1],
        },
        steps=list(_STEPS),
        values=list(match.lpips[_STEPS - 1]),
        value_name="LPIPS",
    )


def _where(place: Place) -> str:
    cut = "…" if len(place.source) > _NAME else ""
    return f"{cut}{place.source[-_NAME:]}, from frame {place.start:,}"
