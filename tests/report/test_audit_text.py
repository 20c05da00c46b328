import dataclasses
import io

import pytest
from rich.console import Console

from tests.report.made_up import AWKWARD, audit, bare_audit
from wmaudit.audit.result import BlindControl, Figures, Verdict
from wmaudit.report.audit_text import print_summary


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
def test_the_verdict_comes_with_its_summary_and_power(verdict):
    text = piped(bare_audit(verdict))

    assert f"Verdict: {verdict}\n{audit().summary}" in text
    assert "Power:" in text
    assert ("no evidence" in text) == (verdict in ("confounded", "too_little_data"))


@pytest.mark.parametrize(
    ("p_value", "decides", "meaning"),
    [
        (0.01, False, "any difference is chance"),
        (0.01, True, "could mistake that difference for a leak"),
        (0.5, True, "does not prove that the sets match"),
    ],
)
def test_the_blind_control_says_what_it_means(p_value, decides, meaning):
    blind = BlindControl(auc=0.7, p_value=p_value, decides=decides)
    controls = dataclasses.replace(audit().controls, blind=blind)

    assert meaning in " ".join(piped(audit(controls=controls)).split())


def test_a_leak_outside_the_headline_scores_is_pointed_out():
    whole = audit()
    weak = dataclasses.replace(whole.attacks["loss"], figures=Figures(p_value=0.2))

    text = piped(audit(attacks={"loss": weak}, scores=(weak, whole.scores[0])))

    assert "none of these headline scores, but in reconstruction_h15." in text
    assert "none of these" not in piped(whole)


def test_names_are_neither_markup_nor_terminal_codes():
    text = piped(audit(AWKWARD))

    assert "[/bold]" in text and "\\x1b[2J" in text
    assert "\x1b" not in text
