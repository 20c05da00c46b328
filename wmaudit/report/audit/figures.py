"""The figures of an audit's report. They show no frame and name no file."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, NullLocator
from sklearn.metrics import roc_curve

from wmaudit.audit.result import AuditResult, Score
from wmaudit.core.text import counted
from wmaudit.report import figures
from wmaudit.report.audit.tables import attack_name


def draw(result: AuditResult) -> dict[str, Figure]:
    """Every figure that the result has something for, by file name."""
    drawn = {}
    if result.attacks and result.member_units and result.non_member_units:
        drawn["roc"] = roc_curves(result)
        drawn["histograms"] = histograms(result)
    return drawn


@figures.styled()
def roc_curves(result: AuditResult) -> Figure:
    """The raw attacks, and beside them each calibration."""
    best = {"best": result.best}
    groups = {"Raw scores, and the combined one": result.attacks | best} | {
        calibration.title: calibration.attacks for calibration in result.calibrations
    }
    figure, panels = figures.panels(len(groups), min(len(groups), 2), 3.0, top=0.3)
    for axes, (title, attacks) in zip(panels, groups.items(), strict=True):
        axes.set_title(title)
        _roc_panel(axes, attacks, result)
    figure.legend(*panels[0].get_legend_handles_labels(), loc="upper center", ncols=7)
    return figure


def _roc_panel(axes: Axes, attacks: Mapping[str, Score], result: AuditResult) -> None:
    colours = figures.colours(result.descriptions) | {"best": "black"}
    finest = 1 / result.non_member_units
    least = min(finest, 0.01) / 2  # A log axis has no zero: that is drawn here.
    for index, (name, score) in enumerate(attacks.items()):
        labels = np.repeat([1, 0], [len(score.members), len(score.non_members)])
        values = np.concatenate([score.members, score.non_members])
        fpr, tpr, _ = roc_curve(labels, -values, drop_intermediate=False)
        # In steps: between two thresholds an attack gets no more than the first's TPR.
        axes.step(
            np.maximum(fpr, least),
            tpr,
            where="post",
            color=colours[name],
            # Each still shows where they coincide.
            linewidth=2 if name == "best" else max(1, 3 * 0.7**index),
            label=attack_name(name),
            clip_on=False,
        )
    chance = np.geomspace(least, 1)
    axes.plot(chance, chance, ":", color=figures.GREY, label="Chance")
    axes.axvspan(least, finest, color="#eef0f3", label="No false positive", zorder=0)
    axes.set(xscale="log", xlim=(least, 1), ylim=(0, 1.03))
    ticks = 10.0 ** np.arange(np.ceil(np.log10(least)), 1)
    axes.set_xticks(ticks, [f"{100 * tick:g}%" for tick in ticks])
    axes.xaxis.set_minor_locator(NullLocator())
    axes.set_yticks([0, 0.25, 0.5, 0.75, 1], ["0%", "25%", "50%", "75%", "100%"])
    axes.set_xlabel("Non-members wrongly flagged (FPR, log scale)")
    axes.set_ylabel("Members found (TPR)")
    axes.grid(color="#e3e6ea", linewidth=0.6)


@figures.styled()
def histograms(result: AuditResult) -> Figure:
    """A row for each attack and a column for each horizon."""
    raw = {
        (score.attack, score.horizon): score
        for score in result.scores
        if score.attack in result.attacks and not (score.policy or score.calibration)
    }
    horizons = sorted({horizon for _, horizon in raw})
    cells = [(attack, horizon) for attack in result.attacks for horizon in horizons]
    figure, panels = figures.panels(len(cells), len(horizons), 0.95, top=0.3)
    for axes, (attack, horizon) in zip(panels, cells, strict=True):
        if not (score := raw.get((attack, horizon))):
            axes.set_axis_off()
            continue
        auc = "" if score.figures.auc is None else f": AUC {score.figures.auc:.2f}"
        axes.set_title(
            f"{attack_name(attack)}, {counted(horizon, 'step')}{auc}", size=9
        )
        _histogram(axes, score)
    for axes in panels[:: len(horizons)]:
        axes.set_ylabel(f"Share of {result.unit}s")
    figure.legend(*panels[-1].get_legend_handles_labels(), loc="upper center", ncols=2)
    return figure


def _histogram(axes: Axes, score: Score) -> None:
    both = np.concatenate([score.members, score.non_members])
    bins = int(np.clip(2 * len(both) ** 0.5, 8, 30))
    margin = 1e-6 * (np.abs(both).max() or 1)  # Equal scores still need a width.
    edges = np.linspace(both.min() - margin, both.max() + margin, bins + 1)
    for label, values, colour in [
        ("Members", score.members, figures.BLUE),
        ("Non-members", score.non_members, figures.ORANGE),
    ]:
        shares = np.histogram(values, edges)[0] / len(values)
        axes.stairs(
            shares,
            edges,
            fill=True,
            facecolor=(colour, 0.3),
            edgecolor=colour,
            linewidth=1,
            label=label,
        )
    # In full: a loss can differ from a constant in its sixth digit only.
    axes.ticklabel_format(axis="x", style="plain", useOffset=False)
    axes.xaxis.set_major_locator(MaxNLocator(3))
    axes.yaxis.set_major_locator(MaxNLocator(2, steps=[1, 2, 5]))
    axes.yaxis.set_major_formatter("{x:.0%}")
