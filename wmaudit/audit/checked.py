"""Loads someone's model, and lets none of its faults reach a score."""

import contextlib
import importlib
import importlib.util
import numbers
import operator
import sys
import traceback
from collections.abc import Callable, Iterator
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from wmaudit.errors import UserError

RANGE_SLACK = 0.01  # Rounding in bfloat16 can carry a pixel this far outside [0, 1].


def load_factory(spec: str) -> Callable[[], Any]:
    """Finds `FACTORY` in `MODULE:FACTORY`. This imports the module, and so runs it.

    MODULE is a `.py` file, or a name on Python's path or in the working directory.
    """
    source, _, name = spec.rpartition(":")
    if not source or not all(part.isidentifier() for part in name.split(".")):
        raise UserError(
            f"{spec!r} is not MODULE:FACTORY. Name a module and the function in it "
            "that returns the model, as in my_model:make or code/my_model.py:make."
        )
    module = _import(source)
    try:
        factory = operator.attrgetter(name)(module)
    except AttributeError:
        factory = None
    if not callable(factory):
        raise UserError(
            f"{source} has no function or class {name}. "
            "Name one that takes no arguments and returns the model."
        )

    def make() -> Any:
        with _their_code(f"{name}()"):
            return factory()

    return make


def _import(source: str) -> ModuleType:
    path = Path(source).expanduser()
    is_file = path.suffix == ".py"
    folder = str(path.resolve().parent if is_file else Path.cwd())
    if folder not in sys.path:
        sys.path.insert(0, folder)  # As for a script, so that it finds its siblings.
    if is_file:
        spec = importlib.util.spec_from_file_location(f"_audited_{path.stem}", path)
        if not (path.is_file() and spec and spec.loader):
            raise UserError(f"There is no file {source}. Check the path to the model.")
        module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
        with _their_code(f"Importing {source}"):
            spec.loader.exec_module(module)
        return module
    with _their_code(f"Importing {source}"):
        try:
            return importlib.import_module(source)
        except ModuleNotFoundError as error:
            if not f"{source}.".startswith(f"{error.name}."):
                raise
            raise UserError(
                f"There is no module {source} on Python's path or in the working "
                "directory. Install it, or give the path of its .py file."
            ) from error


@contextlib.contextmanager
def _their_code(what: str) -> Iterator[None]:
    """Reports an exception in the user's code with the line of theirs behind it."""
    try:
        yield
    except UserError:
        raise
    except Exception as error:
        lines = [
            f" at {frame.filename}:{frame.lineno}"
            for frame in traceback.extract_tb(error.__traceback__)
            if frame.filename != __file__
            and "importlib" not in frame.filename
            and "-packages" not in frame.filename
        ]
        cause = str(error).partition("\n")[0][:200]
        raise UserError(
            f"{what} raised {type(error).__name__}{''.join(lines[-1:])}: {cause}\n"
            "Put that right in the model's code, then run the same command again."
        ) from error


class _State(NamedTuple):
    """The model's own state, beside the shape that it must decode to."""

    inner: Any
    shape: tuple[int, ...]  # [B, H, height, width, 3]


class CheckedModel:
    """A `WorldModel` that raises `UserError` where the one inside it misbehaves.

    It has just the optional methods that the inner model has. Results are float32:
    JAX arrays stay on their device, and all others become NumPy arrays.
    """

    def __init__(self, model: Any) -> None:
        for name in ("encode", "imagine", "decode"):
            if not _has(model, name):
                raise UserError(
                    f"The model, a {type(model).__name__}, has no `{name}` method. "
                    "It needs `encode`, `imagine`, `decode` and `num_actions`."
                )
        count = getattr(model, "num_actions", None)
        if not isinstance(count, numbers.Integral) or int(count) < 1:
            raise UserError(
                f"The model's `num_actions` is {count!r}. "
                "Set it to the number of discrete actions."
            )
        self._model = model
        self.num_actions = int(count)
        self.action_range = _action_range(model, self.num_actions)
        notes = getattr(model, "notes", None) or ()
        self.notes = (notes,) if isinstance(notes, str) else tuple(map(str, notes))
        if _has(model, "nll"):
            self.nll = self._loss_method("nll")
        if _has(model, "latent_loss"):
            self.latent_loss = self._loss_method("latent_loss")
        if _has(model, "reconstruct"):
            self.reconstruct = self._reconstruct

    def encode(self, frames: Any, actions: Any, seed: Any) -> _State:
        inner = self._call("encode", *_copies(frames, actions, seed))
        return _State(inner, (len(frames), 1, *frames.shape[2:]))

    def imagine(self, state: _State, actions: Any, seed: Any) -> _State:
        inner = self._call("imagine", state.inner, *_copies(actions, seed))
        return _State(inner, (*actions.shape[:2], *state.shape[2:]))

    def decode(self, states: _State) -> Any:
        return _frames("decode", self._call("decode", states.inner), states.shape)

    def _reconstruct(self, frames: Any, actions: Any, seed: Any) -> Any:
        result = self._call("reconstruct", *_copies(frames, actions, seed))
        return _frames("reconstruct", result, frames.shape)

    def _loss_method(self, name: str) -> Callable[[Any, Any, Any], Any]:
        def method(frames: Any, actions: Any, seed: Any) -> Any:
            result = self._call(name, *_copies(frames, actions, seed))
            return _finite(name, result, actions.shape[:2], "[B, T-1]")

        return method

    def _call(self, name: str, *arguments: Any) -> Any:
        with _their_code(f"The model's `{name}`"):
            return getattr(self._model, name)(*arguments)


def _action_range(model: Any, size: int) -> np.ndarray | None:
    if (bounds := getattr(model, "action_range", None)) is None:
        return None
    with _their_code("Reading the model's `action_range`"):
        bounds = np.asarray(bounds, np.float32)
    if bounds.shape != (2, size) or not np.isfinite(bounds).all():
        raise UserError(
            f"The model's `action_range` must be (low, high), each {size} finite numbers."
        )
    return bounds


def _has(model: Any, method: str) -> bool:
    return callable(getattr(model, method, None))


def _copies(*arrays: Any) -> list[Any]:
    """A model that writes into its inputs must not change what it is scored against."""
    return [a.copy() if isinstance(a, np.ndarray) else a for a in arrays]


def _finite(method: str, result: Any, shape: tuple[int, ...], axes: str) -> Any:
    returned = f"The model's `{method}` returned"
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


def _frames(method: str, result: Any, shape: tuple[int, ...]) -> Any:
    frames = _finite(method, result, shape, "[B, steps, height, width, 3]")
    low, high = float(frames.min()), float(frames.max())
    if low < -RANGE_SLACK or high > 1 + RANGE_SLACK:
        raise UserError(
            f"The model's `{method}` returned values from {low:.4g} to {high:.4g}, "
            "outside the range [0, 1]. Rescale them, and clip any overshoot."
        )
    return frames
