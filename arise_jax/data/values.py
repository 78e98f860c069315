"""Filling the gaps of a matrix, standardising its columns, and knowing a sample again by its values."""

import hashlib
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import ndtri
from scipy.stats import rankdata
from sklearn.utils import gen_batches

from arise_jax.kernels.components import EPSILON
from arise_jax.kernels.effects import count_clipped

COLUMNS_AT_ONCE = 4096
_FEWEST_AT_FLOOR = 3

DenseOrSparse = Any
"""A two-dimensional NumPy array or a SciPy CSC matrix, of any real type."""


def dense(X: DenseOrSparse) -> np.ndarray:
    return np.asarray(X.toarray() if sparse.issparse(X) else X, dtype=np.float64)


def finite_medians(X: np.ndarray) -> np.ndarray:
    """The median of each column's finite values. With none it is 0, which makes the column constant."""
    finite = np.isfinite(X)
    ascending, count = np.sort(np.where(finite, X, np.inf), axis=0), finite.sum(axis=0)
    lower, upper = np.where(count > 0, ascending[[(count - 1) // 2, count // 2], np.arange(X.shape[1])], 0)
    return lower + (upper - lower) / 2


def significant(values: np.ndarray | float, digits: int = 3) -> np.ndarray:
    """The values, rounded to so many significant figures."""
    return np.reshape([float(f"{value:.{digits}g}") for value in np.ravel(values).tolist()], np.shape(values))


def mean_of_known(values: np.ndarray, axis: int) -> np.ndarray:
    """NumPy's `nanmean`, without its warning where all are NaN."""
    counts = (~np.isnan(values)).sum(axis=axis)
    return np.nansum(values, axis=axis) / np.where(counts > 0, counts, np.nan)


def median_of_known(values: np.ndarray, axis: int) -> np.ndarray:
    """NumPy's `nanmedian` of a matrix, without its warning where all are NaN."""
    columns = values if axis == 0 else values.T
    return np.where(np.isnan(columns).all(axis=0), np.nan, finite_medians(columns))


def is_at_floor(values: np.ndarray) -> np.ndarray:
    """Which cells share their column's lowest value with several others, as those below a limit of detection do."""
    is_lowest = values == np.fmin.reduce(values, axis=0)
    return is_lowest & (is_lowest.sum(axis=0) >= _FEWEST_AT_FLOOR)


def per_million(counts: np.ndarray) -> np.ndarray:
    """A sample without any count gets only gaps."""
    totals = np.nansum(counts, axis=1, keepdims=True)
    return 1e6 * counts / np.where(totals > 0, totals, np.nan)


def fill_gaps(X: np.ndarray, medians: np.ndarray) -> np.ndarray:
    return np.where(np.isfinite(X), X, medians)


class Scaling(NamedTuple):
    """Centring and scaling by a training set's mean and standard deviation."""

    origin: np.ndarray
    mean: np.ndarray
    spread: np.ndarray

    @classmethod
    def of(cls, train: np.ndarray) -> "Scaling":
        # Measuring from the first row leaves a constant column exactly 0, however large its value.
        shifted = train - train[0]
        centred = shifted - (mean := shifted.mean(axis=0))
        spread = np.sqrt(np.einsum("ij,ij->j", centred, centred) / (len(train) - 1))
        return cls(train[0].copy(), mean, usable_spread(spread, train[0]))

    def apply(self, X: np.ndarray) -> np.ndarray:
        return (X - self.origin - self.mean) / self.spread


def usable_spread(spread: np.ndarray, typical: np.ndarray) -> np.ndarray:
    """1 for a column that is constant but for rounding. Small values vary by little, and that is no rounding."""
    return np.where(spread <= EPSILON * np.minimum(1, np.abs(typical)), 1, spread)


def standardise(train: np.ndarray, test: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    scaling = Scaling.of(train)
    return scaling.apply(train), scaling.apply(test)


def standard_scores(values: np.ndarray) -> np.ndarray:
    """A vector, or each column, with mean 0 and variance 1; or 0 throughout if it is constant."""
    shifted = values - values[:1]
    centred = shifted - shifted.sum(axis=0) / max(1, len(values))
    spread = np.sqrt((centred**2).sum(axis=0) / max(1, len(values) - 1))
    return centred / np.where(spread > 0, spread, 1)


def unit_ranks(X: DenseOrSparse) -> np.ndarray:
    """Centred and of length 1, so that a product of two is Spearman's correlation; NaN for a constant column."""
    values = dense(X)
    ranks = rankdata(fill_gaps(values, finite_medians(values)), axis=0) - (len(values) + 1) / 2
    length = np.linalg.norm(ranks, axis=0)
    return ranks / np.where(length > 0, length, np.nan)


def correlations_with(unit_columns: np.ndarray, X: DenseOrSparse) -> np.ndarray:
    """The product of each unit column with the `unit_ranks` of each feature. X is never copied whole."""
    return np.hstack([unit_columns.T @ unit_ranks(X[:, block]) for block in gen_batches(X.shape[1], COLUMNS_AT_ONCE)])


def normal_scores(values: np.ndarray) -> np.ndarray:
    """The points of the normal distribution that have the same ranks."""
    return ndtri((rankdata(values) - 0.5) / len(values))


def robust_views(values: np.ndarray) -> np.ndarray:
    """The kernels' `robust_view` of a vector, or of each column, on the host: the ranks blended with clipped values."""
    if not len(values):
        return values
    ascending, n_clipped = np.sort(values, axis=0), count_clipped(len(values))
    clipped = np.clip(values, ascending[n_clipped], ascending[-1 - n_clipped])
    return standard_scores(standard_scores(rankdata(values, axis=0)) + standard_scores(clipped))


def class_weights(y: np.ndarray) -> np.ndarray:
    """n / (K·n_k), which gives every class the same total weight."""
    sizes = np.bincount(y)
    return len(y) / (len(sizes) * sizes)


def rounded_texts(values: np.ndarray) -> np.ndarray:
    """With so few digits that writing the values to a file, and reading them again, seldom changes them."""
    return np.char.mod("%.3e", values + 0.0)  # adding 0.0 makes −0.0 the same as 0.0


def digest(texts: Iterable[str]) -> str:
    return hashlib.sha256(" ".join(texts).encode()).hexdigest()[:12]
