"""Removing the effects of batches and covariates, without writing them into the features.

Subtracting a fitted effect from a column of ties, such as the zeros of counts, leaves a copy of the covariate, which
ranks, trees and kernels can all read. So a value is replaced by its rank among the samples that are like it in batch
and covariates. In training, ties and gaps take a random place within the ranks that they could have (randomised
quantile residuals), and so tell nothing of the terms. In a new sample they take the average over those places. No step
sees the outcome.
"""

from abc import abstractmethod
from itertools import chain
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from arise_jax.compute.arrays import pad
from arise_jax.data.preparation.knots import RankKnots, interpolate, on_normal_scale
from arise_jax.data.preparation.terms import Term, checked_width, curved_terms_of, design_of
from arise_jax.data.values import digest, rounded_texts
from arise_jax.support.messages import InputError, some
from arise_jax.support.schema import Form, Matrix, OfPanel, PositiveVector, Vector, require_ascending

PEER_SCORES = np.linspace(-1.3, 1.3, 5)
"""The normal scores at whose quantiles a level's residuals are summed up."""
OUTPUT_SCORES = np.linspace(-2.5, 2.5, 11)
"""The normal scores of a rank at which the adjusted value is kept."""

# Each round draws the ties' places anew, given the effects that the last round found.
_ROUNDS = 6
_LEAST_SPREAD = 1e-3
# A sample's own spread is at least this share of its feature's.
_NARROWEST = 1 / 3
_LEAST_PROBABILITY = 1e-12
# The quantiles of a smaller level would be its samples' own residuals. The normal distribution stands in for them.
_FEWEST_PEERS = 10
# An average over a stretch is taken at these quantiles of it.
_PLACES = (np.arange(32) + 0.5) / 32


class Span(NamedTuple):
    """The stretch of the normal scale that belongs to each cell's value: narrow if it is rare, and wide for a tie."""

    lower: np.ndarray
    upper: np.ndarray

    @classmethod
    def of_counts(cls, n_below: np.ndarray, n_up_to: np.ndarray, n_present: np.ndarray, is_gap: np.ndarray) -> Self:
        n = np.maximum(n_present, 1)
        # A value without ties is a point. One beyond all of training is that of the outermost sample.
        is_point, middle = n_up_to - n_below <= 1, _middle_share(n_below, n_up_to, n)
        lower, upper = np.where(is_point, middle, n_below / n), np.where(is_point, middle, n_up_to / n)
        return cls(on_normal_scale(np.where(is_gap, 0, lower)), on_normal_scale(np.where(is_gap, 1, upper)))

    def place(self, expected: np.ndarray, spread: np.ndarray, quantile: np.ndarray | float) -> np.ndarray:
        """That quantile of the normal distribution around `expected`, as far as it lies within the span."""
        start, end = ndtr((self.lower - expected) / spread), ndtr((self.upper - expected) / spread)
        probability = np.clip(start + quantile * (end - start), _LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY)
        return np.clip(expected + spread * ndtri(probability), self.lower, self.upper)


