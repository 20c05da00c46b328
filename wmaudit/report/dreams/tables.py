"""A dream's tables and sentences, for the page and the terminal alike."""

from wmaudit.core.text import counted
from wmaudit.dreams.result import (
    ERRORS,
    MIN_GAMES,
    DreamResult,
    Truth,
)
from wmaudit.report.tables import Cell, Number, Table
from wmaudit.stats.estimates import Estimate


def scope(result: DreamResult) -> str:
    rollouts = result.rollouts
    return (
        f"{counted(int(rollouts.real.sum()), 'imagined step')} in "
        f"{counted(len(rollouts.game), 'rollout')} from "
        f"{counted(result.games, 'fresh game')}, each replayed in the emulator."
    )


def findings(result: DreamResult) -> list[str]:
    """What the first detector achieves, and what this run cannot show."""
    lines = [_finding(result, name, truth) for name, truth in result.truths.items()]
    if result.threshold is None:
        return [
            "This run has no Linear Prior, so it has no linearity score, no threshold "
            "and no flagged steps. Its filmstrips are ranked by prior entropy instead.",
            *lines,
        ]
    share = result.truths["lpips"].detectors[result.detector].flagged
    return [
        f"The threshold, {result.threshold:.3g}, flags {_number(share, '.1%')} "
        "of imagined steps.",
        *lines,
    ]


def ground_truth(result: DreamResult) -> Table:
    rows: list[list[Cell]] = []
    for error, truth in _with_anomalies(result).items():
        first = truth.detectors[result.detector]
        for name, skill in truth.detectors.items():
            gain = "" if skill is first else _number(skill.gain, "+.2f")
            note = "" if skill.auc.interval else f"{truth.anomalies:,} to find"
            area = Number(skill.auc.value, ".2f", skill.auc.interval, note)
            precision = _number(skill.precision, ".0%")
            rows.append([ERRORS[error], result.labels[name], area, gain, precision])
        chance = Number(first.chance_precision.value, ".0%")
        rows.append([ERRORS[error], "Chance", Number(0.5, ".2f"), "", chance])
    flagging = (
        "A detector flags its highest tenth at each depth."
        if result.threshold is None
        else "The Linear Prior flags by its threshold; the others flag as many steps "
        "at each depth."
    )
    return Table(
        header=[
            "Error",
            "Detector",
            "AUC",
            f"Gain over {_named(result)}",
            "Precision",
        ],
        rows=rows,
        caption="An anomaly is among the worst tenth of errors at its depth, and AUC "
        "compares only steps of one depth. "
        f"Precision is the share of flagged steps that are anomalies. {flagging} "
        "Intervals are 95%, over whole games.",
    )


def by_depth(result: DreamResult) -> Table:
    rows: list[list[Cell]] = [
        [
            ERRORS[error],
            result.labels[name],
            Number(depth + 1, "d"),
            _number(truth.mean_by_depth[depth], ".2g"),
            _number(skill.auc_by_depth[depth]),
            _number(skill.precision_by_depth[depth], ".0%"),
        ]
        for error, truth in _with_anomalies(result).items()
        for name, skill in truth.detectors.items()
        for depth in range(result.options.horizon)
    ]
    header = ["Error", "Detector", "Depth", "Mean error", "AUC", "Precision"]
    return Table(header=header, rows=rows)


def _with_anomalies(result: DreamResult) -> dict[str, Truth]:
    return {name: truth for name, truth in result.truths.items() if truth.anomalies}


def _finding(result: DreamResult, error: str, truth: Truth) -> str:
    if not truth.anomalies:
        return (
            f"{ERRORS[error]}: no step was further off than another of its depth, "
            "so there is nothing to detect."
        )
    area, name = truth.detectors[result.detector].auc, _named(result)
    if area.interval is None:
        return (
            f"{ERRORS[error]}: too little data to judge {name}. An interval needs "
            f"anomalies in {MIN_GAMES} games that differ. Give more --games or --steps."
        )
    low, high = area.interval
    how = "above" if low > 0.5 else "below" if high < 0.5 else "not distinct from"
    return (
        f"{ERRORS[error]}: {name} is {how} chance at finding errors of "
        f"{truth.least_anomaly:.2g} and more, with AUC {_number(area)}."
    )


def _named(result: DreamResult) -> str:
    """The first detector, within a sentence."""
    first = result.detectors[0]
    return f"the {first.label}" if first.of_prior else first.label.lower()


def _number(estimate: Estimate, spec: str = ".2f") -> Number:
    return Number(estimate.value, spec, estimate.interval)
