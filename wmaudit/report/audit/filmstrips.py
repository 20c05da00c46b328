"""The figures of an audit's evidence, which show frames and name files."""

import itertools
from collections.abc import Iterator

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

from wmaudit.audit.result import AuditResult, Extraction, Filmstrip, Match, Place
from wmaudit.report.audit.findings import scenes
from wmaudit.report.audit.tables import side
from wmaudit.report.filmstrip import Strip, filmstrips
from wmaudit.report.tables import p_value

_SHOWN = 10  # Steps of a rollout.
_NAME = 52  # Letters of a path that fit in a title.


def draw(result: AuditResult) -> dict[str, Figure]:
    """Every figure that the result has something for, by file name."""
    groups = result.groups if scenes(result) else None
    strips = {
        "extracted": list(_likeness_strips(result.extraction)),
        "scenes": list(_likeness_strips(groups.extraction if groups else None)),
        "filmstrips": [
            _rollout_strip(strip, f"score {strip.score:.3g}")
            for strip in result.examples
        ],
        "most_exposed": [
            _rollout_strip(strip, f"score {row.score:.2f}, p = {p_value(row.p_value)}")
            for strip, row in zip(result.most_exposed, result.exposure, strict=False)
        ],
        "matches": list(map(_match_strip, result.matches)),
    }
    return {name: filmstrips(found) for name, found in strips.items() if found}


def _likeness_strips(found: Extraction | None) -> Iterator[Strip]:
    numbered = enumerate(found.likenesses if found else (), 1)
    for title, group in itertools.groupby(numbered, lambda each: each[1].title):
        numbers, shown = zip(*group, strict=True)
        yield Strip(
            title=title,
            rows={
                name: np.stack([getattr(each, name) for each in shown])
                for name in ("given", "drawn", "original")
            },
            steps=numbers,
            step_name="number",
            values=[each.ratio for each in shown],
            value_name="ratio",
        )


def _rollout_strip(strip: Filmstrip, about: str) -> Strip:
    given, steps = strip.context[-1:], _steps(len(strip.truth))
    return Strip(
        title=f"{side(strip.window)}, {about}: {_where(strip.window.place)}",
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
