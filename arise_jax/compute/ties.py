"""The kernels' rule for ties, for the short lists that are ordered on the host."""

import numpy as np

from arise_jax.kernels.ties import TOLERANCE


def levels(scores: np.ndarray) -> np.ndarray:
    """Number the scores from 0 upwards, giving one number to a chain of scores within the tolerance of each other."""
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


def first_argmax(scores: np.ndarray) -> np.ndarray:
    """The first position along the last axis within the tolerance of the maximum."""
    return np.argmax(scores >= scores.max(axis=-1, keepdims=True) - TOLERANCE, axis=-1)
