"""Short vectors whose squared distances never exceed those of the embeddings.

An embedding splits into its part inside a fixed subspace and a rest. The first part
keeps its distances. Of the rest only its length at each image position is kept, and
by the triangle inequality two such lengths differ by no more than the rests do. Any
subspace gives a true bound; one that fits the data gives a tight one.
"""

import functools
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float
from sklearn.utils.extmath import randomized_range_finder


class Subspace(NamedTuple):
    mean: Float[Array, "D"]
    basis: Float[Array, "D R"]  # Orthonormal columns.


def fit(embeddings: np.ndarray, rank: int) -> Subspace:
    """Roughly the first `rank` principal components of `[N, D]` embeddings."""
    mean = embeddings.mean(0)
    basis = randomized_range_finder(
        (embeddings - mean).T,
        size=rank,
        n_iter=1,
        power_iteration_normalizer="LU",
        random_state=0,
    )
    return Subspace(jnp.asarray(mean), jnp.asarray(basis, jnp.float32))


@functools.partial(jax.jit, static_argnames="layout")
def sketch(
    subspace: Subspace,
    embeddings: Float[Array, "... D"],
    layout: tuple[tuple[int, int], ...],
) -> Float[Array, "... S"]:
    """`layout` is the (positions, channels) of each layer of the embeddings."""
    centred = embeddings - subspace.mean
    inside = jnp.matmul(centred, subspace.basis, precision="highest")
    rest = centred - jnp.matmul(inside, subspace.basis.T, precision="highest")
    edges = np.cumsum([positions * channels for positions, channels in layout])
    lengths = [
        jnp.linalg.norm(layer.reshape(*layer.shape[:-1], *shape), axis=-1)
        for layer, shape in zip(jnp.split(rest, edges[:-1], -1), layout, strict=True)
    ]
    return jnp.concatenate([inside, *lengths], axis=-1)
