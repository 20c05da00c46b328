"""Audits whose right verdict is known, from episode files to audit.json."""

import csv
import json
import zlib

import numpy as np
import pytest

from tests.audit import toys
from wmaudit.api import audit_model
from wmaudit.audit.inference import judgement
from wmaudit.audit.inference.units import Units
from wmaudit.audit.result import (
    BlindControl,
    Doubt,
    Place,
    PValues,
    Verdict,
    WindowInfo,
)
from wmaudit.audit.validation.planted import GreyModel, PlantedModel

CHEAP = ["loss"]


def clips(count, seed, length=50):
    rng = np.random.default_rng(seed)
    return [toys.clip(rng, length) for _ in range(count)]


@pytest.fixture
def audit(tmp_path):
    def run(model, members, others, attacks=CHEAP, **options):
        for side, each in (("in", members), ("out", others)):
            (tmp_path / side).mkdir(exist_ok=True)
            for n, clip in enumerate(each):
                np.savez(
                    tmp_path / side / f"{n}", frames=clip.frames, actions=clip.actions
                )
        return audit_model(
            model, tmp_path / "in", tmp_path / "out", attacks=attacks, **options
        )

    return run


def test_three_recitals_are_named_and_the_model_is_not_cleared(audit, tmp_path):
    members = clips(40, 0)
    model = PlantedModel(toys.ACTIONS, members[:3])

    audit(model, members, clips(40, 1), out=tmp_path / "audit")

    stored = json.loads((tmp_path / "audit" / "audit.json").read_text())
    names = [f"members/{n}.npz" for n in range(3)]
    assert (stored["verdict"], stored["doubts"]) == ("inconclusive", ["recital"])
    assert len({place["unit"] for place in stored["recited"]}) == 3
    assert stored["controls"]["power"]["detectable_auc"] is None
    assert "80%" not in stored["summary"]
    with (tmp_path / "audit" / "scores.csv").open() as file:
        assert [
            r["source"] for r in csv.DictReader(file) if r["recited"] == "1"
        ] == names
    assert names[2] in (tmp_path / "audit" / "evidence.html").read_text(
        encoding="utf-8"
    )


@pytest.mark.parametrize("offset", [0, -5, 10])
def test_a_recital_by_the_loss_alone_is_named_whatever_its_zero(audit, offset):
    members = clips(20, 0)

    class Lookup(PlantedModel):
        def nll(self, frames, actions, seed):
            seen = [
                any(np.array_equal(f, m.frames) for m in members[:3]) for f in frames
            ]
            usual = 1 + np.random.default_rng(seed).random(actions.shape) / 4
            return offset + usual * ~np.array(seen)[:, None]

    result = audit(Lookup(toys.ACTIONS), members, clips(20, 1))

    assert result.verdict is not Verdict.NO_LEAK_FOUND
    assert len(result.recited) == 3


def test_a_model_that_predicts_both_sides_exactly_recites_nothing(audit):
    members, others = clips(12, 0), clips(12, 1)
    model = PlantedModel(toys.ACTIONS, members[:6] + others[:6])

    result = audit(model, members, others)

    assert (result.verdict, result.recited) == (Verdict.NO_LEAK_FOUND, ())


class StepByStep(PlantedModel):
    """Repeats the last frame, but has no loss on the steps that it `knows`."""

    def __init__(self, knows):
        super().__init__(toys.ACTIONS)
        self.knows = knows

    def nll(self, frames, actions, seed):
        known = [
            [self.knows(f[t : t + 2].tobytes()) for t in range(49)] for f in frames
        ]
        return super().nll(frames, actions, seed) * ~np.array(known)


def steps_of(clips):
    return {c.frames[t : t + 2].tobytes() for c in clips for t in range(len(c) - 1)}


def test_a_recital_that_straddles_two_windows_is_named(audit):
    members = clips(20, 0, length=140)
    model = StepByStep(steps_of(c.cut(25, 70) for c in members[:3]).__contains__)

    result = audit(model, members, clips(20, 1, 140))

    assert {w.place.source for w in result.recited} == {
        f"members/{n}.npz" for n in range(3)
    }
    assert result.verdict is not Verdict.NO_LEAK_FOUND


@pytest.mark.parametrize("constant", [0.919, -3])
def test_a_constant_in_a_likelihood_hides_no_recital(audit, constant):
    class Gaussian(StepByStep):
        def nll(self, frames, actions, seed):
            return constant + super().nll(frames, actions, seed)

    members = clips(30, 0)

    result = audit(Gaussian(steps_of(members[:3]).__contains__), members, clips(30, 1))

    assert len(result.recited) == 3


def test_one_easy_non_member_does_not_hide_twelve_recitals(audit):
    members, others = clips(50, 0), clips(50, 1)

    result = audit(
        StepByStep(steps_of(members[:12] + others[:1]).__contains__), members, others
    )

    assert len(result.recited) == 12 and result.verdict is not Verdict.NO_LEAK_FOUND


@pytest.mark.parametrize("surprises", [0.07, 0.2, 0.4])
def test_a_simulator_that_is_exact_between_surprises_recites_nothing(audit, surprises):
    model = StepByStep(lambda step: zlib.crc32(step) / 2**32 > surprises)

    assert audit(model, clips(90, 0), clips(12, 1)).recited == ()


def test_divergence_alone_states_its_own_coverage(audit, tmp_path):
    model, out = PlantedModel(toys.ACTIONS), tmp_path / "audit"

    result = audit(model, clips(1, 0, 200), clips(1, 1, 200), ["divergence"], out=out)

    assert result.coverage == 1 / 4
    assert len((out / "scores.csv").read_text().splitlines()) == 3


