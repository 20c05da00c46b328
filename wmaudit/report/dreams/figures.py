"""A dream's figures."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from wmaudit.dreams.result import ERRORS, DreamResult, Excerpt
from wmaudit.report import figures
from wmaudit.report.filmstrip import Strip, filmstrips
from wmaudit.stats.estimates import Estimate


def draw(result: DreamResult) -> dict[str, Figure]:
    """By file name."""
    strips = [_strip(result, title, clip) for title, clip in extremes(result)]
    return {"filmstrips": filmstrips(strips), "depths": depths(result)}


def extremes(result: DreamResult) -> list[tuple[str, Excerpt]]:
    """The windows of highest and of lowest mean score, each with what to call it."""
    high, low = (
        ("Least certain", "Most certain")
        if result.threshold is None
        else ("Least linear", "Most linear")
    )
    clips = result.clips
    return [(high, c) for c in clips.highest] + [(low, c) for c in clips.lowest]


def place(clip: Excerpt) -> str:
    return f"game {clip.game}, from step {clip.start:,}"


def score_name(result: DreamResult) -> str:
    return "entropy" if result.threshold is None else "score"


@figures.styled()
def depths(result: DreamResult) -> Figure:
    """For frames and rewards: how the error grows, and each detector's AUC."""
    colours = figures.colours(result.labels)
    figure, panels = figures.panels(4, 2, 2.0, top=0.3)
    for error, growth, areas in zip(
        ("lpips", "reward"), panels[::2], panels[1::2], strict=True
    ):
        truth = result.truths[error]
        growth.set_title(f"{ERRORS[error]}: mean error")
        _band(growth, truth.mean_by_depth, figures.INK)
        growth.set_ylim(bottom=0)
        areas.set(title=f"{ERRORS[error]}: AUC for the worst tenth", ylim=(0, 1))
        for name, skill in truth.detectors.items():
            _band(areas, skill.auc_by_depth, colours[name], result.labels[name])
        areas.axhline(0.5, color=figures.GREY, linestyle="--", label="Chance")
    for axes in panels:
        axes.set(xlabel="Imagined step", xlim=(0.5, result.options.horizon + 0.5))
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    figure.legend(*panels[1].get_legend_handles_labels(), loc="upper center", ncols=6)
    return figure


def _band(
    axes: Axes, estimates: Sequence[Estimate], colour: str, label: str = ""
) -> None:
    steps = np.arange(len(estimates)) + 1
    value, low, high = np.array(
        [(each.value, *(each.interval or (None, None))) for each in estimates], float
    ).T
    axes.plot(steps, value, ".-", color=colour, label=label)
    axes.fill_between(steps, low, high, color=colour, alpha=0.12, linewidth=0)


def _strip(result: DreamResult, title: str, clip: Excerpt) -> Strip:
    return Strip(
        title=f"{title}: {place(clip)}. Mean {score_name(result)} "
        f"{clip.score.mean():.3g}, mean LPIPS {clip.lpips.mean():.2g}",
        rows={"real": clip.truth, "imagined": clip.imagined},
        steps=clip.depths.tolist(),
        values=clip.score.tolist(),
        value_name=score_name(result),
        flagged=result.flagged(clip).tolist(),
    )
