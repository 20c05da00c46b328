from types import SimpleNamespace

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from wmaudit.audit.models.checked import CheckedModel
from wmaudit.core.errors import UserError
from wmaudit.core.world_model import Ability

FRAMES = np.random.default_rng(0).integers(256, size=(2, 4, 32, 40, 3), dtype=np.uint8)
ACTIONS = np.zeros((2, 3), np.int32)
SEED = np.arange(2)
HELD = np.repeat(FRAMES[:, -1:], 3, axis=1) / 255


def model(**changes):
    """Imagines that the last frame stays."""
    methods = {
        "num_actions": 3,
        "encode": lambda frames, actions, seed: frames[:, -1:] / 255,
        "imagine": lambda state, actions, seed: state.repeat(actions.shape[1], 1),
        "decode": lambda states: states,
    }
    return CheckedModel(SimpleNamespace(**methods | changes))


def call(checked, method):
    if method != "decode":
        return getattr(checked, method)(FRAMES, ACTIONS, SEED)
    state = checked.encode(FRAMES, ACTIONS, SEED)
    return checked.decode(checked.imagine(state, ACTIONS, SEED))


def test_a_sound_model_passes_unchanged():
    checked = model(
        nll=lambda frames, actions, seed: actions - 1.5,
        reconstruct=lambda frames, actions, seed: frames / 255,
        notes="One note.",
    )

    np.testing.assert_array_equal(call(checked, "decode"), HELD.astype("f4"))
    np.testing.assert_array_equal(call(checked, "nll"), np.full((2, 3), -1.5))
    np.testing.assert_allclose(call(checked, "reconstruct"), FRAMES / 255, atol=1e-7)
    assert (checked.num_actions, checked.notes) == (3, ("One note.",))


def test_it_has_the_abilities_that_the_model_has_methods_for_and_declares():
    checked = model(latent_loss=lambda *_: None, nll=None)

    assert checked.abilities == {Ability.DECODE, Ability.LATENT_LOSS}
    assert not model(decode=None).abilities
    assert not model(abilities=[Ability.LIKELIHOOD]).abilities


def test_jax_results_stay_jax_and_are_checked():
    frames = call(model(decode=lambda s: jnp.asarray(s, jnp.bfloat16)), "decode")

    assert isinstance(frames, jax.Array) and frames.dtype == np.float32
    with pytest.raises(UserError, match="NaN"):
        call(model(decode=lambda s: jnp.asarray(s) * jnp.nan), "decode")


def test_torch_results_with_gradients_become_numpy():
    torch = pytest.importorskip("torch")

    def decode(states):
        return torch.tensor(states, dtype=torch.bfloat16, requires_grad=True)

    np.testing.assert_allclose(call(model(decode=decode), "decode"), HELD, atol=2**-8)


def test_a_model_cannot_change_the_windows():
    def nll(frames, actions, seed):
        frames[:] = 0
        return actions * 1.0

    call(model(nll=nll), "nll")

    assert FRAMES.any()


@pytest.mark.parametrize(
    ("method", "result", "message"),
    [
        ("decode", HELD.transpose(0, 1, 4, 2, 3), r"here \(2, 3, 32, 40, 3\)"),
        ("decode", HELD[:, :2], r"shape \(2, 2, 32, 40, 3\)"),
        ("decode", HELD * 255, "from 0 to 255"),
        ("decode", HELD * 2 - 1, "from -1 to 1"),
        ("decode", (HELD * 255).astype(np.uint8), "uint8"),
        ("decode", np.where(HELD > 0.99, np.nan, HELD), "NaN"),
        ("decode", (HELD, None), "a tuple"),
        ("decode", None, "a NoneType"),
        ("reconstruct", HELD, r"here \(2, 4, 32, 40, 3\)"),
        ("nll", np.zeros((2, 4)), r"\[B, T-1\], here \(2, 3\)"),
        ("latent_loss", np.full((2, 3), np.inf), "infinity"),
    ],
)
def test_a_wrong_result_names_its_method(method, result, message):
    with pytest.raises(UserError, match=f"`{method}` returned .*{message}"):
        call(model(**{method: lambda *_: result}), method)


def test_an_exception_names_its_method_and_line():
    with pytest.raises(UserError, match=r"`imagine` raised Zero.*test_checked.py:\d+"):
        call(model(imagine=lambda *_: 1 / 0), "decode")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"num_actions": -1}, "`num_actions` is -1"),
        ({"num_actions": "4"}, "`num_actions` is '4'"),
    ],
)
def test_an_incomplete_model_is_refused(change, message):
    with pytest.raises(UserError, match=message):
        model(**change)
