"""In this world each episode is a fixed picture, under noise that moves."""

import dataclasses
import itertools

import cv2
import numpy as np
import pytest

from tests.audit import toys
from wmaudit.audit.attacks.base import Task
from wmaudit.audit.attacks.sizes import Sizes
from wmaudit.audit.examination import Options
from wmaudit.audit.extraction.pipeline import extract
from wmaudit.audit.extraction.prompts import PROMPTS
from wmaudit.audit.inference.units import Units
from wmaudit.audit.models.checked import CheckedModel
from wmaudit.audit.pipeline import audit
from wmaudit.audit.protocols import folders
from wmaudit.audit.result import Verdict
from wmaudit.core.progress import silent
from wmaudit.data.episodes import Episode


def episodes(count, seed):
    """The right half of each picture mirrors the left."""
    rng = np.random.default_rng(seed)
    made = []
    for number in range(count):
        left = rng.integers(200, size=(4, 2, 3)).repeat(8, 0).repeat(8, 1)
        left += rng.integers(50, size=left.shape)
        frames = np.hstack([left, left[:, ::-1]]) + rng.integers(5, size=(8, 32, 32, 3))
        cameras = {"frames": frames.astype(np.uint8)}
        made.append(Episode(f"{number}.npz", cameras, np.zeros(7, np.int32)))
    return made


class Simulator:
    """Knows the world's one law, and has seen no episode."""

    num_actions = 1

    def encode(self, frames, actions, seed):
        left = frames[:, -1, :, :16] / 255
        return np.concatenate([left, left[:, :, ::-1]], 2)

    def imagine(self, state, actions, seed):
        return state[:, None].repeat(actions.shape[1], 1)

    def decode(self, states):
        return states


class Memoriser(Simulator):
    """Draws the training frame that is nearest to what it is shown."""

    def __init__(self, members):
        self.memory = np.stack([each.frames[3] for each in members]) / 255

    def encode(self, frames, actions, seed):
        apart = np.square(frames[:, -1, None] / 255 - self.memory).sum((2, 3, 4))
        return self.memory[apart.argmin(1)]


def extraction(model, members, non_members):
    sample = folders.sample(members, non_members, group_by="none")
    task = Task(CheckedModel(model), sample, 0, Sizes(batch=16), silent)
    return extract(task, Units.tested([window.info for window in sample.windows]))


def test_a_memoriser_gives_up_its_frames_to_every_prompt():
    members = episodes(20, 0)

    found = extraction(Memoriser(members), members, episodes(10, 1))

    assert found.found and found.excess == len(found.members) == 20
    assert [each.non_members for each in found.prompts] == [0, 0, 0]
    assert all(each.members >= 10 and each.p_value < 0.01 for each in found.prompts)
    for likeness in found.likenesses:
        number = int(
            likeness.place.source.removeprefix("members/").removesuffix(".npz")
        )
        assert likeness.place.start == 3
        np.testing.assert_array_equal(likeness.original, members[number].frames[3])
        np.testing.assert_array_equal(likeness.drawn, likeness.original)


def test_a_perfect_simulator_redraws_both_sides_and_is_not_accused():
    found = extraction(Simulator(), episodes(30, 0), episodes(10, 1))

    weights, half_hidden, _ = found.prompts
    assert (half_hidden.members, half_hidden.non_members) == (30, 10)
    assert weights.p_value > 0.05
    assert not found.found and found.excess == 0


def test_a_model_that_hands_back_its_prompt_has_extracted_nothing():
    model = Simulator()
    model.encode = lambda frames, actions, seed: frames[:, -1] / 255

    found = extraction(model, episodes(10, 0), episodes(10, 1))

    assert not found.found and not any(each.members for each in found.prompts[1:])


def test_the_weights_alone_are_shown_nothing_of_the_data():
    def shown(seed):
        model, calls = Simulator(), []
        encode = model.encode
        model.encode = lambda *given: calls.append(given) or encode(*given)
        sides = [
            [dataclasses.replace(e, actions=e.actions + seed) for e in episodes(4, s)]
            for s in (2 * seed, 2 * seed + 1)
        ]
        extraction(model, *sides)
        return calls[:64]  # Four batches of it, each with four draws and rounds.

    np.testing.assert_equal(shown(0), shown(1))


@pytest.mark.parametrize("shape", [(32, 32), (45, 70)])
def test_what_a_prompt_hides_is_apart_from_what_it_shows(shape):
    frames = np.random.default_rng(0).random((2, *shape, 3), np.float32)

    for prompt in PROMPTS:
        np.testing.assert_allclose(prompt.known(prompt.hidden(frames)), 0, atol=1e-6)
    if shape == (32, 32):
        cells = cv2.resize(frames[0], (8, 8), interpolation=cv2.INTER_AREA)
        np.testing.assert_allclose(PROMPTS[2].known(frames)[0, ::4, ::4], cells, 1e-5)


def test_a_room_that_can_be_redrawn_counts_for_its_group_and_for_no_episode():
    rooms, rng = episodes(12, 0), np.random.default_rng(0)

    def takes(numbers, each):
        for number, take in itertools.product(numbers, each):
            frames = rooms[number].frames.copy()
            frames[:, 14:18, 14:18] = rng.integers(256, size=(8, 4, 4, 3))
            yield Episode(f"{number}/{take}", {"frames": frames}, rooms[0].actions)

    sample = folders.sample(list(takes(range(9), "abc")), list(takes(range(12), "de")))
    options = Options(attacks=["reconstruction"], sizes=toys.SIZES)

    result = audit(Memoriser(rooms[:9]), sample, "", options)

    assert not result.extraction.found
    assert result.groups.extraction.found and result.groups.extraction.excess == 9
    assert result.groups.verdict is not Verdict.NO_LEAK_FOUND
