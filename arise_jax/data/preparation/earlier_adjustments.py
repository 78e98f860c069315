"""The adjustments of models that were saved in formats 1 and 2, which must go on predicting as they did."""

import numpy as np
import pandas as pd

from arise_jax.compute.arrays import pad
from arise_jax.data.preparation.adjustment import (
    AnyAdjustment,
    Span,
    check_peers,
    count_present,
    design_with_constant,
    rankings,
    score_at,
)
from arise_jax.data.preparation.terms import checked_width, design_of
from arise_jax.data.values import digest, rounded_texts
from arise_jax.support.schema import Matrix, PositiveVector, Vector, require_ascending


class LinearAdjustment(AnyAdjustment):
    """What models of format 1 do."""

    kind = "linear"
    coefficients: Matrix

    def apply(self, values: np.ndarray, nuisance: pd.DataFrame) -> np.ndarray:
        """Gaps stay gaps."""
        return values - design_of(self.terms, nuisance) @ self.coefficients

    def check(self, n_features: int, n_classes: int) -> None:
        self.require_shapes({"coefficients": (max(1, checked_width(self.terms)), n_features)})


class RankAdjustment(AnyAdjustment):
    """What models of format 2 do. Every table has a column for each feature."""

    kind = "ranks"
    holds_samples = True
    known: list[Vector]
    """Each feature's training values in order, without its gaps."""
    coefficients: Matrix
    """Of the normal scores on a constant and the terms' columns."""
    spreads: PositiveVector
    """Of the residuals."""
    peers: list[list[Matrix]]
    """For each ranking, and each level within which it ranks, the training samples' residuals in order."""

    @property
    def ascending(self) -> np.ndarray:
        """The known values as a table, with NaN at the end of the shorter columns."""
        longest = max(1, *map(len, self.known))
        return np.column_stack([pad(values, (longest,), np.nan) for values in self.known])

    def check(self, n_features: int, n_classes: int) -> None:
        self.require_shapes({"coefficients": (1 + checked_width(self.terms), n_features), "spreads": (n_features,)})
        check_peers(self.peers, self.terms, n_features)
        if len(self.known) != n_features:
            raise ValueError("known must hold values of each feature")
        require_ascending(known=self.ascending)

    def apply(self, values: np.ndarray, nuisance: pd.DataFrame) -> np.ndarray:
        """Adjust new samples, each by itself. A gap takes the middle of its possible ranks, and a tie any of them."""
        n_below, n_up_to = counts_among(self.ascending, values)
        span = Span.of_counts(n_below, n_up_to, count_present(self.ascending), np.isnan(values))
        design = design_with_constant(self.terms, nuisance)
        expected, quantiles = design @ self.coefficients, np.where(np.isnan(values), 0.5, _own_draws(values, design))
        residuals = span.place(expected, self.spreads, quantiles) - expected
        for (level_of, _), by_level in zip(rankings(self.terms, nuisance), self.peers, strict=True):
            for level, peers in enumerate(by_level):
                n_below, n_up_to = counts_among(peers, residuals[level_of == level])
                residuals[level_of == level] = (n_below + n_up_to + 1) / (2 * len(peers) + 2)
        return score_at(self.ascending, residuals)


def _own_draws(values: np.ndarray, design: np.ndarray) -> np.ndarray:
    """A uniform number for each value, seeded by its sample's own numbers, so that the same sample gets the same."""
    seeds = [digest(row) for row in rounded_texts(np.hstack([values, design]))]
    return np.array([np.random.default_rng(int(seed, 16)).random(values.shape[1]) for seed in seeds])


def counts_among(ascending: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each value, how many in its column of `ascending` are lower, and how many are lower or equal."""
    n_below, n_up_to = np.empty((2, *values.shape), np.intp)
    for column, known in enumerate(ascending.T):
        n_below[:, column] = np.searchsorted(known, values[:, column], "left")
        n_up_to[:, column] = np.searchsorted(known, values[:, column], "right")
    return n_below, n_up_to