class Expectation(NamedTuple):
    """The mean and the spread of each feature's normal score, given a constant and the terms' columns."""

    coefficients: Matrix
    spreads: PositiveVector
    """Of all residuals."""
    widenings: Matrix
    """The coefficients of the share by which a sample's own spread exceeds that.

    Where a covariate's effect is strong, it leaves the ranks little room. With one spread for all, such samples would
    gather in the middle ranks, which in sparse counts are zeros.
    """

    def at(self, design: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each cell's expected score and spread."""
        return design @ self.coefficients, self.spreads * np.maximum(1 + design @ self.widenings, _NARROWEST)


class AnyAdjustment(Form, OfPanel):
    """What a model does about the batch and the covariates."""

    terms: list[Term]

    @abstractmethod
    def apply(self, values: np.ndarray, nuisance: pd.DataFrame) -> np.ndarray:
        """Adjust new samples, each by itself."""


class NoAdjustment(AnyAdjustment):
    kind = "none"

    def apply(self, values: np.ndarray, nuisance: pd.DataFrame) -> np.ndarray:
        return values

    def check(self, n_features: int, n_classes: int) -> None:
        if self.terms:
            raise ValueError("it has terms, but no adjustment for them")


class Adjustment(AnyAdjustment):
    """A few numbers for each feature, however many samples taught them. Every array's last axis is the features."""

    kind = "curves"
    knots: RankKnots
    """From a value to its stretch of the normal scale."""
    regression: Expectation
    peers: list[list[Matrix]]
    """For each ranking, and each level within which it ranks, the quantiles of the residuals at `PEER_SCORES`."""
    outputs: Matrix
    """The adjusted value at each of `OUTPUT_SCORES`."""

    @classmethod
    def learn(cls, values: np.ndarray, nuisance: pd.DataFrame) -> tuple[Self, np.ndarray]:
        """The adjustment, and the training values as adjusted. Only those may be fitted on."""
        rng, terms, knots = np.random.default_rng(0), curved_terms_of(nuisance), RankKnots.of_columns(values)
        # The training values go through the knots too, so that the fit is one of what new samples will give.
        regression, residuals = _regress(Span(*knots.stretches(values)), terms, nuisance, rng)
        peers = []
        for level_of, n_levels in _rankings(terms, nuisance):
            peers.append([_peer_quantiles(residuals[level_of == level]) for level in range(n_levels)])
            residuals = _ranked_within(residuals, level_of, rng)
        ascending = np.sort(values, axis=0)
        adjustment = cls(terms=terms, knots=knots, regression=regression, peers=peers, outputs=_outputs(ascending))
        return adjustment, _score_at(ascending, ndtr(residuals))

    def apply(self, values: np.ndarray, nuisance: pd.DataFrame) -> np.ndarray:
        """Adjust new samples, each by itself. The result is continuous in a sample's values and numeric covariates.

        A tie or a gap is adjusted at many of its possible places, and gets their mean. So a feature's mean is the same
        at every age, say, which it would not be if a tie took its middle place alone.
        """
        expected, spreads = self.regression.at(_design_with_constant(self.terms, nuisance))
        places = Span(*self.knots.stretches(values)).place(expected, spreads, _PLACES[:, None, None])
        residuals = (places - expected) / spreads
        for (level_of, _), by_level in zip(_rankings(self.terms, nuisance), self.peers, strict=True):
            for level in np.unique(level_of):
                own, quantiles = residuals[:, level_of == level], by_level[level]
                # Beyond the outer quantiles, the shift stays the same.
                residuals[:, level_of == level] = own + interpolate(own, quantiles, PEER_SCORES[:, None] - quantiles)
        scores = np.broadcast_to(OUTPUT_SCORES[:, None], self.outputs.shape)
        return interpolate(residuals, scores, self.outputs).mean(axis=0)

    def check(self, n_features: int, n_classes: int) -> None:
        of_knots = max(1, len(self.knots.values)), n_features
        self.require_shapes(dict.fromkeys(["knots.values", "knots.lower", "knots.upper"], of_knots))
        of_terms = 1 + checked_width(self.terms), n_features
        self.require_shapes(dict.fromkeys(["regression.coefficients", "regression.widenings"], of_terms))
        self.require_shapes({"regression.spreads": (n_features,), "outputs": (len(OUTPUT_SCORES), n_features)})
        require_ascending(knots=self.knots.values)
        if (self.knots.lower > self.knots.upper).any():
            raise ValueError("a knot's lower score exceeds its upper score")
        _check_peers(self.peers, self.terms, n_features)
        if any(len(table) != len(PEER_SCORES) for table in chain.from_iterable(self.peers)):
            raise ValueError(f"each table of peers must hold {len(PEER_SCORES)} rows")


class LinearAdjustment(AnyAdjustment):
    """That of a model which was saved in format 1, and must go on predicting as it did."""

    kind = "linear"
    coefficients: Matrix

    def apply(self, values: np.ndarray, nuisance: pd.DataFrame) -> np.ndarray:
        """Gaps stay gaps."""
        return values - design_of(self.terms, nuisance) @ self.coefficients

    def check(self, n_features: int, n_classes: int) -> None:
        self.require_shapes({"coefficients": (max(1, checked_width(self.terms)), n_features)})


class RankAdjustment(AnyAdjustment):
    """That of a model which was saved in format 2. Every table has a column for each feature."""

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
        _check_peers(self.peers, self.terms, n_features)
        if len(self.known) != n_features:
            raise ValueError("known must hold values of each feature")
        require_ascending(known=self.ascending)

    def apply(self, values: np.ndarray, nuisance: pd.DataFrame) -> np.ndarray:
        """Adjust new samples, each by itself. A gap takes the middle of its possible ranks, and a tie any of them."""
        n_below, n_up_to = counts_among(self.ascending, values)
        span = Span.of_counts(n_below, n_up_to, _count_present(self.ascending), np.isnan(values))
        design = _design_with_constant(self.terms, nuisance)
        expected, quantiles = design @ self.coefficients, np.where(np.isnan(values), 0.5, _own_draws(values, design))
        residuals = span.place(expected, self.spreads, quantiles) - expected
        for (level_of, _), by_level in zip(_rankings(self.terms, nuisance), self.peers, strict=True):
            for level, peers in enumerate(by_level):
                n_below, n_up_to = counts_among(peers, residuals[level_of == level])
                residuals[level_of == level] = (n_below + n_up_to + 1) / (2 * len(peers) + 2)
        return _score_at(self.ascending, residuals)


def _check_peers(peers: list[list[np.ndarray]], terms: list[Term], n_features: int) -> None:
    n_levels = [len(term.levels) for term in terms if term.levels is not None] or [1]
    if not terms or list(map(len, peers)) != n_levels:
        raise ValueError("peers must hold a table for each level of the terms")
    for table in chain.from_iterable(peers):
        if table.shape[1:] != (n_features,):
            raise ValueError("peers must hold values of each feature")
        require_ascending(peers=table)


def adjusted_in_training(values: np.ndarray, nuisance: pd.DataFrame, terms: list[Term]) -> np.ndarray:
    """The training values as adjusted, for when no new sample will follow. It is quick on thousands of features."""
    rng, order = np.random.default_rng(0), np.argsort(values, axis=0)
    ascending = np.take_along_axis(values, order, axis=0)
    n_below, n_up_to = (_unsorted(counts, order) for counts in _counts(ascending))
    span = Span.of_counts(n_below, n_up_to, _count_present(ascending), np.isnan(values))
    _, residuals = _regress(span, terms, nuisance, rng)
    for level_of, _ in _rankings(terms, nuisance):
        residuals = _ranked_within(residuals, level_of, rng)
    return _score_at(ascending, ndtr(residuals))


def _design_with_constant(terms: list[Term], nuisance: pd.DataFrame) -> np.ndarray:
    return np.column_stack([np.ones(len(nuisance)), design_of(terms, nuisance)])


def _rankings(terms: list[Term], nuisance: pd.DataFrame) -> list[tuple[np.ndarray, int]]:
    """Each sample's level, and the number of levels, of every category; or without any, one level for all.

    Ranking within levels also evens out differences in spread and shape, which the regression leaves.
    """
    categories = [(term.level_of(nuisance), len(term.levels)) for term in terms if term.levels is not None]
    return categories or [(np.zeros(len(nuisance), np.intp), 1)]


def _score_at(ascending: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """The normal score of each feature's own value at those quantiles. So a feature keeps its share of ties."""
    n_present = _count_present(ascending)
    scores = ndtri(_middle_share(*_counts(ascending), np.maximum(n_present, 1)))
    positions = np.minimum(shares * n_present, np.maximum(n_present - 1, 0)).astype(np.intp)
    return np.take_along_axis(scores, positions, axis=0)


def _count_present(ascending: np.ndarray) -> np.ndarray:
    return (~np.isnan(ascending)).sum(axis=0)


def _regress(
    span: Span, terms: list[Term], nuisance: pd.DataFrame, rng: np.random.Generator
) -> tuple[Expectation, np.ndarray]:
    """The regression of scores that are known only by their spans, and its standardised residuals."""
    design = _design_with_constant(terms, nuisance)
    n_samples, n_effects = len(design), np.linalg.matrix_rank(design, rtol=1e-9) - 1
    if n_effects > n_samples / 2:
        raise InputError(
            f"Adjusting for {some(term.name for term in terms)} would use up over half of a training part's "
            f"{n_samples} samples. Merge small batches, or adjust for less; for patients, use groups instead."
        )
    # The ranking within a category's levels evens out their spreads, so only numbers need widenings.
    widens = [True, *(term.levels is None for term in terms for _ in term.centre)]
    solver, widening_solver = (np.linalg.pinv(columns, rcond=1e-9) for columns in (design, design * widens))

    def fit(scores: np.ndarray) -> Expectation:
        coefficients = solver @ scores
        sizes = np.abs(scores - design @ coefficients) + _LEAST_SPREAD
        spreads = np.sqrt((sizes**2).sum(axis=0) / max(1, n_samples - n_effects - 1))
        return Expectation(coefficients, spreads, widening_solver @ (sizes / sizes.mean(axis=0) - 1))

    scores = span.lower.copy()
    tied = (span.upper > span.lower).any(axis=0)
    tied_span = Span(span.lower[:, tied], span.upper[:, tied])
    expected, spreads = np.zeros(tied_span.lower.shape), np.ones(tied.sum())
    for _ in range(_ROUNDS):
        scores[:, tied] = tied_span.place(expected, spreads, rng.random(expected.shape))
        expected, spreads = fit(scores[:, tied]).at(design)
    regression = fit(scores)
    expected, spreads = regression.at(design)
    return regression, (scores - expected) / spreads


def _ranked_within(residuals: np.ndarray, level_of: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The normal score of each residual's rank within its level."""
    shares = np.empty(residuals.shape)
    for level in np.unique(level_of):
        shares[level_of == level] = _random_shares(residuals[level_of == level], rng)
    return on_normal_scale(shares)


def _random_shares(residuals: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Ranks from 0 to 1, each at a random place within its step, so that the steps do not show a level's size."""
    # Of a feature that the terms explain entirely only rounding is left, and its pattern must not decide.
    order = np.argsort(residuals + 1e-6 * rng.random(residuals.shape), axis=0)
    steps = np.arange(len(residuals))[:, None] + rng.random(residuals.shape)
    return _unsorted(steps / len(residuals), order)


def _peer_quantiles(residuals: np.ndarray) -> np.ndarray:
    normal = np.tile(PEER_SCORES[:, None], residuals.shape[1])
    if len(residuals) < _FEWEST_PEERS:
        return normal
    # A trace of the normal quantiles keeps these apart where the residuals are all alike, so that there is no jump.
    return np.quantile(residuals, ndtr(PEER_SCORES), axis=0, method="weibull") + _LEAST_SPREAD * normal


def _outputs(ascending: np.ndarray) -> np.ndarray:
    """The mean of `_score_at` around each of `OUTPUT_SCORES`, which turns the jump at the end of a tie into a slope."""
    around = OUTPUT_SCORES[:, None] + (_PLACES - 0.5) * (OUTPUT_SCORES[1] - OUTPUT_SCORES[0])
    return _score_at(ascending, ndtr(around).reshape(-1, 1)).reshape(*around.shape, -1).mean(axis=1)


def _middle_share(n_below: np.ndarray, n_up_to: np.ndarray, n: np.ndarray) -> np.ndarray:
    return np.clip(n_below + n_up_to, 1, 2 * n - 1) / (2 * n)


def _counts(ascending: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each sorted value, how many in its column are lower, and how many are lower or equal."""
    positions = np.arange(len(ascending))[:, None]
    opens_run = np.ones(ascending.shape, bool)
    opens_run[1:] = ascending[1:] != ascending[:-1]
    ends_run = np.roll(opens_run, -1, axis=0)
    n_below = np.maximum.accumulate(np.where(opens_run, positions, 0), axis=0)
    n_up_to = np.minimum.accumulate(np.where(ends_run, positions + 1, len(ascending))[::-1], axis=0)[::-1]
    return n_below, n_up_to


def _unsorted(in_order: np.ndarray, order: np.ndarray) -> np.ndarray:
    result = np.empty_like(in_order)
    np.put_along_axis(result, order, in_order, axis=0)
    return result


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
