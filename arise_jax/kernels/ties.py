"""Ranks and maxima that rounding cannot decide, so that a panel is the same on every device."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Bool, Float, Int

from arise_jax.kernels.portable import library_of, portable, put_in_rows, running_maximum, sort_rows, take_in_rows

TOLERANCE = 1e-9
FLAT_RANGE = 2.0**-26


def level_gaps(ascending: Float[Array, "*batch item"]) -> Bool[Array, "*batch item-1"]:
    """Whether each next value exceeds a finite one by more than rounding could explain."""
    xp = library_of(ascending)
    lower, higher = ascending[..., :-1], ascending[..., 1:]
    gaps = higher - lower
    return (gaps > TOLERANCE) & (gaps > TOLERANCE * xp.maximum(higher, -lower)) | (higher == xp.inf)


def first_of_best(scores: Any, axis: int = -1) -> Any:
    """The first position along `axis` within the tolerance of the maximum, in the scores' own library."""
    near_best = scores >= scores.max(axis, keepdims=True) - TOLERANCE
    if library_of(scores) is np:
        return near_best.argmax(axis)
    # XLA runs a plain reduction faster than one that carries an index.
    position = lax.broadcasted_iota(jnp.int32, scores.shape, axis % scores.ndim)
    return jnp.where(near_best, position, scores.shape[axis] - 1).min(axis)


def level_ranks(
    scores: Float[Array, "*batch feature"], valid: Bool[Array, " feature"]
) -> Float[Array, "*batch feature"]:
    """Ranks from 0 for the lowest finite score, averaged within each level. Invalid features rank above the rest."""
    ascending, order = _sort_valid(scores, valid, None)
    return _doubled_ranks(ascending, order).astype(scores.dtype) / 2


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
    return percentiles(scores, jnp.ones(scores.shape, bool) if valid is None else valid, order)


@portable
def percentiles(
    scores: Float[Array, "*batch feature"],
    valid: Bool[Array, " feature"],
    order: Int[Array, "*batch feature"] | None = None,
) -> Float[Array, "*batch feature"]:
    """The `percentile` of each row."""
    xp = library_of(scores)
    ascending, order = _sort_valid(xp.where(xp.isfinite(scores), scores, 0), valid, order)
    last_valid = xp.maximum(valid.sum() - 1, 0)
    is_flat = ascending[..., last_valid] - ascending[..., 0] <= FLAT_RANGE
    # One division both halves and scales the ranks, and by infinity it makes them 0.
    divisor = xp.where(is_flat, xp.inf, 2 * last_valid).astype(scores.dtype)
    return (_doubled_ranks(ascending, order) * valid).astype(scores.dtype) / divisor[..., None]


def _sort_valid(
    scores: Float[Array, "*batch feature"], valid: Bool[Array, " feature"], order: Int[Array, "*batch feature"] | None
) -> tuple[Float[Array, "*batch feature"], Int[Array, "*batch feature"]]:
    xp = library_of(scores)
    scores = xp.where(valid, scores, xp.finfo(scores.dtype).max)
    return sort_rows(scores) if order is None else (take_in_rows(scores, order), order)


def _doubled_ranks(
    ascending: Float[Array, "*batch feature"], order: Int[Array, "*batch feature"]
) -> Int[Array, "*batch feature"]:
    """The first position of each score's level plus its last, in the order before sorting."""
    gaps = level_gaps(ascending)
    first = _level_starts(gaps)
    last = gaps.shape[-1] - _level_starts(gaps[..., ::-1])[..., ::-1]
    return put_in_rows(first + last, order)


def _level_starts(gaps: Bool[Array, "*batch gap"]) -> Int[Array, "*batch gap+1"]:
    """For each sorted position, the first position of its level."""
    xp = library_of(gaps)
    after_gap = gaps * xp.arange(1, gaps.shape[-1] + 1, dtype=xp.int32)
    return running_maximum(xp.concatenate([xp.zeros((*gaps.shape[:-1], 1), xp.int32), after_gap], axis=-1))


def levels(scores: np.ndarray) -> np.ndarray:
    """On the host: number the scores from 0 up, with one number for a chain within the tolerance of each other."""
    order = np.argsort(scores)
    ascending = scores[order]
    scale = np.maximum(1, np.maximum(np.abs(ascending[1:]), np.abs(ascending[:-1])))
    numbers = np.zeros(len(scores), np.intp)
    numbers[order[1:]] = np.cumsum(np.diff(ascending) > TOLERANCE * scale)
    return numbers


def best_first(scores: np.ndarray, count: int) -> np.ndarray:
    """The positions of the `count` highest scores by falling level, the lower position first within a level."""
    if count < len(scores):
        # Only the top needs ordering, unless a level straddles its edge.
        floor = np.partition(scores, -count)[-count]
        while (lower := scores[scores >= floor - 2 * TOLERANCE * max(1, abs(floor))].min()) < floor:
            floor = lower
        top = np.flatnonzero(scores >= floor)
    else:
        top = np.arange(len(scores))
    # Sorting one number that holds both is several times faster than a stable sort.
    level_and_position = levels(-scores[top]) * len(scores) + top
    return np.sort(level_and_position)[:count] % max(1, len(scores))
