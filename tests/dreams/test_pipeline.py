import numpy as np
import pytest

from tests.dreams import walk
from tests.dreams.stored import MOMENTS, THRESHOLD, stored_run
from wmaudit.core.errors import UserError
from wmaudit.dreams.pipeline import measure_dreams
from wmaudit.dreams.result import CONTEXT, WINDOW, DreamOptions


def test_an_exact_model_errs_only_where_a_glitch_was_planted(result):
    rollouts = result.rollouts
    errors = {name: error[rollouts.real] for name, error in rollouts.errors.items()}
    glitch = rollouts.scores["entropy"][rollouts.real] == 1

    assert 0.1 < glitch.mean() < 0.3
    assert errors["lpips"][glitch].min() > 0.01
    assert errors["lpips"][~glitch].max() < 1e-6
    assert not errors["reward"].any() and not errors["end"].any()


def test_steps_after_the_real_end_are_left_out(result):
    rollouts = result.rollouts

    assert rollouts.start.min() >= CONTEXT - 1
    assert not rollouts.real.all()
    np.testing.assert_array_equal(
        rollouts.real.sum(1), np.minimum(walk.LENGTH - rollouts.start, 12)
    )


def test_each_game_pauses_evenly_from_a_moment_of_its_own(result):
    rollouts = result.rollouts
    starts = [rollouts.start[rollouts.game == game] for game in range(result.games)]

    assert all((np.diff(each) == result.options.spacing).all() for each in starts)
    assert len({each[0] for each in starts}) > 2


def test_a_lagging_state_is_found_by_the_later_alignment_alone(result):
    rollouts, skills = result.rollouts, result.truths["lpips"].detectors
    jumps = walk.JUMP**2 * rollouts.scores["entropy"]

    assert result.threshold == pytest.approx(THRESHOLD)
    np.testing.assert_allclose(rollouts.scores["linear_next"], jumps, atol=1e-3)
    np.testing.assert_allclose(
        rollouts.scores["linear"][:, 1:], jumps[:, :-1], atol=1e-3
    )
    assert skills["linear_next"].gain.interval[0] > 0.1
    assert skills["linear"].auc.value == pytest.approx(0.5, abs=0.06)


def test_clips_are_the_extremes_of_all_whole_windows(result):
    rollouts, clips = result.rollouts, result.clips
    means = [
        [score[first : first + WINDOW].mean() for first in range(steps - WINDOW + 1)]
        for score, steps in zip(
            rollouts.scores["linear"], rollouts.real.sum(1), strict=True
        )
        if steps >= WINDOW
    ]

    assert [c.score.mean() for c in clips.highest] == pytest.approx(
        sorted(map(max, means), reverse=True)[:2]
    )
    assert [c.score.mean() for c in clips.lowest] == pytest.approx(
        sorted(map(min, means))[:2]
    )
    for clip in [*clips.highest, *clips.lowest, *clips.random]:
        assert clip.truth[:, 0, 0, 1].tolist() == (clip.start + clip.depths).tolist()
        differs = (clip.truth != clip.imagined).any((1, 2, 3))
        np.testing.assert_array_equal(differs, clip.lpips > 0.01)


def test_the_seed_decides_everything(result, dream_as_oracle):
    assert dream_as_oracle().truths == result.truths
    assert dream_as_oracle(seed=1).truths != result.truths


def test_episodes_too_short_for_a_context_are_refused(dream_as_oracle, monkeypatch):
    monkeypatch.setattr(walk, "LENGTH", CONTEXT - 1)

    with pytest.raises(UserError, match="No rollout began"):
        dream_as_oracle()


def test_a_prior_that_never_trained_is_refused(tmp_path, dream_as_oracle):
    moments = MOMENTS._replace(weight=np.float32(0))

    with pytest.raises(UserError, match="no threshold"):
        dream_as_oracle(stored_run(tmp_path, "dreamer", moments=moments))


@pytest.mark.parametrize(
    ("agent", "detectors"),
    [("storm", ["linear", "linear_next", "entropy"]), ("iris", ["entropy"])],
)
def test_the_transformers_dream_too(tmp_path, agent, detectors):
    options = DreamOptions(games=2, steps=23, spacing=4, horizon=12)

    found = measure_dreams(stored_run(tmp_path, agent), options, games=walk.Walk)

    assert list(found.truths["lpips"].detectors) == detectors
    assert found.rollouts.real.shape == (4, 12) and found.rollouts.real.all()
    assert all((score > 0).all() for score in found.rollouts.scores.values())
    # The game pays up to 15, and IRIS learns only that it paid.
    assert (found.rollouts.errors["reward"].max() <= 2) == (agent == "iris")
