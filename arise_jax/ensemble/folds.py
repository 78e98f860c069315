"""The out-of-fold split, and the inner folds of each training part."""

from numbers import Integral
from typing import Any

import numpy as np

from arise_jax.compute.parameters import check_count
from arise_jax.data.dataset import Dataset
from arise_jax.data.splits import Split, deal, make_splits, splits_of
from arise_jax.errors import InputError


def outer_splits(data: Dataset, cv: Any, rng: np.random.Generator) -> list[Split]:
    data.require_class_size(3, "Tuning and calibration inside folds")
    splits = _splits(data, cv, rng, "The out-of-fold split")
    if not np.array_equal(np.sort(np.concatenate([test for _, test in splits])), np.arange(data.n_samples)):
        raise InputError("cv must hold out every sample exactly once. Use a splitter such as StratifiedKFold.")
    return splits


def inner_splits(data: Dataset, rows: np.ndarray, n_folds: int, rng: np.random.Generator) -> list[Split]:
    """Splits of `rows`, given as rows of the whole data."""
    check_count("inner_cv", n_folds, 2)
    part = data.labels_of(rows)
    part.require_class_size(2, "Each training part", ", or use more folds")
    return [Split(rows[train], rows[test]) for train, test in _splits(part, n_folds, rng, "Tuning inside a fold")]


def _splits(data: Dataset, cv: Any, rng: np.random.Generator, purpose: str) -> list[Split]:
    if not isinstance(cv, Integral) or data.groups is not None:
        return make_splits(data, cv, rng, purpose=purpose)
    check_count("cv", cv, 2)
    n_folds = min(int(cv), data.class_sizes().min())
    return splits_of(deal(data.y, n_folds, rng), n_folds)
