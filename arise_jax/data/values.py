"""Filling the gaps of a matrix, and standardising its columns."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from arise_jax.kernels.components import EPSILON

Matrix = Any
"""A two-dimensional NumPy array or a SciPy CSC matrix, of any real type."""


def dense(X: Matrix) -> np.ndarray:
    return np.asarray(X.toarray() if sparse.issparse(X) else X, dtype=np.float64)


def finite_medians(X: np.ndarray) -> np.ndarray:
    """The median of each column's finite values. With none it is 0, which makes the column constant."""
    finite = np.isfinite(X)
    ascending, count = np.sort(np.where(finite, X, np.inf), axis=0), finite.sum(axis=0)
    lower, upper = np.where(count > 0, ascending[[(count - 1) // 2, count // 2], np.arange(X.shape[1])], 0)
    return lower + (upper - lower) / 2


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


def class_weights(y: np.ndarray) -> np.ndarray:
    """n / (K·n_k), which gives every class the same total weight."""
    sizes = np.bincount(y)
    return len(y) / (len(sizes) * sizes)
