"""What every built-in world model promises an audit."""

from unittest import mock

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from tests.small_agents import ACTIONS, AGENTS, SIDE, seeded
from wmaudit.core.specs import Discrete
from wmaudit.training.dynamics import follow, imagine
from wmaudit.training.windowed import WindowedModel

CONTEXT, LENGTH = 3, 14  # Longer than the small IRIS can hold.
KEY = jax.random.key(0)
SEEDS = np.arange(3)


def windows(seed):
    rng = np.random.default_rng(seed)
    cells = rng.integers(40, 216, size=(len(SEEDS), LENGTH, 4, 4, 3), dtype=np.uint8)
    frames = cells.repeat(SIDE // 4, 2).repeat(SIDE // 4, 3)
    return frames, rng.integers(ACTIONS, size=(len(SEEDS), LENGTH - 1), dtype=np.int32)


def world_model(name):
    agent, params = seeded(name)
    return agent.model, params["world_model"]


def audited(name, frames, actions):
    """Each result by the frame that it is about, from frame 1 on."""
    model = WindowedModel(*world_model(name), Discrete(ACTIONS))
    state = model.encode(frames[:, :CONTEXT], actions[:, : CONTEXT - 1], SEEDS)
    imagined = model.decode(model.imagine(state, actions[:, CONTEXT - 1 :], SEEDS))
    return jax.device_get(
        {
            "nll": model.nll(frames, actions, SEEDS),
            "latent_loss": model.latent_loss(frames, actions, SEEDS),
            "surprise": model.surprise(frames, actions, SEEDS),
            "reconstruct": model.reconstruct(frames, actions, SEEDS)[:, 1:],
            "imagined": np.concatenate([frames[:, 1:CONTEXT] / 255, imagined], 1),
        }
    )


@pytest.mark.parametrize("name", AGENTS)
def test_windows_do_not_affect_each_other(name):
    (frames, actions), (other_frames, other_actions) = windows(0), windows(1)
    other_frames[1], other_actions[1] = frames[1], actions[1]
    before = audited(name, frames, actions)
    for method, after in audited(name, other_frames, other_actions).items():
        np.testing.assert_array_equal(after[1], before[method][1], err_msg=method)
        assert not np.array_equal(after[0], before[method][0])


@pytest.mark.parametrize("name", AGENTS)
def test_draws_taken_together_are_those_taken_one_by_one(name):
    model, (frames, actions) = (
        WindowedModel(*world_model(name), Discrete(ACTIONS)),
        windows(0),
    )
    seeds = np.stack([SEEDS, SEEDS + 7])
    for method in (model.nll, model.latent_loss, model.reconstruct):
        apart = [method(frames, actions, each) for each in seeds]
        np.testing.assert_allclose(method(frames, actions, seeds), apart, 1e-4, 1e-5)


@pytest.mark.parametrize("last", [CONTEXT, 6, 7, 11])
@pytest.mark.parametrize("name", AGENTS)
def test_no_result_sees_anything_after_its_frame(name, last):
    (frames, actions), (other_frames, other_actions) = windows(0), windows(1)
    other_frames[:, : last + 1] = frames[:, : last + 1]
    other_actions[:, :last] = actions[:, :last]
    before = audited(name, frames, actions)
    for method, after in audited(name, other_frames, other_actions).items():
        same, expected = after[:, :last], before[method][:, :last]
        np.testing.assert_array_equal(same, expected, err_msg=method)
        if method != "imagined":
            assert not np.array_equal(after[:, last], before[method][:, last])


@pytest.mark.parametrize("name", ["dreamer", "storm"])
def test_a_predicted_frame_does_not_see_its_target(name):
    """Only for a fixed p is |p - x - d|² + |p - x + d|² - 2|p - x|² equal to 2|d|²."""
    model, (frames, actions) = (
        WindowedModel(*world_model(name), Discrete(ACTIONS)),
        windows(0),
    )

    def nll(shift):
        shifted = frames.astype(int)
        shifted[:, 5] += shift
        return model.nll(shifted.astype(np.uint8), actions, SEEDS)[:, 4]

    np.testing.assert_allclose(nll(40) + nll(-40) - 2 * nll(0), (40 / 255) ** 2, 1e-3)


@pytest.mark.parametrize("name", ["dreamer", "storm"])
def test_stepping_through_real_latents_is_reading_them_at_once(name):
    (model, params), (frames, actions) = world_model(name), windows(0)

    def encode(count):
        return model.encode(params, frames[:, :count], actions[:, : count - 1], KEY)

    @jax.jit
    def both():
        state = model.with_room(encode(1), 3)
        for count in (2, 3, 4):
            noise = model.noise(KEY, 1, len(frames))[0]
            state = model.step(params, state, actions[:, count - 2], noise)
            stepped, real = model.latent(state), model.latent(encode(count))
            forced = stepped._replace(z=real.z)
            state = state._replace(latent=forced) if hasattr(state, "cache") else forced
        return stepped.h, real.h

    with mock.patch("wmaudit.nets.categorical.noise", lambda _, s, __: jnp.zeros(s)):
        np.testing.assert_allclose(*both(), atol=1e-5)


def test_cached_tokens_are_drawn_from_what_the_uncached_loss_scores():
    """Scoring every code in its place gives a token's distribution, if that is blind."""
    (model, params), (frames, actions) = world_model("iris"), windows(0)
    frames, actions, weights = frames[:1, :CONTEXT], actions[:1], params["transformer"]
    codes = model.config.tokenizer.codes

    @jax.jit
    def roll():
        start = model.encode(params, frames, actions[:, : CONTEXT - 1], KEY)
        rollout = imagine(model, params, start, follow, actions.T[CONTEXT - 1 :], KEY)
        real = model.tokenizer.tokens(params["tokenizer"], frames[0])
        tokens = jnp.concatenate([real, rollout.latents.tokens[:, 0]])
        return tokens, model.prior_entropy(params, rollout.latents)[:, 0]

    @jax.jit
    def chances(tokens, taken, frame):
        def loss(place, code):
            changed = tokens.at[frame, place].set(code)[None]
            outputs = model.transformer.read(weights, changed, taken[None])
            losses = model.transformer.token_losses(weights, outputs, changed)
            return losses[0, frame, place]

        return jnp.exp(-jax.vmap(jax.vmap(loss))(*jnp.indices((16, codes))))

    tokens, entropy = roll()
    # It holds 7 frames and keeps 2, so its windows open at frames 0, 5 and 10.
    for frame, opens in [(3, 0), (6, 0), (7, 5), (11, 5), (12, 10), (13, 10)]:
        window = np.minimum(np.arange(opens, opens + 7), LENGTH - 1)
        taken = np.pad(actions[0], (0, 1))[window]
        p = np.asarray(chances(tokens[window], taken, frame - opens))
        np.testing.assert_allclose(p.sum(-1), 1, atol=1e-5)
        assert entropy[frame - CONTEXT] == pytest.approx(-(p * np.log(p)).sum(), 1e-5)


def test_a_long_token_loss_starts_again_where_a_rollout_does():
    model, (frames, actions) = (
        WindowedModel(*world_model("iris"), Discrete(ACTIONS)),
        windows(0),
    )
    whole = model.nll(frames, actions, SEEDS)
    later = model.nll(np.roll(frames, -5, 1), np.roll(actions, -5, 1), SEEDS)
    np.testing.assert_allclose(whole[:, 6:], later[:, 1:8], rtol=1e-5)


@pytest.mark.parametrize("name", AGENTS)
def test_every_imagined_step_has_a_prediction_and_an_entropy(name):
    (model, params), (frames, actions) = world_model(name), windows(0)

    def dream():
        start = model.encode(params, frames[:, :1], actions[:, :0], KEY)
        latents = imagine(model, params, start, follow, actions.T, KEY).latents
        return *model.predict(params, latents), model.prior_entropy(params, latents)

    found = [(x.shape, x.dtype) for x in jax.eval_shape(dream)]
    assert found == [(actions.T.shape, kind) for kind in (np.float32, bool, np.float32)]
