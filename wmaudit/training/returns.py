"""The λ-return."""

import chex
import jax
from jaxtyping import Array, Float


def lambda_returns(
    reward: Float[Array, "H B"],
    discount: Float[Array, "H B"],
    value: Float[Array, "H B"],
    last: Float[Array, " B"],
    trace: float,
) -> Float[Array, "H B"]:
    """R_t = reward_t + discount_t ((1 - λ) value_t + λ R_{t+1}), with R_H = `last`.

    Row t is the transition out of state t, so the textbook's `value_t` is V(s_{t+1}).
    """
    chex.assert_equal_shape([reward, discount, value])

    def body(later: Array, x: tuple[Array, Array, Array]) -> tuple[Array, Array]:
        reward, discount, value = x
        current = reward + discount * ((1 - trace) * value + trace * later)
        return current, current

    rows = (reward, discount, value)
    return jax.lax.scan(body, last, rows, reverse=True, unroll=32)[1]
