"""Where a value lies among the training values, from a few knots that can be shared in their place."""

from typing import NamedTuple, Self

import numpy as np
from scipy.special import ndtr, ndtri

from arise_jax.support.schema import Matrix

# The ends of the normal scale.
_EDGE = 8.0
_FEWEST_KNOTS, _MOST_KNOTS = 4, 16
_SAMPLES_PER_KNOT = 4


class RankKnots(NamedTuple):
    """Some values in ascending order, and the stretch of the normal scale that each one's ranks take up in training.

    A tied value has a wide stretch, and any other a single point. Straight lines join the knots, and are flat beyond
    the ends. The last knot is repeated where fewer are needed.
    """

    values: Matrix
    lower: Matrix
    upper: Matrix

    @classmethod
    def of(cls, column: np.ndarray) -> Self:
        """The knots of one column, without its gaps. Each is a tied value, or lies halfway between two samples."""
        n_knots = np.clip(len(column) // _SAMPLES_PER_KNOT, _FEWEST_KNOTS, _MOST_KNOTS)
        candidates = _candidates(column[np.isfinite(column)])
        chosen = _most_telling(*candidates, n_knots)
        return cls(*(array[chosen] for array in candidates))

    @classmethod
    def of_columns(cls, table: np.ndarray) -> Self:
        """The knots of every column, as knot × column."""
        return cls(*np.stack([cls.of(column) for column in table.T], axis=-1))

    @property
    def scores(self) -> np.ndarray:
        """The normal score of each knot's middle rank."""
        return ndtri((ndtr(self.lower) + ndtr(self.upper)) / 2)

    def stretches(self, table: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The two ends of each cell's stretch, given the knots of every column. A gap could lie anywhere."""
        lower, upper = (interpolate(table, self.values, ends) for ends in (self.lower, self.upper))
        return np.where(np.isnan(table), -_EDGE, lower), np.where(np.isnan(table), _EDGE, upper)


def on_normal_scale(shares: np.ndarray) -> np.ndarray:
    """The points below which those shares of the normal distribution lie, kept finite."""
    return ndtri(shares).clip(-_EDGE, _EDGE)


def interpolate(values: np.ndarray, knots: np.ndarray, heights: np.ndarray) -> np.ndarray:
    """`np.interp` for each column, which is the last axis of all three."""
    columns = [np.interp(values[..., one], knots[:, one], heights[:, one]) for one in range(values.shape[-1])]
    return np.stack(columns, axis=-1)


def _candidates(present: np.ndarray) -> RankKnots:
    distinct, counts = np.unique(present, return_counts=True)
    upper = np.cumsum(counts) / max(1, len(present))
    lower = np.append(0, upper[:-1])
    tied = np.flatnonzero(counts > 1)
    # The pairs do not overlap, so that no sample's value can be worked out from them.
    paired = np.flatnonzero((counts[:-1] == 1) & (counts[1:] == 1))[::2]
    values = np.append(distinct[tied], distinct[paired] / 2 + distinct[paired + 1] / 2)
    if not len(values):
        return RankKnots(np.zeros(1), np.array([-_EDGE]), np.array([_EDGE]))
    order = np.argsort(values)
    lower, upper = (on_normal_scale(np.append(ends[tied], upper[paired])) for ends in (lower, upper))
    return RankKnots(values[order], lower[order], upper[order])


def _most_telling(values: np.ndarray, lower: np.ndarray, upper: np.ndarray, n_knots: int) -> np.ndarray:
    """Positions among the candidates: both ends, and then each time the one that the lines so far miss most."""
    is_chosen = np.zeros(len(values), bool)
    is_chosen[[0, -1]] = True
    for _ in range(min(n_knots, len(values)) - 2):
        knots = values[is_chosen]
        misses = np.abs(np.interp(values, knots, lower[is_chosen]) - lower)
        misses += np.abs(np.interp(values, knots, upper[is_chosen]) - upper)
        misses[is_chosen] = -1
        is_chosen[misses.argmax()] = True
    chosen = np.flatnonzero(is_chosen)
    return chosen[np.arange(n_knots).clip(max=len(chosen) - 1)]
