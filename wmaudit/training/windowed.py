"""An agent's model behind the interface that audits use for anyone's."""

import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from wmaudit.core.errors import UserError
from wmaudit.core.specs import ActionSpec, Continuous
from wmaudit.nets.compute import Params
from wmaudit.training.dynamics import Dynamics, follow, imagine


class WindowedModel:
    """A `WorldModel`. Each window is a batch of one under `vmap`, with its own key."""

    takes_draws = True

    def __init__(self, model: Dynamics, params: Params, action: ActionSpec) -> None:
        self.abilities, self.notes = model.abilities, model.notes
        self.num_actions, self._action = action.size, action
        self.action_range = action.bounds if isinstance(action, Continuous) else None
        self._model = model
        self._params = jax.device_put(model.compute.cast(params))

    def encode(self, frames: Any, actions: Any, seed: Any) -> Any:
        _check(frames, actions, seed)
        return self._each(_encode, frames, self._scaled(actions), seed)

    def imagine(self, state: Any, actions: Any, seed: Any) -> Any:
        return self._each(_imagine, state, self._scaled(actions), seed)

    def decode(self, states: Any) -> Array:
        return self._each(_decode, states)

    def nll(self, frames: Any, actions: Any, seed: Any) -> Array:
        return self._scored(_nll, frames, actions, seed)

    def latent_loss(self, frames: Any, actions: Any, seed: Any) -> Array:
        return self._scored(_latent_loss, frames, actions, seed)

    def surprise(self, frames: Any, actions: Any, seed: Any) -> Array:
        return self._scored(_surprise, frames, actions, seed)

    def reconstruct(self, frames: Any, actions: Any, seed: Any) -> Array:
        return self._scored(_reconstruct, frames, actions, seed)

    def _scaled(self, actions: Any) -> Any:
        if np.shape(actions)[2:] != self._action.shape:
            raise UserError(
                f"This model takes one action of shape {self._action.shape} for each "
                f"frame, not {np.shape(actions)[2:]}. It has no stride."
            )
        return self._action.scaled(actions)

    def _each(self, function: Callable[..., Any], *windows: Any) -> Any:
        return _over_windows(function, self._model, self._params, *windows)

    def _scored(
        self, function: Callable[..., Any], frames: Any, actions: Any, seed: Any
    ) -> Array:
        _check(frames, actions, seed)
        over = _over_draws if np.ndim(seed) == 2 else _over_windows
        return over(
            function, self._model, self._params, frames, self._scaled(actions), seed
        )


def _check(frames: Any, actions: Any, seed: Any) -> None:
    shape, dtype = np.shape(frames), getattr(frames, "dtype", None)
    fits = len(shape) == 5 and np.shape(actions)[:2] == (shape[0], shape[1] - 1)
    if not (fits and dtype == np.uint8 and np.shape(seed)[-1:] == shape[:1]):
        raise UserError(
            "A model takes uint8 frames [B, T, height, width, 3], actions [B, T-1] and "
            f"seeds [B], not {dtype} {shape}, {np.shape(actions)} and {np.shape(seed)}."
        )


@functools.partial(jax.jit, static_argnums=(0, 1))
def _over_draws(
    function: Callable[..., Any],
    model: Dynamics,
    params: Params,
    frames: Array,
    actions: Array,
    seeds: Array,
) -> Array:
    """Under `vmap`, whatever does not depend on the seed is computed once."""
    draw = functools.partial(_over_windows, function, model, params, frames, actions)
    return jax.vmap(draw)(seeds)


@functools.partial(jax.jit, static_argnums=(0, 1))
def _over_windows(
    function: Callable[..., Any], model: Dynamics, params: Params, *windows: Any
) -> Any:
    # A GPU's default float32 product drops 13 bits, differently for each batch size.
    with jax.default_matmul_precision("highest"):
        return jax.vmap(functools.partial(function, model, params))(*windows)


def _key(seed: Array, purpose: int) -> Array:
    return jax.random.fold_in(jax.random.key(seed), purpose)


def _encode(
    model: Dynamics, params: Params, frames: Array, actions: Array, seed: Array
) -> Any:
    return model.encode(params, frames[None], actions[None], _key(seed, 0))


def _imagine(
    model: Dynamics, params: Params, state: Any, actions: Array, seed: Array
) -> Any:
    rollout = imagine(model, params, state, follow, actions[:, None], _key(seed, 1))
    return jax.tree.map(lambda x: x[:, 0], rollout.latents)


def _decode(model: Dynamics, params: Params, latents: Any) -> Array:
    return jnp.clip(model.decode(params, latents), 0, 1)


def _nll(
    model: Dynamics, params: Params, frames: Array, actions: Array, seed: Array
) -> Array:
    return model.nll(params, frames[None], actions[None], _key(seed, 2))[0]


def _latent_loss(
    model: Dynamics, params: Params, frames: Array, actions: Array, seed: Array
) -> Array:
    return model.latent_loss(params, frames[None], actions[None], _key(seed, 3))[0]


def _surprise(
    model: Dynamics, params: Params, frames: Array, actions: Array, seed: Array
) -> Array:
    return model.surprise(params, frames[None], actions[None], _key(seed, 5))[0]


def _reconstruct(
    model: Dynamics, params: Params, frames: Array, actions: Array, seed: Array
) -> Array:
    decoded = model.reconstruct(params, frames[None], actions[None], _key(seed, 4))
    return jnp.clip(decoded[0], 0, 1)
