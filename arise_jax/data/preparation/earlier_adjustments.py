"""The adjustments of models that were saved in formats 1 and 2, which must go on predicting as they did."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from arise_jax.data.preparation.adjustment import Span, count_present, design_with_constant, rankings, score_at
from arise_jax.data.preparation.extremes import Limits
from arise_jax.data.preparation.terms import Term, design_of
from arise_jax.data.values import digest, rounded_texts


@dataclass(frozen=True)
class LinearAdjustment:
    """What models of format 1 do. With no terms it changes nothing."""

    terms: list[Term]
    coefficients: np.ndarray

    def apply(self, values: np.ndarray, nuisance: pd.DataFrame) -> np.ndarray:
        """Gaps stay gaps."""
        return values - design_of(self.terms, nuisance) @ self.coefficients if self.terms else values


@dataclass(frozen=True)
class RankAdjustment:
    """What models of format 2 do. Every array has a column for each feature."""

    terms: list[Term]
    ascending: np.ndarray
    """The training values in order, with NaN for the gaps at the end."""
    coefficients: np.ndarray
    """Of the normal scores on a constant and the terms' columns."""
    spreads: np.ndarray
    """Of the residuals."""
    peers: list[list[np.ndarray]]
    """For each ranking, and each level within which it ranks, the training samples' residuals in order."""

    @property
    def usual(self) -> Limits:
        """What the values stay within before they are adjusted."""
        return Limits.of(self.ascending)

    def apply(self, values: np.ndarray, nuisance: pd.DataFrame) -> np.ndarray:
        """Adjust new samples, each by itself. A gap takes the middle of its possible ranks, and a tie any of them."""
        n_below, n_up_to = _counts_among(self.ascending, values)
        span = Span.of_counts(n_below, n_up_to, count_present(self.ascending), np.isnan(values))
        design = design_with_constant(self.terms, nuisance)
        expected, quantiles = design @ self.coefficients, np.where(np.isnan(values), 0.5, _own_draws(values, design))
        residuals = span.place(expected, self.spreads, quantiles) - expected
        for (level_of, _), by_level in zip(rankings(self.terms, nuisance), self.peers, strict=True):
            for level, peers in enumerate(by_level):
                n_below, n_up_to = _counts_among(peers, residuals[level_of == level])
                residuals[level_of == level] = (n_below + n_up_to + 1) / (2 * len(peers) + 2)
        return score_at(self.ascending, residuals)


def _own_draws(values: np.ndarray, design: np.ndarray) -> np.ndarray:
    """A uniform number for each value, seeded by its sample's own numbers, so that the same sample gets the same."""
    seeds = [digest(row) for row in rounded_texts(np.hstack([values, design]))]
    return np.array([np.random.default_rng(int(seed, 16)).random(values.shape[1]) for seed in seeds])


def _counts_among(ascending: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each value, how many in its column of `ascending` are lower, and how many are lower or equal."""
    n_below, n_up_to = np.empty((2, *values.shape), np.intp)
    for column, known in enumerate(ascending.T):
        n_below[:, column] = np.searchsorted(known, values[:, column], "left")
        n_up_to[:, column] = np.searchsorted(known, values[:, column], "right")
    return n_below, n_up_to
