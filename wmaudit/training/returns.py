"""The λ-return."""

import chex
import jax
from jaxtyping import Array, Float


def lambda_returns(
    reward: Float[Array, "H B"],
    discount: Float[Array, "H B"],
    value: Float[Array, "H B"],
    bootstrap: Float[Array, " B"],
    lambda_: float,
) -> Float[Array, "H B"]:
    """R_t = reward_t + discount_t ((1 - λ) value_t + λ R_{t+1}), with R_H = `bootstrap`.

    Row t is the transition out of state t, so the textbook's `value_t` is V(s_{t+1}).
    """
    chex.assert_equal_shape([reward, discount, value])

    def body(return_: Array, x: tuple[Array, Array, Array]) -> tuple[Array, Array]:
        reward, discount, value = x
        current = reward + discount * ((1 - lambda_) * value + lambda_ * return_)
        return current, current

    rows = (reward, discount, value)
    return jax.lax.scan(body, bootstrap, rows, reverse=True, unroll=32)[1]
