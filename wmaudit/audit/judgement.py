"""From scores and labels to a verdict. This is all that the labels ever touch."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wmaudit.audit import controls, statistics, verdict
from wmaudit.audit.columns import Column, Columns
from wmaudit.audit.result import ATTACKS, BlindControl, PowerControl, Verdict
from wmaudit.audit.units import Units


class Judgement(NamedTuple):
    verdict: Verdict
    p_value: float | None
    adjusted: dict[Column, float]
    blind: BlindControl
    power: PowerControl


def judge(
    scores: Columns, features: NDArray, units: Units, by_coin: bool, seed: int
) -> Judgement:
    adjusted, detectable = in_joint_test(scores, units, seed)
    p_value = min(adjusted.values(), default=None)
    blind = controls.blind(units.means(features), units.member, not by_coin, seed)
    return Judgement(
        verdict.decide(units, blind, p_value),
        p_value,
        adjusted,
        blind,
        PowerControl(detectable_auc=detectable, power=statistics.POWER),
    )


def in_joint_test(
    scores: Columns, units: Units, seed: int
) -> tuple[dict[Column, float], float | None]:
    """Each attack score's adjusted p-value, and the AUC that the test can detect."""
    if not units.fewest:
        return {}, None
    tested = [column for column in scores if column.attack in ATTACKS]
    means = units.means(np.stack([scores[column] for column in tested], axis=1))
    test = statistics.joint_test(means, units.member, seed)
    detectable = statistics.detectable_auc(
        units.members, units.non_members, test.critical
    )
    return dict(zip(tested, test.adjusted.tolist(), strict=True)), detectable
