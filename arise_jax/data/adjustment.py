"""Removing the effects of batches and covariates, without writing them into the features.

Subtracting a fitted effect from a column of ties, such as the zeros of counts, leaves a copy of the covariate, which
ranks, trees and kernels can all read. So a value is replaced by its rank among the samples that are like it in batch
and covariates. In training, ties and gaps take a random place within the ranks that they could have (randomised
quantile residuals), and so tell nothing of the terms. No step sees the outcome.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from arise_jax.data.digests import digest, rounded_texts
from arise_jax.data.terms import Term, design_of, terms_of
from arise_jax.errors import InputError
from arise_jax.wording import some

# The ends of the normal scale. A gap could lie anywhere between them.
_EDGE = 8.0
# Each round draws the ties' places anew, given the effects that the last round found.
_ROUNDS = 6
_LEAST_SPREAD = 1e-3
_LEAST_PROBABILITY = 1e-12


@dataclass(frozen=True)
class LinearAdjustment:
    """What models of format 1 do. With no terms it changes nothing."""

    terms: list[Term]
    coefficients: np.ndarray

    def apply(self, values: np.ndarray, nuisance: pd.DataFrame) -> np.ndarray:
        """Gaps stay gaps."""
        return values - design_of(self.terms, nuisance) @ self.coefficients if self.terms else values


class _Span(NamedTuple):
    """The stretch of the normal scale that belongs to each cell's value: narrow if it is rare, and wide for a tie."""

    lower: np.ndarray
    upper: np.ndarray

    @classmethod
    def of(cls, n_below: np.ndarray, n_up_to: np.ndarray, n_present: np.ndarray, is_gap: np.ndarray) -> "_Span":
        n = np.maximum(n_present, 1)
        lower, upper = ndtri(np.where(is_gap, 0, n_below / n)), ndtri(np.where(is_gap, 1, n_up_to / n))
        # A value without ties is a point. One beyond all of training is that of the outermost sample.
        is_point = (n_up_to - n_below <= 1) & ~is_gap
        point = _normal_score(n_below, n_up_to, n)
        return cls(np.where(is_point, point, lower.clip(min=-_EDGE)), np.where(is_point, point, upper.clip(max=_EDGE)))

    def place(self, expected: np.ndarray, spread: np.ndarray, quantile: np.ndarray | float) -> np.ndarray:
        """That quantile of the normal distribution around `expected`, as far as it lies within the span."""
        start, end = ndtr((self.lower - expected) / spread), ndtr((self.upper - expected) / spread)
        probability = np.clip(start + quantile * (end - start), _LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY)
        return np.clip(expected + spread * ndtri(probability), self.lower, self.upper)


@dataclass(frozen=True)
class Adjustment:
    """Every array has a column for each feature."""

    terms: list[Term]
    ascending: np.ndarray
    """The training values in order, with NaN for the gaps at the end."""
    coefficients: np.ndarray
    """Of the normal scores on a constant and the terms' columns."""
    spreads: np.ndarray
    """Of the residuals."""
    peers: list[list[np.ndarray]]
    """For each ranking, and each level within which it ranks, the training samples' residuals in order."""

    @classmethod
    def learn(cls, values: np.ndarray, nuisance: pd.DataFrame) -> tuple[Self, np.ndarray]:
        """The adjustment, and the training values as adjusted. Only those may be fitted on."""
        rng, terms = np.random.default_rng(0), terms_of(nuisance)
        order = np.argsort(values, axis=0)
        ascending = np.take_along_axis(values, order, axis=0)
        n_below, n_up_to = (_unsorted(counts, order) for counts in _counts(ascending))
        span = _Span.of(n_below, n_up_to, _n_present(ascending), np.isnan(values))
        coefficients, spreads, residuals = _regress(span, _design(terms, nuisance), terms, rng)

        peers = []
        for level_of, n_levels in _rankings(terms, nuisance):
            members = [level_of == level for level in range(n_levels)]
            peers.append([np.sort(residuals[rows], axis=0) for rows in members])
            for rows in members:
                residuals[rows] = _random_shares(residuals[rows], rng)
        return cls(terms, ascending, coefficients, spreads, peers), _score_at(ascending, residuals)

    def apply(self, values: np.ndarray, nuisance: pd.DataFrame) -> np.ndarray:
        """To new samples, each by itself. A gap takes the middle of its possible ranks, and a tie any of them.

        In the middle, the ties of young patients, say, would all be alike, and a model could read the age from that.
        """
        n_below, n_up_to = _counts_among(self.ascending, values)
        span = _Span.of(n_below, n_up_to, _n_present(self.ascending), np.isnan(values))
        design = _design(self.terms, nuisance)
        expected, quantiles = design @ self.coefficients, np.where(np.isnan(values), 0.5, _own_draws(values, design))
        residuals = span.place(expected, self.spreads, quantiles) - expected
        for (level_of, _), by_level in zip(_rankings(self.terms, nuisance), self.peers, strict=True):
            for level, peers in enumerate(by_level):
                n_below, n_up_to = _counts_among(peers, residuals[level_of == level])
                residuals[level_of == level] = (n_below + n_up_to + 1) / (2 * len(peers) + 2)
        return _score_at(self.ascending, residuals)


