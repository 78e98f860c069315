"""A batch of panels, the distances between their samples, and the vote of the nearest training samples."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Bool, Float, Int

from arise_jax.kernels.portable import in_full_precision, library_of, portable
from arise_jax.kernels.ties import TOLERANCE, level_gaps


class Panels(NamedTuple):
    """Standardised values, with 0 for padding. A training sample labelled −1 takes no part."""

    train: Float[Array, "panel sample feature"]
    y: Int[Array, "panel sample"]
    test: Float[Array, "panel query feature"]
    class_weights: Float[Array, "panel class"]
    n_features: Int[Array, " panel"]


def squared_distances(
    queries: Float[Array, "panel query feature"], samples: Float[Array, "panel sample feature"]
) -> Float[Array, "panel query sample"]:
    """By expanding the square, which is accurate near the origin, where standardised samples lie."""
    xp = library_of(samples)
    squared = (-2 * queries) @ samples.mT
    squared += xp.einsum("pqf,pqf->pq", queries, queries)[:, :, None]
    squared += xp.einsum("psf,psf->ps", samples, samples)[:, None, :]
    return xp.maximum(squared, 0)


@jax.jit(static_argnames="n_neighbors")
@in_full_precision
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

    squared, _ = lax.scan(add_feature, jnp.zeros((len(queries), len(X)), X.dtype), (queries.T, X.T), unroll=12)
    return _votes(squared[None], y[None], class_weights[None], n_neighbors)[0]


@portable
def panel_neighbour_votes(panels: Panels, *, n_neighbors: int) -> Float[Array, "panel query class"]:
    """The `neighbour_votes` of each panel."""
    return _votes(squared_distances(panels.test, panels.train), panels.y, panels.class_weights, n_neighbors)


def _votes(
    squared: Float[Array, "panel query sample"],
    y: Int[Array, "panel sample"],
    class_weights: Float[Array, "panel class"],
    n_neighbors: int,
) -> Float[Array, "panel query class"]:
    xp = library_of(squared)
    squared = xp.where(y[:, None] >= 0, squared, xp.inf)
    near = _nearest(squared, min(n_neighbors, y.shape[1]))
    coincide = near & (squared <= TOLERANCE)
    closeness = xp.where(coincide.any(axis=-1, keepdims=True), coincide, near / xp.sqrt(squared))
    own_weight = (y[..., None] == xp.arange(class_weights.shape[1])) * class_weights[:, None]
    votes = closeness @ own_weight
    return votes / votes.sum(axis=-1, keepdims=True)


def _nearest(squared: Float[Array, "panel query sample"], n_neighbors: int) -> Bool[Array, "panel query sample"]:
    """Mark the nearest samples by levels of distance, the earlier sample first within a level."""
    xp = library_of(squared)
    ascending = xp.sort(squared, axis=-1)
    no_sample = xp.ones_like(ascending[..., :1], bool)
    # At each sorted position, whether a level starts there; and once more after the last.
    starts_level = xp.concatenate([no_sample, level_gaps(ascending), no_sample], axis=-1)
    # The level of the last neighbour may hold more samples than there are places left.
    n_nearer = n_neighbors - 1 - starts_level[..., n_neighbors - 1 :: -1].argmax(axis=-1, keepdims=True)
    last_of_level = n_neighbors - 1 + starts_level[..., n_neighbors:].argmax(axis=-1, keepdims=True)
    nearer = squared < xp.take_along_axis(ascending, n_nearer, axis=-1)
    in_level = ~nearer & (squared <= xp.take_along_axis(ascending, last_of_level, axis=-1))
    return nearer | (in_level & (xp.cumsum(in_level, axis=-1, dtype=xp.int32) <= n_neighbors - n_nearer))