def test_known_operators_are_told_from_strangers_in_two_folders(tmp_path):
    rng, known = np.random.default_rng(0), []
    for who in range(12):
        for side in ("in", "out")[who >= 9 :]:
            (tmp_path / side / str(who)).mkdir(parents=True)
            for n in range(2):
                clip = toys.clip(rng, 50)
                known += [clip] * (who < 9)
                file = tmp_path / side / str(who) / str(n)
                np.savez(file, frames=clip.frames, actions=clip.actions)
    model = PlantedModel(toys.ACTIONS, known, 0.9)

    result = audit_model(model, tmp_path / "in", tmp_path / "out", attacks=CHEAP)

    assert (result.unit, result.member_units, result.non_member_units) == (
        "episode",
        18,
        18,
    )
    assert (result.verdict, result.groups.verdict) == ("no_leak_found", "leak")
    assert (result.groups.known, result.groups.strangers) == (9, 3)


def test_a_recital_anywhere_in_an_episode_is_found(audit):
    members = clips(12, 0, length=230)
    memory = [
        clip.cut(45 * (n % 5), 45 * (n % 5) + 50) for n, clip in enumerate(members)
    ]

    result = audit(PlantedModel(toys.ACTIONS, memory), members, clips(12, 1, 230))

    assert (result.verdict, result.coverage) == (Verdict.LEAK, 1)
    assert {w.place.start for w in result.recited} == {0, 45, 90, 135, 180}


def test_a_likelihood_given_for_a_loss_is_a_leak_with_a_hint(audit):
    class Reversed(PlantedModel):
        def nll(self, frames, actions, seed):
            return -super().nll(frames, actions, seed)

    members = clips(12, 0)

    result = audit(Reversed(toys.ACTIONS, members, 0.9), members, clips(12, 1))

    assert result.verdict is Verdict.LEAK and result.attacks["loss"].figures.auc == 0
    assert "higher" in result.summary and "log-likelihood" in "".join(result.caveats)


class Noise(GreyModel):
    """It ignores its seed too."""

    rng = np.random.default_rng(0)

    def decode(self, states):
        return self.rng.random(states.shape, np.float32)


class ConstantLoss(PlantedModel):
    def nll(self, frames, actions, seed):
        return np.zeros(actions.shape)


@pytest.mark.parametrize("kind", [GreyModel, Noise, ConstantLoss])
def test_a_model_that_ignores_its_input_is_not_cleared(audit, kind):
    result = audit(kind(toys.ACTIONS), clips(12, 0), clips(12, 1))

    assert (result.verdict, result.doubts) == ("inconclusive", (Doubt.IGNORES_INPUT,))


def test_a_loss_that_answers_the_past_is_enough(audit):
    class OnlyLoss(GreyModel):
        nll = PlantedModel.nll

    result = audit(OnlyLoss(toys.ACTIONS), clips(12, 0), clips(12, 1))

    assert result.verdict is Verdict.NO_LEAK_FOUND


@pytest.mark.parametrize("same_actions", [False, True])
def test_frames_that_never_change_clear_no_model(audit, same_actions):
    members, others = clips(12, 0), clips(12, 1)
    for clip in members + others:
        clip.frames[:] = 0
        clip.actions[:] *= not same_actions

    result = audit(PlantedModel(toys.ACTIONS), members, others)

    assert result.verdict is Verdict.INCONCLUSIVE
    assert Doubt.STILL_FRAMES in result.doubts


def test_members_given_as_non_members_clear_no_model(audit):
    members = clips(12, 0)

    result = audit(PlantedModel(toys.ACTIONS, members), members, members)

    assert result.verdict is Verdict.INCONCLUSIVE and Doubt.SEEN in result.doubts


def test_longer_members_are_a_confound_with_a_name(audit):
    result = audit(PlantedModel(toys.ACTIONS), clips(12, 0, 140), clips(12, 1))

    assert result.verdict is Verdict.CONFOUNDED and "by length" in result.summary


@pytest.mark.parametrize(
    ("unit", "sides", "blind_p", "decides", "p_value", "doubts", "expected"),
    [
        ("block", (50, 9), 0.001, True, 0.001, [Doubt.RECITAL], "too_little_data"),
        ("block", (50, 10), 0.001, True, 0.001, [], "confounded"),
        ("block", (50, 10), 0.001, True, 0.9, [Doubt.RECITAL], "confounded"),
        ("block", (50, 10), 0.001, False, 0.001, [], "leak"),
        ("block", (50, 10), 0.05, True, 0.049, [Doubt.IGNORES_INPUT], "leak"),
        ("block", (50, 10), 0.5, True, 0.05, [Doubt.RECITAL], "inconclusive"),
        ("block", (50, 10), 0.5, True, 0.05, [], "no_leak_found"),
        ("group", (9, 3), 0.5, True, 0.01, [], "leak"),
        ("group", (4, 4), 0.5, True, 0.01, [], "too_little_data"),
        ("group", (50, 2), 0.5, True, 0.01, [], "too_little_data"),
    ],
)
def test_verdicts_in_order_of_precedence(
    unit, sides, blind_p, decides, p_value, doubts, expected
):
    place, member = Place(source="toy", start=0), np.repeat([True, False], sides)
    windows = [WindowInfo(place=place, unit=n, member=m) for n, m in enumerate(member)]
    blind = BlindControl(auc=0.7, p_value=blind_p, sign=None, decides=decides)
    test = judgement.Test(PValues(p_value), {}, detectable_auc=0.9)

    assert (
        judgement.decide(Units.tested(windows), unit, blind, test, doubts) == expected
    )
