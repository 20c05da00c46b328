import dataclasses

import numpy as np
import pytest

from tests.report import made_up
from wmaudit.audit.result import PValues, Verdict
from wmaudit.report.audit import findings, tables


def with_best(members, non_members, auc=0.8, **changes):
    best = made_up.audit().best
    best = dataclasses.replace(
        best,
        members=np.array(members, float),
        non_members=np.array(non_members, float),
        figures=dataclasses.replace(best.figures, auc=auc),
    )
    return made_up.audit(best=best, non_member_units=len(non_members), **changes)


@pytest.mark.parametrize(
    ("members", "non_members", "said"),
    [
        # Of 39 non-members, one may lie lower: (1 + 1) / 40 is 1 in 20.
        (
            [0.5] * 6 + [1.5] * 4,
            range(39),
            "20 outsiders, an attacker recognises 6 in 10",
        ),
        ([-1] + [50] * 49, range(39), "recognises 1 in 50 training blocks."),
        ([-1] * 99 + [50], range(39), "recognises nearly every training block."),
        ([-1] * 10, range(11), "1 in 12 outsiders, an attacker recognises every"),
        ([0] * 10, [0] * 39, "recognises no training block."),
    ],
)
def test_the_severity_is_the_share_found_at_a_rate_that_the_data_can_show(
    members, non_members, said
):
    assert said in findings.severity(with_best(members, non_members))


def test_members_that_score_higher_are_recognised_too():
    result = with_best([99] * 10, range(39), auc=0, tests=PValues(1, 0.001, 1))

    assert "recognises every" in findings.severity(result)


def test_only_a_verdict_has_a_severity_and_only_a_cleared_model_is_released():
    for verdict in Verdict:
        result = made_up.audit(verdict=verdict, extraction=None, recited=())

        advice = " ".join(findings.what_to_do(result))
        assert bool(findings.severity(result)) == (verdict in ("leak", "no_leak_found"))
        assert advice and ("To release" in advice) == (verdict == "no_leak_found")


def test_the_table_holds_the_score_that_decided():
    names = [row[0] for row in tables.main_table(made_up.audit()).rows]

    assert names == ["Best (combined)", "Reconstruction", "Loss", "loss_h45_lira *"]


def test_a_lower_bound_is_rounded_down():
    assert "any epsilon under 1.23 " in findings.epsilon(made_up.audit())


def test_an_exposed_group_outside_the_test_is_counted_and_stops_a_release():
    (row,) = made_up.audit().exposure
    window = dataclasses.replace(row.window, tested=False)
    group = dataclasses.replace(row, window=window, others=("a",) * 19)
    plain = dataclasses.replace(row, exposed=False, others=())

    result = made_up.audit(
        verdict=Verdict.NO_LEAK_FOUND, exposure=(group, plain), recited=()
    )

    said = findings.exposed(result)
    assert (
        "20 of 21 training recordings" in said and "20 are outside the verdict" in said
    )
    assert "Do not count this audit as a pass" in findings.what_to_do(result)[-1]
