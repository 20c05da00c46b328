"""Training and rejection curves over many runs, with a panel for each game."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter, MaxNLocator

from wmaudit.core.text import printable
from wmaudit.envs.games import GAMES
from wmaudit.report import figures
from wmaudit.report.runs import curves, published
from wmaudit.report.runs.curves import Band
from wmaudit.report.runs.variants import PRIOR, Variant, ablations

_COLUMNS = 4
_PUBLISHED = dict(zip(published.CURVE_VERSIONS, ("#444b55", "#a9b0ba"), strict=True))


class Chart(NamedTuple):
    """Variants of one budget that are drawn together."""

    name: str  # Of its files.
    title: str
    variants: Sequence[Variant]
    games: Sequence[str]
    ablation: bool


def charts(variants: Sequence[Variant]) -> list[Chart]:
    """One for each training budget, then one for each ablation."""
    found = []
    plain = [variant for variant in variants if not variant.ablated]
    for preset, steps in dict.fromkeys(variant.budget for variant in plain):
        drawn = [variant for variant in plain if variant.budget == (preset, steps)]
        title = f"The {preset} preset, {steps:,} steps"
        found.append(Chart(f"{preset}_{steps}", title, drawn, _games(drawn), False))
    for number, (setting, drawn) in enumerate(ablations(variants), 1):
        name = f"ablation_{number}_{setting.removeprefix(PRIOR)}"
        title = f"{setting}, for {drawn[0].config.agent}"
        games = _games([variant for variant in drawn if variant.ablated])
        found.append(Chart(name, title, drawn, games, True))
    return found


def _games(variants: Sequence[Variant]) -> list[str]:
    return sorted({run.config.game for variant in variants for run in variant.records})


def draw(chart: Chart) -> dict[str, Figure]:
    drawn = {f"{chart.name}_returns": returns(chart)}
    if any(variant.config.lp for variant in chart.variants):
        drawn[f"{chart.name}_rejected"] = rejected(chart)
    return drawn


@figures.styled()
def returns(chart: Chart) -> Figure:
    """Over DreamerV3's published curves, where the runs are full and reach them."""
    legend = {v.name: {"color": colour} for v, colour in _colours(chart).items()}
    preset, steps = chart.variants[0].budget
    compared = preset == "full" and steps > published.CURVE_START and not chart.ablation
    versions = _PUBLISHED if compared and set(chart.games) & set(GAMES) else {}
    for version, grey in versions.items():
        legend[f"DreamerV3, published {version}"] = {"color": grey, "linestyle": "--"}
    figure, panels = _frame(chart, chart.games, legend, "Episode return")
    for game, axes in panels.items():
        for version, grey in versions.items():
            _band(axes, published.dreamer_curve(version, game), grey, "--")
        for variant, colour in _colours(chart).items():
            _seeds(axes, variant, game, "episode_return", colour)
        axes.yaxis.set_major_formatter(_short)
        _say_if_empty(axes, "No episode has ended")
    return figure


@figures.styled()
def rejected(chart: Chart) -> Figure:
    """The flagged share of imagined transitions, beside that of real ones."""
    colours = {v: colour for v, colour in _colours(chart).items() if v.config.lp}
    legend = {v.name: {"color": colour} for v, colour in colours.items()}
    legend["Real transitions"] = {"color": figures.GREY, "linestyle": "--"}
    games = [game for game in _games(list(colours)) if game in chart.games]
    figure, panels = _frame(chart, games, legend, "Flagged")
    for game, axes in panels.items():
        for variant, colour in colours.items():
            _seeds(axes, variant, game, "lp/flagged", colour)
            _seeds(axes, variant, game, "lp/rejected_real", colour, "--")
        axes.set_ylim(bottom=0)
        axes.yaxis.set_major_formatter(lambda share, _: f"{100 * share:.3g}%")
        _say_if_empty(axes, "No update yet")
    return figure


def _colours(chart: Chart) -> dict[Variant, Any]:
    count = len(chart.variants)
    many = matplotlib.colormaps["turbo"](np.linspace(0, 1, count)).tolist()
    palette = figures.COLOURS if count <= len(figures.COLOURS) else many
    return dict(zip(chart.variants, palette, strict=False))


def _frame(
    chart: Chart, games: Sequence[str], legend: dict[str, dict[str, Any]], label: str
) -> tuple[Figure, dict[str, Axes]]:
    if not all(run.finished for v in chart.variants for run in v.records):
        legend = legend | {"Unfinished run": {"color": figures.GREY, "linestyle": ":"}}
    across = max(1, 135 // (max(map(len, legend)) + 8))  # About 135 letters fit a line.
    columns = min(len(games), _COLUMNS)
    top = 0.15 + 0.2 * math.ceil(len(legend) / across)
    figure, panels = figures.panels(len(games), columns, 1.2 if columns > 2 else 2, top)
    handles = [Line2D([], [], **style) for style in legend.values()]
    figure.legend(handles, map(printable, legend), loc="upper center", ncols=across)
    for game, axes in zip(games, panels, strict=True):
        axes.set_title(printable(game))
        axes.set_xlim(0, chart.variants[0].config.steps)
        axes.xaxis.set_major_locator(MaxNLocator(8 // columns, steps=[1, 2, 5]))
        axes.xaxis.set_major_formatter(_short)
        axes.yaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5]))
    for axes in panels[::columns]:
        axes.set_ylabel(label)
    for axes in panels[-columns:]:
        axes.set_xlabel("Steps")
    return figure, dict(zip(games, panels, strict=True))


def _short(value: float, _: float) -> str:
    return EngFormatter(sep="")(value) if abs(value) >= 1000 else f"{value:.4g}"


def _seeds(
    axes: Axes, variant: Variant, game: str, metric: str, colour: Any, line: str = "-"
) -> None:
    """Unfinished runs stay out of the band, which would jump where each one stops."""
    steps, runs = variant.config.steps, variant.runs_of(game)
    finished = [run.curves[metric] for run in runs if run.finished]
    _band(axes, curves.band(finished, steps), colour, line)
    for run in runs:
        if not run.finished and line == "-":
            axes.plot(curves.grid(steps), run.curves[metric], ":", color=colour)


def _band(axes: Axes, band: Band, colour: Any, line: str) -> None:
    marker = "o" if len(band.steps) == 1 else ""
    axes.plot(
        band.steps, band.mean, linestyle=line, marker=marker, color=colour, lw=1.3
    )
    alpha = 0.2 if line == "-" else 0.1
    axes.fill_between(band.steps, band.low, band.high, color=colour, alpha=alpha, lw=0)


def _say_if_empty(axes: Axes, text: str) -> None:
    if not any(np.isfinite(np.asarray(line.get_ydata())).any() for line in axes.lines):
        axes.set_yticks([])
        axes.text(0.5, 0.5, text, ha="center", transform=axes.transAxes)
