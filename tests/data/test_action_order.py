"""Actions that are out of step are refused, and those of any real policy are not."""

from pathlib import Path

import numpy as np
import pytest

from tests import robot
from tests.audit import toys
from tests.recordings import episode_of
from wmaudit.api import audit_model
from wmaudit.audit.validation import footage
from wmaudit.audit.validation.planted import PlantedModel
from wmaudit.core.errors import UserError
from wmaudit.core.specs import Continuous, Discrete
from wmaudit.data import scenes
from wmaudit.data.action_order import EARLY, LATE, ON_TIME, check, onset
from wmaudit.runs.presets import make_config
from wmaudit.runs.recordings import MEMBERS, import_dataset


def onsets(recorded, spec):
    """As they are, a step late, and a step early."""
    cuts = [(slice(None),) * 2, (np.s_[1:], np.s_[:-1]), (np.s_[:-1], np.s_[1:])]
    return [
        onset((episode_of(f[seen], a[taken]) for f, a in recorded), spec)
        for seen, taken in cuts
    ]


def test_the_order_of_a_robots_actions_shows_in_its_frames():
    rng = np.random.default_rng(0)
    recorded = [scenes.episode(scenes.operator(0, n), rng, 80, 32) for n in range(6)]

    assert onsets(recorded, scenes.ACTIONS) == [ON_TIME, LATE, EARLY]


def test_the_order_of_a_players_actions_shows_in_the_emulator():
    steps = footage.play("boxing", 32, 600, 0).steps

    assert onsets([(steps.frame, steps.action[:-1])], Discrete(18))[:2] == [
        ON_TIME,
        LATE,
    ]


@pytest.mark.parametrize("seed", range(5))
def test_a_policy_that_only_reacts_to_what_it_sees_is_not_late(seed):
    rng, recorded = np.random.default_rng(seed), []
    for _ in range(8):
        places = np.cumsum(rng.integers(-2, 3, 100)).clip(-12, 12) + 12
        frames = np.zeros((100, 32, 32, 3), np.uint8)
        for frame, x in zip(frames, places, strict=True):
            frame[12:20, x : x + 8] = 255
        # It follows the object's recent drift, and has no effect on the frames.
        drift = places - np.r_[[places[0]] * 3, places[:-3]]
        recorded.append((frames, np.int32(drift > 0)[:-1]))

    assert onsets(recorded, Discrete(2))[0] is None


@pytest.mark.parametrize("length", [1, 2, 9, 30])
@pytest.mark.parametrize("moving", [0, 1])
def test_few_steps_or_still_ones_show_no_order(length, moving):
    saved = robot.episode(0, length=max(length, 2))
    frames, actions = moving * saved["frames"][:length], saved["actions"][: length - 1]
    count = 3 if moving else 300

    assert (
        onset(
            [episode_of(frames, moving * actions)] * count,
            Continuous.unit(2),
        )
        is None
    )


def test_one_side_out_of_step_is_left_to_the_blind_control():
    check({Path("in"): ON_TIME, Path("out"): LATE}, "auto")
    check({Path("slow"): EARLY}, "follow")
    with pytest.raises(UserError, match=r"^out has actions"):
        check({Path("in"): None, Path("out"): LATE}, "auto")


def store_late(folder):
    for path in folder.iterdir():
        saved = dict(np.load(path))
        rows = saved["actions"][[0, *range(len(saved["frames"]) - 1)]]
        np.savez(path, frames=saved["frames"], actions=rows)
    return folder


def test_training_takes_leading_actions_only_when_told(tmp_path):
    late, right = store_late(robot.record(tmp_path / "a")), robot.record(tmp_path / "b")

    def rows(data, **settings):
        config = make_config({"data": str(data), "holdout": 0.0, **settings})
        return np.array(import_dataset(tmp_path / "run", config).rows(MEMBERS).action)

    for data, order, other in [
        (late, "auto", "lead"),
        (late, "follow", "lead"),
        (right, "lead", "follow"),
    ]:
        with pytest.raises(UserError, match=f"out of step.*\nGive --actions={other}"):
            rows(data, actions=order)
    assert not (tmp_path / "run").exists()
    np.testing.assert_array_equal(rows(late, actions="lead"), rows(right))
    np.testing.assert_array_equal(
        rows(late, check_actions=False)[1:59], rows(right)[:58]
    )


def test_an_audit_takes_leading_actions_only_when_told(tmp_path):
    def scores(sides, **options):
        result = audit_model(PlantedModel(5), *sides, attacks=["loss"], **options)
        return result.attacks["loss"].values

    sides = [toys.save_episodes(tmp_path / str(seed), 5, seed) for seed in (0, 1)]
    expected = scores(sides)
    for side in sides:
        store_late(side)

    with pytest.raises(UserError, match="--actions=lead"):
        scores(sides)
    np.testing.assert_array_equal(scores(sides, actions="lead"), expected)
