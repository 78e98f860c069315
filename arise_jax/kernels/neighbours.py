"""The distance-weighted vote of the nearest training samples."""

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Bool, Float, Int

from arise_jax.kernels.ties import TOLERANCE, above_level


@jax.jit(static_argnames="n_neighbors")
def neighbour_votes(
    X: Float[Array, "sample feature"],
    y: Int[Array, " sample"],
    class_weights: Float[Array, " class"],
    queries: Float[Array, "query feature"],
    *,
    n_neighbors: int = 5,
) -> Float[Array, "query class"]:
    """Each class's share of the votes, where a neighbour votes its class weight over its distance.

    Samples with y = −1 take no part. If some neighbours coincide with the query, only they vote.
    """

    # The faster expansion of the square could not tell a distance of 1e-9 from 0, far from the origin.
    def add_feature(total: Array, columns: tuple[Array, Array]) -> tuple[Array, None]:
        return total + (columns[0][:, None] - columns[1]) ** 2, None

    absent = jnp.where(y[:, None] >= 0, jnp.zeros_like(queries[:, 0]), jnp.inf)
    squared, _ = lax.scan(add_feature, absent, (X.T, queries.T), unroll=12)
    near = _nearest(squared, n_neighbors)
    coincide = near & (squared <= TOLERANCE)
    closeness = jnp.where(coincide.any(axis=0), coincide, jnp.where(near, 1 / jnp.sqrt(squared), 0))
    votes = closeness.T @ jax.nn.one_hot(y, len(class_weights), dtype=X.dtype) * class_weights
    return votes / votes.sum(axis=1, keepdims=True)


def _nearest(squared: Float[Array, "sample query"], n_neighbors: int) -> Bool[Array, "sample query"]:
    """Mark the nearest samples by levels of distance, the earlier sample first within a level."""
    sample = jnp.arange(len(squared), dtype=jnp.int32)[:, None]

    def climb(heights: tuple[Array, Array]) -> tuple[Array, Array]:
        _, top = heights
        return top, jnp.where(above_level(squared, top), top, jnp.maximum(squared, top)).max(axis=0)

    def take_next(_: Array, state: tuple[Array, Array]) -> tuple[Array, Array]:
        taken, top = state
        top = jnp.maximum(top, jnp.where(taken, jnp.inf, squared).min(axis=0))
        # Levels chain, so the top of this one is found by climbing until nothing more is within reach.
        _, top = lax.while_loop(lambda heights: (heights[1] > heights[0]).any(), climb, climb((top, top)))
        earliest = jnp.where(~taken & (squared <= top), sample, len(squared)).min(axis=0)
        return taken | (sample == earliest), top

    start = jnp.zeros(squared.shape, bool), jnp.zeros_like(squared[0])
    return lax.fori_loop(0, n_neighbors, take_next, start)[0]
