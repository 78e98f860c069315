"""A few points that stand for many patients' outcomes, so that a stored curve is short and lists nobody's own."""

import math
from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np
from scipy.special import ndtr

_FEWEST_PATIENTS = 3
# Smoothing over a smaller tie moves a curve by about 0.01 at most. It also limits the shared values to 50.
_LEAST_SHARE = 0.02
# The groups are narrow in the tails, where a curve bends most.
_GROUP_EDGES = ndtr(np.linspace(-2.7, 2.7, 19))


class OutcomeKnots(NamedTuple):
    shared: np.ndarray
    """The values that many patients have, as they have a whole year or a limit of detection."""
    means: np.ndarray
    """Of up to 20 groups of the other values. A group holds three neighbours or more."""

    @classmethod
    def of(cls, values: np.ndarray) -> Self:
        distinct, counts = np.unique(values, return_counts=True)
        is_shared = counts >= max(_FEWEST_PATIENTS, _LEAST_SHARE * len(values))
        others = np.repeat(distinct[~is_shared], counts[~is_shared])
        edges = [0]
        for edge in np.round(np.append(_GROUP_EDGES, 1) * len(others)).astype(int):
            is_last = edge == len(others)
            if edge - edges[-1] >= _FEWEST_PATIENTS and (is_last or len(others) - edge >= _FEWEST_PATIENTS):
                edges.append(edge)
        means = [others[start:stop].mean() for start, stop in pairwise(edges)]
        return cls(distinct[is_shared], np.array(means))


def rounded(value: float, largest_step: float, direction: Callable[[float], int]) -> float:
    """Round with `math.floor` or `math.ceil`, in steps of the largest power of ten that is allowed."""
    digits = -math.floor(math.log10(largest_step))
    return round(direction(value * 10.0**digits) / 10.0**digits, digits)
