"""How well a feature keeps its rank when the samples change."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from arise_jax.kernels.components import rank_scores, raw_scores
from arise_jax.kernels.ties import percentiles


@jax.jit(static_argnames=("n_classes", "n_bins"))
def draw_components(
    X: Float[Array, "sample feature"],
    y: Int[Array, " sample"],
    draws: Bool[Array, "draw sample"],
    valid: Bool[Array, " feature"] | None = None,
    *,
    n_classes: int,
    whisker: float | Float[Array, ""] = 1.5,
    n_bins: int = 3,
    order: Int[Array, "sample feature"] | None = None,
) -> Float[Array, "draw feature 7"]:
    """The seven components on each draw's samples. The other arguments are those of `raw_scores`."""

    def components(drawn: Bool[Array, " sample"]) -> Float[Array, "feature 7"]:
        labels = jnp.where(drawn, y, -1)
        scores = raw_scores(X, labels, n_classes=n_classes, whisker=whisker, n_bins=n_bins, order=order)
        return rank_scores(scores, valid).components

    return jax.vmap(components)(draws)


@jax.jit
def subsample_stability(
    components: Float[Array, "draw feature 7"],
    weights: Float[Array, "7"],
    valid: Bool[Array, " feature"] | None = None,
) -> Float[Array, " feature"]:
    """The mean, over the draws, of a feature's percentile under one profile's weights."""
    valid = jnp.ones(components.shape[1], bool) if valid is None else valid
    return stabilities(components, weights[None], valid)[0]


def stabilities(
    components: Float[Array, "draw feature 7"], weights: Float[Array, "profile 7"], valid: Bool[Array, " feature"]
) -> Float[Array, "profile feature"]:
    """The `subsample_stability` under each profile's weights."""
    return percentiles(weights @ components.mT, valid).mean(axis=0)
