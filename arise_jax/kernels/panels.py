"""A batch of panels to train and test on, and the distances between their samples."""

from typing import NamedTuple

from jaxtyping import Array, Float, Int

from arise_jax.kernels.portable import library_of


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
