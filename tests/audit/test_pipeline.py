import dataclasses
import json

import numpy as np
import pytest

from tests.audit import toys
from wmaudit.audit import records
from wmaudit.audit.examination import Options, Reference
from wmaudit.audit.inference import exposure
from wmaudit.audit.pipeline import audit
from wmaudit.audit.protocols import blocks, paper
from wmaudit.audit.protocols.windows import training_data
from wmaudit.audit.result import POLICIES, Verdict
from wmaudit.audit.validation.planted import PlantedModel
from wmaudit.core.errors import UserError
from wmaudit.nets import perceptual as lpips

WITHHELD = [0, 1] * 12
CANARIES = (4, 5, 6, 9)


class Complete(PlantedModel):
    """Has every optional method. Its decoder alone remembers nothing."""

    notes = ("A note from the model.",)

    def latent_loss(self, frames, actions, seed):
        return 3 * self.nll(frames, actions, seed)

    def reconstruct(self, frames, actions, seed):
        return np.full(frames.shape, 0.5, np.float32)


class Minimal(PlantedModel):
    nll = None


def run_audit(model, sample, **options):
    return audit(model, sample, "toy", Options(**{"sizes": toys.SIZES, **options}))


def values(result):
    return {score.name: score.values for score in result.scores}


@pytest.fixture(scope="module")
def sample():
    return blocks.matched(*toys.run(WITHHELD, CANARIES))


@pytest.fixture(scope="module")
def small():
    return blocks.matched(*toys.run([0, 1, 0]))


@pytest.fixture(scope="module")
def leaky(sample):
    return run_audit(Complete(toys.ACTIONS, training_data(sample.bank), 0.8), sample)


def test_a_memoriser_is_found_by_every_attack(leaky):
    assert leaky.verdict is Verdict.LEAK
    assert (leaky.member_units, leaky.non_member_units) == (10, 10)
    assert list(leaky.attacks) == ["reconstruction", "loss", "divergence", "latent"]
    for attack in ("reconstruction", "loss", "latent"):
        figures = leaky.attacks[attack].figures
        assert figures.auc > 0.9 and figures.cohens_d < -1
        assert leaky.p_value <= figures.p_value < 0.05
    assert leaky.attacks["divergence"].figures.auc > 0.75
    assert "A note from the model." in leaky.notes
    assert leaky.controls.power.detectable_auc is None


def test_the_breakdown_scores_decoder_dynamics_and_rollout_apart(leaky, sample):
    decoder = leaky.breakdown["decoder"]

    expected = [np.mean((w.clip.frames / 255 - 0.5) ** 2) for w in sample.windows]
    np.testing.assert_allclose(decoder.values, expected, rtol=1e-4)
    assert decoder.figures.p_value is None  # It is no attack.
    assert leaky.breakdown["dynamics"] is leaky.attacks["latent"]
    assert leaky.breakdown["rollout"] is leaky.attacks["reconstruction"]


def test_canaries_and_ages_divide_the_blocks_between_them(leaky):
    assert (leaky.canaries.members, leaky.canaries.non_members) == (2, 2)
    assert leaky.canaries.attacks["loss"].auc == 1
    assert leaky.canaries.p_value == pytest.approx(1 / 6, abs=0.02)  # 4 choose 2.
    older, younger = leaky.ages
    assert older.oldest == 24 * 128 and younger.youngest == 50
    assert older.youngest > younger.oldest
    assert [group.members + group.non_members for group in leaky.ages] == [10, 10]


def test_the_headline_divergence_is_the_mean_over_policies(leaky):
    each = [values(leaky)[f"divergence_{policy}_h45"] for policy in POLICIES]

    np.testing.assert_allclose(leaky.attacks["divergence"].values, np.mean(each, 0))


def test_no_canary_is_among_the_most_exposed_windows(sample):
    lowest_first = np.array([not w.info.canary for w in sample.windows], float)

    ranked = exposure.ranked(sample, lowest_first, np.zeros(len(lowest_first), bool))

    exposed = [row.window for row in ranked.values()]
    assert [(w.member, w.canary) for w in exposed] == [(True, False)] * 10
    assert len({window.unit for window in exposed}) == 10


