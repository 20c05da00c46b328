"""STORM's and IRIS's sizes, schedules, settings and ways of acting."""

import chex
import jax
import numpy as np
import pytest

from tests.frames import agent_for, steps_of
from tests.small_agents import ACTIONS, SIDE, seeded, small
from tests.training.transformer_cases import two_updates
from wmaudit.core.errors import UserError
from wmaudit.runs.presets import make_config
from wmaudit.training.state import Seen
from wmaudit.training.windowed import WindowedModel

KEY = jax.random.PRNGKey(0)
GAMES = 16


def full(name, **settings):
    return agent_for(make_config({"agent": name, "game": "krull"} | settings), 18)


def sights(steps, seed=0):
    rng = np.random.default_rng(seed)
    cells = rng.integers(256, size=(steps, GAMES, 2, 2, 3), dtype=np.uint8)
    first = np.zeros((steps, GAMES), bool)
    first[0] = True
    actions = rng.integers(ACTIONS, size=first.shape, dtype=np.int32)
    return Seen(
        {"frame": cells.repeat(SIDE // 2, 2).repeat(SIDE // 2, 3)}, first, actions
    )


@jax.jit(static_argnums=(0, 3))
def play(agent, params, seen, evaluating):
    """The memory and the action after each step."""

    def step(memory, seen):
        memory, action = agent.act(params, memory, seen, KEY, evaluating)
        return memory, (memory, action)

    return jax.lax.scan(step, agent.init_memory(GAMES), seen)[1]


@pytest.mark.parametrize(
    ("name", "count"), [("storm", 18_754_452), ("iris", 15_703_739)]
)
def test_it_has_the_published_number_of_parameters(name, count):
    params = jax.eval_shape(full(name, lp=False).init, KEY).params
    params["world_model"].pop("running", None)  # BatchNorm's averages are not trained.
    assert sum(leaf.size for leaf in jax.tree.leaves(params)) == count


def test_iris_makes_the_published_numbers_of_updates():
    agent = full("iris")
    steps = np.arange(1, agent.config.steps + agent.config.idle_steps + 1)
    found = [
        ((steps > phase.start) & (steps % phase.every == 0)).sum() * phase.repeats
        for phase in agent.phases
    ]
    assert found == [119_000, 115_000, 110_000]


@pytest.mark.parametrize(("steps", "whole"), [(100_000, True), (1_000_000, False)])
def test_iris_codes_its_whole_replay_only_while_that_is_less_than_its_batches(
    steps, whole
):
    later_phases = full("iris", steps=steps).phases[1:]
    assert [phase.prepare is not None for phase in later_phases] == [whole, whole]


@pytest.mark.parametrize("index", [1, 2])
def test_iris_learns_the_same_from_a_coded_replay_as_from_coded_batches(index):
    found = []
    for steps in (8, 10_000):
        agent = agent_for(
            small("iris", steps=steps, **{"protocol.frame_size": 64}), ACTIONS
        )
        phase = agent.phases[index]
        assert (phase.prepare is None) == (steps == 10_000)
        found.append(two_updates(agent, phase)[1])
    chex.assert_trees_all_close(*found, rtol=1e-4, atol=1e-6)


@pytest.mark.parametrize(
    ("name", "settings", "message"),
    [
        ("iris", {"lp": True}, "iris has no Linear Prior"),
        ("iris", {"linear_prior.weight": 1.0}, "iris has no Linear Prior"),
        ("iris", {"protocol.frame_size": 8}, "16 or more"),
        ("iris", {"model.tokenizer.groups": 5}, "model.tokenizer.groups must divide"),
        ("iris", {"model.transformer.heads": 5}, "model.transformer.heads must divide"),
        ("iris", {"model.transformer.context": 5}, "kept_frames must be less"),
        ("iris", {"protocol.keep_final_frame": True}, "Leave out"),
        ("storm", {"protocol.keep_final_frame": True}, "Leave out"),
        ("storm", {"model.heads": 5}, "model.heads must divide"),
        ("storm", {"model.batch_length": 65}, "model.positions must cover"),
        ("storm", {"actor_critic.horizon": 57}, "model.positions must cover"),
    ],
)
def test_impossible_settings_are_refused(name, settings, message):
    with pytest.raises(UserError, match=message):
        full(name, **settings)


def test_storm_refuses_a_rollout_past_its_positions():
    agent, params = seeded("storm")
    model = WindowedModel(agent.model, params["world_model"], agent.specs.action)
    frames, actions = np.zeros((1, 5, SIDE, SIDE, 3), np.uint8), np.zeros((1, 61), int)
    state = jax.eval_shape(model.encode, frames, actions[:, :4], np.zeros(1, int))
    with pytest.raises(UserError, match="64 positions, and 65 are needed"):
        jax.eval_shape(model.imagine, state, actions, np.zeros(1, int))


@pytest.mark.parametrize("sees", [False, True])
def test_storm_acts_on_its_latest_steps_and_on_the_current_frame_only_if_asked(
    sees, monkeypatch
):
    # In place of an action, a digest of what the actor is shown.
    monkeypatch.setattr(
        "wmaudit.training.actor_critic.ActorCritic.choose",
        lambda self, params, features, noise: features @ np.arange(features.shape[-1]),
    )
    agent, params = seeded("storm", **{"model.see_current_frame": sees})
    seen, other = sights(8), sights(8, seed=1)
    actions = play(agent, params, seen, False)[1]
    np.testing.assert_allclose(play(agent, params, seen, True)[1], actions, atol=1e-3)

    def matters(step):
        frames = seen.frame.copy()
        frames[step] = other.frame[step]
        changed = play(
            agent, params, seen._replace(observation={"frame": frames}), False
        )[1]
        return not np.array_equal(changed[-1], actions[-1])

    # It reads four steps, so the last action rests on frames 3 to 6.
    assert [matters(step) for step in (2, 3, 6, 7)] == [False, True, True, sees]


@pytest.mark.parametrize("across", [False, True])
def test_storm_attends_to_the_game_before_unless_told_not_to(across):
    agent, params = seeded("storm", **{"model.attend_across_games": across})
    model, weights = agent.model, params["world_model"]
    seen = jax.tree.map(lambda x: x.swapaxes(0, 1).copy(), sights(4))
    frame, first, action = seen.frame, *seen[1:]
    first[:, 2] = True

    @jax.jit
    def h(action):
        context = steps_of(frame, action, None, None, first)
        state = model.with_room(model.state_after(weights, context, KEY), 1)
        noise = model.noise(KEY, 1, GAMES)[0]
        return model.step(weights, state, action[:, -1], noise).latent.h

    changed = action.copy()
    changed[:, 1] = (action[:, 1] + 1) % ACTIONS
    assert np.array_equal(h(action), h(changed)) != across


def test_iris_rebuilds_its_memory_from_the_episodes_latest_frames_each_epoch():
    agent, params = seeded("iris", **{"model.epoch_steps": 5})
    seen = sights(7)
    seen.first[4, 0] = True

    def hidden(first, evaluating):
        return play(agent, params, seen._replace(first=first), evaluating)[
            0
        ].memory.hidden

    # With a burn-in of 2, step 5 is as if the episode had opened at step 3, or later.
    opened = seen.first.copy()
    opened[3] = True
    found, unbroken = hidden(seen.first, False), hidden(seen.first, True)
    np.testing.assert_allclose(found[:5], unbroken[:5], atol=1e-6)
    np.testing.assert_allclose(found[5:], hidden(opened, True)[5:], atol=1e-6)
    assert not np.allclose(found[5], unbroken[5], atol=1e-4)
