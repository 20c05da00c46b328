"""Wraps someone's model, and lets none of its faults reach a score."""

import numbers
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from wmaudit.audit.models.declared import declared_by
from wmaudit.audit.models.user_code import user_code
from wmaudit.core.errors import UserError
from wmaudit.core.world_model import abilities_of

RANGE_SLACK = 0.01  # Rounding in bfloat16 can carry a pixel this far outside [0, 1].


class _State(NamedTuple):
    """The model's own state, beside the shape that it must decode to."""

    inner: Any
    shape: tuple[int, ...]  # [B, H, height, width, 3]


class CheckedModel:
    """A `WorldModel` that raises `UserError` where the one inside it misbehaves.

    It declares the abilities of the inner model. Results are float32:
    JAX arrays stay on their device, and all others become NumPy arrays.
    """

    def __init__(self, model: Any) -> None:
        self.abilities = abilities_of(model)
        count = getattr(model, "num_actions", 0)
        if not isinstance(count, numbers.Integral) or int(count) < 0:
            raise UserError(
                f"The model's `num_actions` is {count!r}. "
                "Set it to the number of discrete actions, or to 0 if it takes none."
            )
        self.declared = declared_by(model)
        self.vectors = self.declared.vectors
        self.deterministic = self.declared.deterministic
        self.inner = model
        self.num_actions = int(count)
        self.action_range = _action_range(model, self.num_actions)
        notes = getattr(model, "notes", None) or ()
        self.notes = (notes,) if isinstance(notes, str) else tuple(map(str, notes))
        self.takes_draws = getattr(model, "takes_draws", False) is True
        self.nll = self._loss_method("nll")
        self.latent_loss = self._loss_method("latent_loss")
        self.surprise = self._loss_method("surprise")

    def encode(self, frames: Any, actions: Any, seed: Any, **more: Any) -> _State:
        inner = self._call("encode", *_copies(frames, actions, seed), **more)
        return _State(inner, (len(frames), 1, *frames.shape[2:]))

    def imagine(self, state: _State, actions: Any, seed: Any) -> _State:
        inner = self._call("imagine", state.inner, *_copies(actions, seed))
        return _State(inner, (*actions.shape[:2], *state.shape[2:]))

    def decode(self, states: _State) -> Any:
        return _frames("decode", self._call("decode", states.inner), states.shape)

    def reconstruct(self, frames: Any, actions: Any, seed: Any, **more: Any) -> Any:
        result = self._call("reconstruct", *_copies(frames, actions, seed), **more)
        shape = np.shape(seed) + frames.shape[1:]
        return _frames("reconstruct", result, shape, _per_draw(seed))

    def embed(self, frames: Any, actions: Any, seed: Any, **more: Any) -> np.ndarray:
        result = self._call("embed", *_copies(frames, actions, seed), **more)
        return _embeddings("embed", result, frames, "[B, T, ...]")

    def predict(
        self, frames: Any, actions: Any, future: Any, seed: Any, **more: Any
    ) -> np.ndarray:
        result = self._call("predict", *_copies(frames, actions, future, seed), **more)
        return _embeddings("predict", result, future, "[B, H, ...]")

    def distance(self, predicted: np.ndarray, target: np.ndarray) -> np.ndarray:
        if not callable(getattr(self.inner, "distance", None)):
            return np.square(predicted - target).reshape(*target.shape[:2], -1).mean(-1)
        result = self._call("distance", *_copies(predicted, target))
        return np.asarray(_finite("distance", result, target.shape[:2], "[B, H]"))

    def _loss_method(self, name: str) -> Callable[..., Any]:
        def method(frames: Any, actions: Any, seed: Any, **more: Any) -> Any:
            result = self._call(name, *_copies(frames, actions, seed), **more)
            shape = (*np.shape(seed), actions.shape[1])
            return _finite(name, result, shape, "[B, T-1]" + _per_draw(seed))

        return method

    def _call(self, name: str, *arguments: Any, **more: Any) -> Any:
        with user_code(f"The model's `{name}`"):
            return getattr(self.inner, name)(*arguments, **more)


def _action_range(model: Any, size: int) -> np.ndarray | None:
    if (bounds := getattr(model, "action_range", None)) is None:
        return None
    with user_code("Reading the model's `action_range`"):
        bounds = np.asarray(bounds, np.float32)
    if bounds.shape != (2, size) or not np.isfinite(bounds).all():
        raise UserError(
            f"The model's `action_range` must be (low, high), each {size} finite numbers."
        )
    return bounds


def _copies(*arrays: Any) -> list[Any]:
    """A model that writes into its inputs must not change what it is scored against."""
    return [a.copy() if isinstance(a, np.ndarray) else a for a in arrays]


def _finite(method: str, result: Any, shape: tuple[int, ...], axes: str) -> Any:
    return checked_result(f"The model's `{method}`", result, shape, axes)


def checked_result(source: str, result: Any, shape: tuple[int, ...], axes: str) -> Any:
    """As finite float32 of this `shape`. The rest is for the message if it is not."""
    returned = f"{source} returned"
    if hasattr(result, "detach"):  # PyTorch, with gradients or on a GPU.
        result = result.detach().cpu()
        result = (result.float() if result.is_floating_point() else result).numpy()
    if not hasattr(result, "__array__"):
        raise UserError(
            f"{returned} a {type(result).__name__}. "
            f"Return one NumPy, JAX or PyTorch array, {axes}."
        )
    xp: Any = jnp if isinstance(result, jax.Array) else np
    array = xp.asarray(result)
    if array.shape != tuple(shape):
        raise UserError(f"{returned} shape {array.shape}. Return {axes}, here {shape}.")
    if not jnp.issubdtype(array.dtype, jnp.floating):
        raise UserError(f"{returned} {array.dtype} values. Return floats.")
    array = array.astype(np.float32)
    if not xp.isfinite(array).all():
        raise UserError(
            f"{returned} NaN or infinity, which cannot be scored. "
            "Check its weights and the scale of its inputs."
        )
    return array


def _embeddings(method: str, result: Any, steps: Any, axes: str) -> np.ndarray:
    """One of any shape for each of the `[B, T]` steps."""
    shape = (*steps.shape[:2], *getattr(result, "shape", ())[2:])
    return np.asarray(_finite(method, result, shape, axes))


def _per_draw(seed: Any) -> str:
    return " for each draw" if np.ndim(seed) == 2 else ""


def _frames(method: str, result: Any, shape: tuple[int, ...], note: str = "") -> Any:
    frames = _finite(method, result, shape, f"[B, steps, height, width, 3]{note}")
    low, high = float(frames.min()), float(frames.max())
    if low < -RANGE_SLACK or high > 1 + RANGE_SLACK:
        raise UserError(
            f"The model's `{method}` returned values from {low:.4g} to {high:.4g}, "
            "outside the range [0, 1]. Rescale them, and clip any overshoot."
        )
    return frames
