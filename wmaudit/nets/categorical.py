"""Categorical distributions with a share of uniform mixed in. Classes are the last axis."""

import functools

import jax
import jax.numpy as jnp
from jaxtyping import Array, PRNGKeyArray


def log_probs(logits: Array, uniform_mix: float) -> Array:
    if not uniform_mix:
        return jax.nn.log_softmax(logits)
    uniform = uniform_mix / logits.shape[-1]
    return jnp.log((1 - uniform_mix) * jax.nn.softmax(logits) + uniform)


def noise(key: PRNGKeyArray, shape: tuple[int, ...], uniform_mix: float) -> Array:
    """Makes `argmax(logits + noise)` a draw from the mixture.

    It needs no logits, so a scan can have it ready and skip the softmax. Gumbel noise
    that is scaled up until it drowns the logits picks a class uniformly.
    """
    gumbel_key, coin_key = jax.random.split(key)
    uniform = jax.random.bernoulli(coin_key, uniform_mix, (*shape[:-1], 1))
    return jax.random.gumbel(gumbel_key, shape) * jnp.where(uniform, 1e12, 1.0)


@functools.partial(jax.custom_jvp, nondiff_argnums=(2,))
def sample(logits: Array, noise: Array, uniform_mix: float) -> Array:
    """A one-hot draw, with the straight-through gradient of the mixture's probabilities."""
    return jax.nn.one_hot(jnp.argmax(logits + noise, -1), logits.shape[-1])


@sample.defjvp
def _straight_through(
    uniform_mix: float, primals: tuple[Array, Array], tangents: tuple[Array, Array]
) -> tuple[Array, Array]:
    (logits, noise), (change, _) = primals, tangents
    probs = jax.nn.softmax(logits)
    change = probs * (change - (probs * change).sum(-1, keepdims=True))
    return sample(logits, noise, uniform_mix), (1 - uniform_mix) * change


def entropy(log_p: Array) -> Array:
    return -(jnp.exp(log_p) * log_p).sum(-1)


def kl(log_p: Array, log_q: Array) -> Array:
    """KL(p ‖ q) of `[..., variables, classes]`, summed over the variables."""
    return (jnp.exp(log_p) * (log_p - log_q)).sum((-2, -1))


def surprise(log_p: Array, drawn: Array) -> Array:
    """The loss of the class that was `drawn`, in standard deviations of a draw from p.

    This is the score of Min-K%++ (Zhang et al., 2024), with its sign turned. `drawn` is
    one-hot, or a distribution to average over.
    """
    above = -log_p - entropy(log_p)[..., None]
    variance = (jnp.exp(log_p) * jnp.square(above)).sum(-1)
    return (drawn * above).sum(-1) / jnp.sqrt(variance + 1e-6)