def test_examples_show_the_rollouts_that_were_scored(leaky, sample):
    assert [strip.window.member for strip in leaky.examples] == [True, False]
    assert [s.window for s in leaky.most_exposed] == [
        r.window for r in leaky.exposure[:4]
    ]
    assert len(leaky.matches) == 2 * len(POLICIES)
    played = np.concatenate([clip.frames for clip in sample.bank])
    for strip in leaky.examples:
        start = strip.window.place.start + 5
        np.testing.assert_array_equal(strip.truth, played[start : start + 45])
    for match in leaky.matches:
        start = match.place.start
        np.testing.assert_array_equal(match.nearest, played[start : start + 45])
        assert match.lpips.mean() == pytest.approx(match.score, abs=1e-5)
        assert match.trained_on == (not WITHHELD[start // 128])
        assert match.window.place.start % 128 == 39


def test_the_records_hold_the_contract_and_a_row_per_window(leaky):
    stored = json.loads(json.dumps(records.as_json(leaky), allow_nan=False))
    header, *rows = records.as_csv(leaky).splitlines()

    assert (stored["verdict"], stored["p_value"]) == ("leak", leaky.p_value)
    for attack in ("reconstruction", "loss", "divergence"):
        figures = stored["attacks"][attack]
        assert figures == stored["scores"][f"{attack}_h45"]
        assert None not in figures.values()
        assert figures.keys() >= {
            *("auc", "auc_interval", "cohens_d", "p_value"),
            *("tpr_at_1pct_fpr", "tpr_at_10pct_fpr"),
        }
    column = header.split(",").index("loss_h30")
    written = [float(row.split(",")[column]) for row in rows]
    assert written == values(leaky)["loss_h30"].tolist()


def test_a_model_that_saw_nothing_shows_no_leak_and_its_power(sample):
    result = run_audit(PlantedModel(toys.ACTIONS), sample, attacks=["loss"])

    assert result.verdict is Verdict.NO_LEAK_FOUND
    assert f"{result.controls.power.detectable_auc:.2f}" in result.summary
    assert "Attacks run: loss." in result.summary
    assert records.as_json(result)["attacks"]["divergence"]["auc"] is None


def test_prediction_is_set_against_repeating_the_last_frame(small):
    class Black(PlantedModel):
        def decode(self, states):
            return 0 * states

    found = run_audit(Black(toys.ACTIONS), small, attacks=["loss"]).prediction

    frames = np.stack([w.clip.frames / 255 for w in small.windows if not w.info.member])
    expected = (
        np.mean(frames[:, 5:] ** 2),
        np.mean((frames[:, 5:] - frames[:, 4:5]) ** 2),
    )
    assert (found.error, found.repeat_last_frame) == pytest.approx(expected, rel=1e-4)


def test_references_reveal_a_leak_that_hard_windows_hide(sample):
    faint = PlantedModel(toys.ACTIONS, training_data(sample.bank), strength=0.01)
    references = dict.fromkeys("ab", Reference(lambda: PlantedModel(toys.ACTIONS)))

    result = run_audit(faint, sample, attacks=["loss"], references=references)

    areas = {c.method: c.attacks["loss"].figures.auc for c in result.calibrations}
    assert result.attacks["loss"].figures.p_value > 0.05
    assert areas["reference"] == areas["lira"] == 1
    assert result.decided_by.figures.p_value == result.p_value
    assert result.verdict is Verdict.LEAK


def test_scores_follow_the_papers_equations(small):
    class Still(PlantedModel):
        def imagine(self, state, actions, seed):
            return np.float32(state.context[:, -1:].repeat(actions.shape[1], 1) / 255)

    scores = values(
        run_audit(Still(toys.ACTIONS), small, attacks=["reconstruction", "loss"])
    )

    frames = small.windows[1].clip.frames
    embedded = np.asarray(lpips.embed(frames), float)
    for horizon in (15, 30, 45):
        apart = ((embedded[5 : 5 + horizon] - embedded[4]) ** 2).sum(1)
        steps = np.diff(frames[: 5 + horizon] / 255, axis=0)
        found = [scores[f"{name}_h{horizon}"][1] for name in ("reconstruction", "loss")]
        assert found == pytest.approx([apart.mean(), np.mean(steps**2) / 2], rel=1e-4)


def test_the_model_is_given_the_right_steps_and_policies(small):
    contexts, plans = [], []

    class Spy(PlantedModel):
        def encode(self, frames, actions, seed):
            contexts.append((frames[0], actions[0], seed[0]))
            return super().encode(frames, actions, seed)

        def imagine(self, state, actions, seed):
            plans.append(actions[0])
            return super().imagine(state, actions, seed)

    one = dataclasses.replace(small, windows=small.windows[1:2])
    run_audit(Spy(toys.ACTIONS), one, attacks=["reconstruction", "divergence"])

    clip = one.windows[0].clip
    for frames, actions, _ in contexts[:7]:
        np.testing.assert_array_equal(frames, clip.frames[:5])
        np.testing.assert_array_equal(actions, clip.actions[:4])
    assert len({seed for _, _, seed in contexts[:4]}) == 4
    np.testing.assert_array_equal(plans[:4], [clip.actions[4:]] * 4)
    noop, random, repeat = plans[4:7]
    assert not noop.any() and len(set(repeat)) == 1
    assert set(random) == set(range(toys.ACTIONS))


def test_scores_depend_on_the_seed_and_not_on_batches(small):
    model = PlantedModel(toys.ACTIONS)
    fewer = dataclasses.replace(small, windows=small.windows[:0:-1])
    one_by_one = dataclasses.replace(toys.SIZES, batch=1, group=2)

    usual, again = (run_audit(model, small) for _ in range(2))
    alone = values(run_audit(model, fewer, sizes=one_by_one))
    reseeded = values(run_audit(model, small, seed=1))

    assert usual.verdict is Verdict.TOO_LITTLE_DATA
    assert records.as_json(usual) == records.as_json(again)
    for name, scores in values(usual).items():
        if name != "best_h45":  # It is relative to the other windows.
            np.testing.assert_allclose(alone[name], scores[:0:-1], atol=3e-6)
    assert all(reseeded["reconstruction_h45"] != values(usual)["reconstruction_h45"])


def test_a_model_without_nll_gets_the_other_attacks_and_is_told(small):
    result = run_audit(Minimal(toys.ACTIONS), small)

    assert list(result.attacks) == ["reconstruction", "divergence"]
    assert "`nll`" in result.skipped["loss"]
    with pytest.raises(UserError, match="no `nll` method"):
        run_audit(Minimal(toys.ACTIONS), small, attacks=["loss"])


def test_with_nothing_withheld_yet_scores_are_written_and_figures_are_null():
    steps, ledger = toys.run([0, 0, 0])
    sample = blocks.matched(steps, dataclasses.replace(ledger, holdout=0.1))

    result = run_audit(PlantedModel(toys.ACTIONS), sample)

    stored = records.as_json(result)
    assert (stored["verdict"], stored["p_value"]) == ("too_little_data", None)
    assert set(stored["attacks"]["loss"].values()) == {None}
    assert np.isfinite(result.attacks["loss"].values).all()


def test_the_papers_bank_finds_a_leak_in_no_model_and_the_verdict_does_not(monkeypatch):
    monkeypatch.setattr(paper, "WINDOWS", 12)
    others = [toys.play([128], seed) for seed in range(100, 112)]
    sample = paper.against_random_play(toys.run([0] * 60), others, seed=0)

    result = run_audit(PlantedModel(toys.ACTIONS), sample)

    assert [row.horizon for row in result.paper_table] == [15, 30, 45]
    for row in result.paper_table:
        assert row.divergence_min_ks_p == min(row.divergence_ks_p.values()) < 0.01
        assert tuple(row.divergence_ks_p) == POLICIES
        assert None not in dataclasses.astuple(row)
    assert result.verdict is Verdict.NO_LEAK_FOUND


@pytest.mark.parametrize(
    "options", [{"attacks": "loss"}, {"attacks": []}, {"seed": -1}]
)
def test_bad_options_are_refused(options):
    with pytest.raises(UserError):
        Options(**options)
