"""Checked data, and the preprocessing that is learned from training samples."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from arise_jax.errors import InputError
from arise_jax.kernels.components import EPSILON
from arise_jax.wording import some

Matrix = Any
"""A two-dimensional NumPy array or a SciPy CSC matrix, of any real type."""


@dataclass(frozen=True)
class Dataset:
    """The user's matrix, never changed or made dense whole, with the labels as positions among `classes`."""

    X: Matrix
    y: np.ndarray
    classes: np.ndarray
    groups: np.ndarray | None = None
    excluded: np.ndarray = field(default_factory=lambda: np.zeros(0, np.intp))
    """Columns that selection treats as constant."""

    @property
    def n_samples(self) -> int:
        return len(self.y)

    @property
    def n_features(self) -> int:
        return self.X.shape[1]

    @property
    def n_classes(self) -> int:
        return len(self.classes)

    @property
    def n_pairs(self) -> int:
        return self.n_classes * (self.n_classes - 1) // 2

    @cached_property
    def has_gaps(self) -> bool:
        values = self.X.data if sparse.issparse(self.X) else self.X
        return not np.isfinite([values.min(initial=0), values.max(initial=0)]).all()

    def class_sizes(self, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        return np.bincount(self.y[rows], minlength=self.n_classes)

    def labels_of(self, rows: np.ndarray) -> "Dataset":
        """Those rows' labels and groups, without a copy of X."""
        return Dataset(None, self.y[rows], self.classes, None if self.groups is None else self.groups[rows])

    def columns(self, which: np.ndarray | slice, train: np.ndarray) -> np.ndarray:
        """Those columns for all samples, with their gaps filled by the medians of the rows `train`."""
        values = dense(self.X[:, which])
        return fill_gaps(values, finite_medians(values[train])) if self.has_gaps else values

    def require_class_size(self, least: int, purpose: str, way_out: str = "") -> None:
        if (small := self.class_sizes() < least).any():
            sizes = dict(zip(self.classes[small].tolist(), self.class_sizes()[small].tolist(), strict=True))
            found = ", ".join(f"class {some([label])} has {size}" for label, size in list(sizes.items())[:5])
            hint = " If y is a measurement, cut it into groups first." if small.sum() > 5 else ""
            raise InputError(
                f"{purpose} needs {least} samples of every class, but {found}. Drop or merge the class{way_out}.{hint}"
            )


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
        return cls(train[0].copy(), mean, np.where(spread < EPSILON, 1, spread))

    def apply(self, X: np.ndarray) -> np.ndarray:
        return (X - self.origin - self.mean) / self.spread


def standardise(train: np.ndarray, test: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    scaling = Scaling.of(train)
    return scaling.apply(train), scaling.apply(test)


def class_weights(y: np.ndarray) -> np.ndarray:
    """n / (K·n_k), which gives every class the same total weight."""
    sizes = np.bincount(y)
    return len(y) / (len(sizes) * sizes)