def _own_draws(values: np.ndarray, design: np.ndarray) -> np.ndarray:
    """A uniform number for each value, seeded by its sample's own numbers, so that the same sample gets the same."""
    seeds = [digest(row) for row in rounded_texts(np.hstack([values, design]))]
    return np.array([np.random.default_rng(int(seed, 16)).random(values.shape[1]) for seed in seeds])


def _design(terms: list[Term], nuisance: pd.DataFrame) -> np.ndarray:
    return np.column_stack([np.ones(len(nuisance)), design_of(terms, nuisance)])


def _regress(
    span: _Span, design: np.ndarray, terms: list[Term], rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Least squares of values that are known only by their spans: the coefficients, spreads and residuals."""
    n_samples, n_effects = len(design), np.linalg.matrix_rank(design, rtol=1e-9) - 1
    if n_effects > n_samples / 2:
        raise InputError(
            f"Adjusting for {some(term.name for term in terms)} would use up over half of a training part's "
            f"{n_samples} samples. Merge small batches, or adjust for less; for patients, use groups instead."
        )
    solver = np.linalg.pinv(design, rcond=1e-9)

    def fit(scores: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        coefficients = solver @ scores
        residuals = scores - design @ coefficients
        variances = (residuals**2).sum(axis=0) / max(1, n_samples - n_effects - 1)
        return coefficients, np.maximum(np.sqrt(variances), _LEAST_SPREAD), residuals

    scores = span.lower.copy()
    tied = (span.upper > span.lower).any(axis=0)
    tied_span = _Span(span.lower[:, tied], span.upper[:, tied])
    expected, spreads = np.zeros(tied_span.lower.shape), np.ones(tied.sum())
    for _ in range(_ROUNDS):
        scores[:, tied] = tied_span.place(expected, spreads, rng.random(expected.shape))
        coefficients, spreads, _ = fit(scores[:, tied])
        expected = design @ coefficients
    return fit(scores)


def _rankings(terms: list[Term], nuisance: pd.DataFrame) -> list[tuple[np.ndarray, int]]:
    """Each sample's level, and the number of levels, of every category; or without any, one level for all.

    Ranking within levels also evens out differences in spread and shape, which the regression leaves.
    """
    categories = [(term.level_of(nuisance), len(term.levels)) for term in terms if term.levels is not None]
    return categories or [(np.zeros(len(nuisance), np.intp), 1)]


def _random_shares(residuals: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Ranks from 0 to 1, each at a random place within its step, so that the steps do not show a level's size."""
    # Of a feature that the terms explain entirely only rounding is left, and its pattern must not decide.
    order = np.argsort(residuals + 1e-9 * rng.random(residuals.shape), axis=0)
    steps = np.arange(len(residuals))[:, None] + rng.random(residuals.shape)
    return _unsorted(steps / len(residuals), order)


def _score_at(ascending: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """The normal score of each feature's own value at those quantiles. So a feature keeps its share of ties."""
    n_present = _n_present(ascending)
    scores = _normal_score(*_counts(ascending), np.maximum(n_present, 1))
    positions = np.minimum(shares * n_present, np.maximum(n_present - 1, 0)).astype(np.intp)
    return np.take_along_axis(scores, positions, axis=0)


def _normal_score(n_below: np.ndarray, n_up_to: np.ndarray, n: np.ndarray) -> np.ndarray:
    return ndtri(np.clip(n_below + n_up_to, 1, 2 * n - 1) / (2 * n))


def _n_present(ascending: np.ndarray) -> np.ndarray:
    return (~np.isnan(ascending)).sum(axis=0)


def _counts(ascending: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each sorted value, how many in its column are lower, and how many are lower or equal."""
    positions = np.arange(len(ascending))[:, None]
    opens_run = np.ones(ascending.shape, bool)
    opens_run[1:] = ascending[1:] != ascending[:-1]
    ends_run = np.roll(opens_run, -1, axis=0)
    n_below = np.maximum.accumulate(np.where(opens_run, positions, 0), axis=0)
    n_up_to = np.minimum.accumulate(np.where(ends_run, positions + 1, len(ascending))[::-1], axis=0)[::-1]
    return n_below, n_up_to


def _counts_among(ascending: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """As `_counts`, for other values."""
    n_below, n_up_to = np.empty((2, *values.shape), np.intp)
    for column, known in enumerate(ascending.T):
        n_below[:, column] = np.searchsorted(known, values[:, column], "left")
        n_up_to[:, column] = np.searchsorted(known, values[:, column], "right")
    return n_below, n_up_to


def _unsorted(in_order: np.ndarray, order: np.ndarray) -> np.ndarray:
    result = np.empty_like(in_order)
    np.put_along_axis(result, order, in_order, axis=0)
    return result
