import dataclasses
import io

import pytest
from rich.console import Console

from tests.report.made_up import AWKWARD, audit, bare_audit
from wmaudit.audit.records import stored_step
from wmaudit.audit.result import (
    BlindControl,
    PredictionError,
    PValues,
    Verdict,
)
from wmaudit.report.audit.text import print_summary


def piped(result, encoding="utf-8"):
    pipe = io.TextIOWrapper(io.BytesIO(), encoding)
    print_summary(result, Console(file=pipe, width=80, force_terminal=False))
    pipe.seek(0)
    return pipe.read()


@pytest.mark.parametrize("encoding", ["utf-8", "ascii"])
def test_every_row_is_whole_within_80_columns(encoding):
    lines = piped(audit(), encoding).splitlines()

    rows = [" ".join(line.replace("|", " ").split()) for line in lines]
    assert "Reconstruction 0.812 (0.701 to 0.903) -1.25 12.5% 47.5% 0.0003" in rows
    assert "45 0.961 -2.50 n/a 100.0% 1.6e-10 1.6e-10 1.6e-10 1.6e-10" in rows
    assert max(map(len, lines)) <= 80


@pytest.mark.parametrize("verdict", Verdict)
def test_the_verdict_comes_with_its_summary_and_no_power_that_it_lacks(verdict):
    text = piped(bare_audit(verdict))

    assert f"Verdict: {verdict}\n{audit().summary}" in text
    assert "Power:" not in text
    assert "not asked. There is one operator." in text
    assert ("no evidence" in text) == (verdict in ("confounded", "too_little_data"))


@pytest.mark.parametrize(
    ("p_value", "decides", "meaning"),
    [
        (0.01, False, "any difference is chance"),
        (0.01, True, "could mistake the difference in length for a leak"),
        (0.5, True, "does not prove that the sets match"),
    ],
)
def test_the_blind_control_says_what_it_means(p_value, decides, meaning):
    blind = BlindControl(auc=0.7, p_value=p_value, sign="length", decides=decides)
    controls = dataclasses.replace(audit().controls, blind=blind)

    assert meaning in " ".join(piped(audit(controls=controls)).split())


def test_a_leak_outside_the_headline_scores_is_pointed_out():
    whole = audit()

    assert "reconstruction_h15 *" in piped(audit(decided_by=whole.scores[0]))
    assert "decided the verdict" not in piped(audit(decided_by=None))


def test_names_are_neither_markup_nor_terminal_codes():
    text = piped(audit(AWKWARD))

    assert "[/bold]" in text and "\\x1b[2J" in text
    assert "\x1b" not in text


def test_coverage_recitals_and_groups_stand_beside_the_verdict():
    text = " ".join(piped(audit()).split())

    assert "hold 99.9% of the frames" in text
    assert "Members recited almost exactly: runs/krull from frame 1,280." in text
    assert "whose data it saw: no_leak_found It does not tell" in text


@pytest.mark.parametrize(
    ("error", "baseline", "said"),
    [
        (1, 4, "0.25 times that of repeating the last frame, so it predicts"),
        (6, 4, "1.50 times that of repeating the last frame. It predicts no better"),
        (1, 0, "nothing to predict"),
    ],
)
def test_the_reader_is_told_whether_the_model_learnt_anything(error, baseline, said):
    prediction = PredictionError(error=error, repeat_last_frame=baseline)

    text = piped(audit(verdict=Verdict.NO_LEAK_FOUND, prediction=prediction))

    assert said in " ".join(text.split())


def test_a_leak_in_the_tail_alone_is_pointed_out():
    assert "in the tail" in piped(audit(tests=PValues(0.3, 0.9, 0.01)))
    assert "in the tail" not in piped(audit())


@pytest.mark.parametrize(
    ("stored", "step"),
    [
        ({"subject": "a, after 9 steps", "step": 12}, 12),
        (
            {
                "subject": "iris (full) on pong, after 100,000 steps and 20,000 idle ones"
            },
            120_000,
        ),
        ({"subject": "dreamer (demo) on krull, seed 0, after 6,144 steps"}, 6144),
        ({"subject": "mine:make"}, None),
    ],
)
def test_the_audited_checkpoint_is_known_in_every_releases_record(stored, step):
    assert stored_step(stored) == step
