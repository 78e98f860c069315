"""Stratified folds, by sample or by whole groups."""

import warnings
from collections.abc import Iterable
from dataclasses import replace
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.model_selection import StratifiedGroupKFold

from arise_jax.compute.parameters import check_count, draw_seed
from arise_jax.data.dataset import Dataset
from arise_jax.errors import InputError
from arise_jax.wording import some

_GROUP_SHUFFLES = 20


class Split(NamedTuple):
    train: np.ndarray
    test: np.ndarray


def make_splits(data: Dataset, cv: Any, rng: np.random.Generator, *, purpose: str, way_out: str = "") -> list[Split]:
    """Splits that keep groups whole, with two samples of each class to train on and one to test.

    `cv` is a number of folds, a scikit-learn splitter or a list of (train, test) rows. Errors say that `purpose`
    failed, and end with `way_out`.
    """
    if not isinstance(cv, Integral):
        return _users_splits(data, cv)
    check_count("cv", cv, 2)
    if data.groups is not None:
        return _grouped_splits(data, int(cv), rng, purpose, way_out)
    data.require_class_size(4 if cv == 2 else int(cv), f"{purpose} over {cv} folds", way_out)
    return splits_of(deal(data.y, int(cv), rng), int(cv))


def splits_within(data: Dataset, rows: np.ndarray, cv: Any, rng: np.random.Generator, **wording: str) -> list[Split]:
    """`make_splits` of some rows, given as rows of the whole data."""
    part = data.labels_of(rows)
    if hasattr(cv, "split"):
        part = replace(part, X=data.X if len(rows) == data.n_samples else data.X[rows])
    return [Split(rows[train], rows[test]) for train, test in make_splits(part, cv, rng, **wording)]


def deal(y: np.ndarray, n_folds: int, rng: np.random.Generator) -> np.ndarray:
    """Shuffle each class and deal its samples to folds 0, 1, 2, 0, …. Returns each sample's fold."""
    folds = np.empty(len(y), np.intp)
    for label in np.unique(y):
        rows = rng.permutation(np.flatnonzero(y == label))
        folds[rows] = np.arange(len(rows)) % n_folds
    return folds


def splits_of(folds: np.ndarray, n_folds: int) -> list[Split]:
    return [Split(np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)) for fold in range(n_folds)]


def _short_classes(data: Dataset, splits: Iterable[Split]) -> np.ndarray:
    return np.any([(data.class_sizes(train) < 2) | (data.class_sizes(test) < 1) for train, test in splits], axis=0)


def _grouped_splits(data: Dataset, wanted: int, rng: np.random.Generator, purpose: str, way_out: str) -> list[Split]:
    groups = pd.factorize(data.groups)[0]
    groups_per_class = np.array([len(np.unique(groups[data.y == label])) for label in range(data.n_classes)])
    short = groups_per_class < 2
    for n_folds in range(min(wanted, groups_per_class.min()), 1, -1):
        # The splitter is greedy, and the order in which it meets equal groups can decide whether it succeeds.
        for _ in range(_GROUP_SHUFFLES):
            splitter = StratifiedGroupKFold(n_folds, shuffle=True, random_state=draw_seed(rng))
            splits = [Split(*rows) for rows in splitter.split(data.y, data.y, groups)]
            if not (short := _short_classes(data, splits)).any():
                if n_folds < wanted:
                    warnings.warn(
                        f"{purpose} uses {n_folds} folds, not {wanted}: a class is in too few groups.", stacklevel=2
                    )
                return splits
    raise InputError(
        f"{purpose} cannot split the groups: class {some(data.classes[short])} is in too few of them to leave two "
        f"samples for training and one for testing in every fold. Drop or merge the class{way_out}."
    )


def _users_splits(data: Dataset, cv: Any) -> list[Split]:
    if isinstance(cv, str) or not (hasattr(cv, "split") or isinstance(cv, Iterable)):
        raise InputError(f"cv must be a number of folds, a splitter or a list of (train, test) rows, not {cv!r}.")
    pairs = cv.split(data.X, data.classes[data.y], data.groups) if hasattr(cv, "split") else cv
    rows = np.arange(data.n_samples)
    splits = [Split(np.unique(rows[train]), np.unique(rows[test])) for train, test in pairs]
    if not splits:
        raise InputError("cv gave no splits. A generator runs out after one use: pass a list or the splitter itself.")
    for number, (train, test) in enumerate(splits):
        if len(shared := np.intersect1d(train, test)):
            raise InputError(f"Split {number} of cv has rows {some(shared)} on both sides. Keep the sides apart.")
        if data.groups is not None and (torn := set(data.groups[train]) & set(data.groups[test])):
            raise InputError(
                f"Split {number} of cv has groups {some(sorted(torn, key=str))} on both sides. "
                "Use a splitter that reads groups, such as StratifiedGroupKFold, or a number of folds."
            )
        if (short := _short_classes(data, [Split(train, test)])).any():
            raise InputError(
                f"Split {number} of cv leaves class {some(data.classes[short])} fewer than two samples for training "
                "or none for testing. Use a stratified splitter, or fewer folds."
            )
    return splits
