"""Ranks and maxima that rounding cannot decide, so that a panel is the same on every device."""

from collections.abc import Callable
from functools import partial

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Bool, Float, Int, Shaped

TOLERANCE = 1e-9
FLAT_RANGE = 2.0**-26

# Overwriting 22 of a float64's 52 fraction bits moves it by at most 2^-30 < TOLERANCE of its size.
_MAX_INDEX_BITS = 22


def above_level(higher: Float[Array, "*#shape"], lower: Float[Array, "*#shape"]) -> Bool[Array, "*shape"]:
    """Whether `higher` exceeds the finite `lower` by more than rounding could explain."""
    scale = jnp.maximum(1, jnp.maximum(jnp.abs(higher), jnp.abs(lower)))
    return (higher - lower > TOLERANCE * scale) | (higher == jnp.inf)


def first_argmax(scores: Float[Array, "..."], axis: int = -1) -> Int[Array, "..."]:
    """The first position along `axis` within the tolerance of the maximum."""
    near_best = scores >= scores.max(axis, keepdims=True) - TOLERANCE
    position = lax.broadcasted_iota(jnp.int32, scores.shape, axis % scores.ndim)
    return jnp.where(near_best, position, scores.shape[axis] - 1).min(axis)


def level_ranks(
    scores: Float[Array, " feature"], valid: Bool[Array, " feature"], order: Int[Array, " feature"] | None = None
) -> Float[Array, " feature"]:
    """Ranks from 0 for the lowest finite score, averaged within each level. Invalid features rank above the rest."""
    scores = jnp.where(valid, scores, jnp.finfo(scores.dtype).max)
    if order is None:
        order = _nearly_sorting_order(scores)
        # The running extremes are the true neighbours of each gap, even where the order is off within a level.
        higher, lower = _least_to_come(scores[order]), _greatest_so_far(scores[order])
    else:
        higher = lower = scores[order]
    gap = above_level(higher[1:], lower[:-1])
    position = jnp.arange(len(scores), dtype=jnp.int32)
    first = _greatest_so_far(jnp.where(jnp.pad(gap, (1, 0)), position, 0))
    last = _least_to_come(jnp.where(jnp.pad(gap, (0, 1)), position, len(scores) - 1))
    return jnp.zeros_like(scores).at[order].set((first + last).astype(scores.dtype) / 2, unique_indices=True)


@jax.jit
def percentile(
    scores: Float[Array, " feature"],
    valid: Bool[Array, " feature"] | None = None,
    *,
    order: Int[Array, " feature"] | None = None,
) -> Float[Array, " feature"]:
    """Each score's average rank among the valid features, scaled to run from 0 to 1.

    Scores within 1e-9 of each other (relative, above 1) share a rank. Non-finite scores count as 0. Invalid features
    get 0, and so do all features if the scores span no more than 2^-26. `order`, for callers who have it, sorts the
    scores as they count, with the invalid features last.

    >>> percentile(jnp.array([7.0, 1.0, 7.0])).tolist()
    [0.75, 0.0, 0.75]
    """
    valid = jnp.ones(scores.shape, bool) if valid is None else valid
    scores = jnp.where(jnp.isfinite(scores), scores, 0)
    span = jnp.max(scores, where=valid, initial=-jnp.inf) - jnp.min(scores, where=valid, initial=jnp.inf)
    ranks = level_ranks(scores, valid, order)
    return jnp.where(valid & (span > FLAT_RANGE), ranks / jnp.maximum(valid.sum() - 1, 1), 0)


def _greatest_so_far(values: Shaped[Array, " feature"]) -> Shaped[Array, " feature"]:
    return lax.platform_dependent(values, cpu=partial(_running, jnp.maximum, False), default=lax.cummax)


def _least_to_come(values: Shaped[Array, " feature"]) -> Shaped[Array, " feature"]:
    in_parallel = partial(lax.cummin, reverse=True)
    return lax.platform_dependent(values, cpu=partial(_running, jnp.minimum, True), default=in_parallel)


def _running(
    extreme: Callable[[Array, Array], Array], reverse: bool, values: Shaped[Array, " feature"]
) -> Shaped[Array, " feature"]:
    """On a CPU, one plain loop is three times as fast as XLA's parallel scan."""

    def step(so_far: Array, value: Array) -> tuple[Array, Array]:
        so_far = extreme(so_far, value)
        return so_far, so_far

    return lax.scan(step, values[-1 if reverse else 0], values, reverse=reverse)[1]


def _nearly_sorting_order(scores: Float[Array, " feature"]) -> Int[Array, " feature"]:
    """An ascending order, up to swaps among scores of one level.

    XLA sorts one array of integers several times faster than floats with their indices. So each index rides in the
    lowest bits of an integer that sorts as its score does.
    """
    index_bits = (len(scores) - 1).bit_length()
    if scores.dtype != jnp.float64 or index_bits > _MAX_INDEX_BITS:
        return jnp.argsort(scores)
    bits = lax.bitcast_convert_type(scores, jnp.int64)
    keys = jnp.where(bits < 0, bits ^ jnp.iinfo(jnp.int64).max, bits)
    index_mask = (1 << index_bits) - 1
    packed = lax.sort((keys & ~index_mask) | jnp.arange(len(scores)), is_stable=False)
    return (packed & index_mask).astype(jnp.int32)
