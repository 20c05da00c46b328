import math

import jax
import numpy as np
import pytest

from tests.frames import agent_for
from wmaudit.core.errors import UserError
from wmaudit.runs.presets import make_config, run_name


@pytest.mark.parametrize(
    ("settings", "name"),
    [
        ({}, "dreamer-krull-seed0"),
        ({"steps": 7, "evaluation_episodes": 1, "holdout": 0.1}, "dreamer-krull-seed0"),
        ({"preset": "demo", "seed": 3}, "dreamer-krull-seed3-demo"),
        ({"holdout": 0.0, "lp": False}, "dreamer-krull-seed0-holdout=0-nolp"),
        ({"linear_prior.window": 4}, "dreamer-krull-seed0-linear_prior.window=4"),
    ],
)
def test_a_folder_is_named_after_what_differs_from_the_preset(settings, name):
    assert run_name(make_config({"game": "Krull", **settings})) == name


def test_a_name_with_very_many_settings_fits_a_file_system_and_stays_unique():
    flat = make_config({"game": "krull"}).flat()
    many = {k: v / 2 for k, v in flat.items() if isinstance(v, float) and v}
    names = {
        run_name(make_config({"game": "krull", **many, "actor_critic.clip_norm": norm}))
        for norm in (1.0, 2.0)
    }
    assert len(names) == 2
    assert max(map(len, names)) < 255


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"holdout": 1.0}, "holdout must be from 0 to 0.9"),
        ({"holdout": math.nan}, "holdout must be"),
        ({"steps": 0}, "steps must be from 1"),
        ({"steps": 1.5}, "steps must be of type int"),
        ({"seed": -1}, "seed must be"),
        ({"preset": "tiny"}, "one of full, demo, smoke"),
        ({"agent": "ppo"}, "one of dreamer"),
        ({"model.learning_rate": math.inf}, "model.learning_rate must be"),
        ({"linear_prior.window": 0}, "linear_prior.window must be from 1 to"),
        ({"protocol.frame_size": 84}, "power of two"),
        ({"protocol.keep_final_frame": False}, "learns a reward"),
        ({"model.colour": 1}, "no setting model.colour"),
        ({"canaries": 2, "holdout": 0.0}, "Canaries need"),
        ({"game": ""}, "--game=krull"),
    ],
)
def test_a_bad_setting_is_named(settings, message):
    with pytest.raises(UserError, match=message):
        make_config({"game": "krull", **settings})


@pytest.mark.parametrize(
    ("agent", "name"),
    [
        ("dreamer", "model.width"),
        ("dreamer", "model.state_size"),
        ("dreamer", "linear_prior.window"),
        ("storm", "model.rollouts"),
        ("iris", "model.tokenizer.codes"),
        ("iris", "actor_critic.memory_size"),
    ],
)
def test_an_absurd_size_is_refused_with_its_limit(agent, name):
    with pytest.raises(UserError, match=f"{name} must be from .* to "):
        make_config({"game": "pong", "agent": agent, name: 10_000_000})


@pytest.mark.parametrize("agent", ["dreamer", "storm", "iris"])
def test_a_size_changes_the_networks_and_a_preset_the_budget(agent):
    def weights(**settings):
        config = make_config({"agent": agent, "game": "pong", **settings})
        shapes = jax.eval_shape(agent_for(config, 6).model.init, jax.random.key(0))
        return config, jax.tree.map(np.shape, shapes)

    (mixed, ours), (_, demo) = (
        weights(preset="smoke", size="demo"),
        weights(preset="demo"),
    )

    assert ours == demo
    assert (mixed.steps, run_name(mixed)) == (
        768,
        f"{agent}-pong-seed0-smoke-size=demo",
    )
    assert make_config({"game": "pong", "size": "full"}) == make_config(
        {"game": "pong"}
    )
