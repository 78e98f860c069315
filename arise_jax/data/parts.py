"""The training parts that a learner is fitted on: first as rows, and then with their values prepared."""

from typing import Any, NamedTuple

import numpy as np

from arise_jax.data.cohort import Cohort
from arise_jax.data.splits import FoldRule, Folds, Split, make_splits, site_splits
from arise_jax.support.errors import InputError

_OUT_OF_FOLD = FoldRule("The out-of-fold split", fewest_folds=2, single_sample_trains=True)
_TUNING = FoldRule("Tuning inside a fold", parameter="inner_cv", fewest_folds=2, single_sample_trains=True)


class Views(NamedTuple):
    """Some rows as a pipeline gets them, and as a bare classifier does."""

    raw: Any
    prepared: np.ndarray


class Part(NamedTuple):
    """A training set with its held-out rows, if it has any, and its inner splits."""

    split: Split
    inner: list[Split]
    seed: int

    @property
    def training_sets(self) -> list[np.ndarray]:
        """Those of the inner splits, and last the part's own."""
        return [split.train for split in (*self.inner, self.split)]


class Rows(NamedTuple):
    views: Views
    y: np.ndarray
    groups: np.ndarray | None

    @classmethod
    def of(cls, cohort: Cohort, rows: np.ndarray, values: np.ndarray) -> "Rows":
        """In a study, pipelines get the prepared values too."""
        return cls(Views(values, values), cohort.outcome.strata[rows], cohort.groups_of(rows))

    @property
    def values(self) -> np.ndarray:
        return self.views.prepared

    def with_values(self, values: np.ndarray) -> "Rows":
        return self._replace(views=Views(values, values))


class Fold(NamedTuple):
    """Both sides of a split, as prepared by what was learned from the training side."""

    train: Rows
    test: Rows | None


class PreparedPart(NamedTuple):
    split: Split
    fold: Fold
    inner_splits: list[Split]
    inner: list[Fold]
    seed: int
    holds_views: bool = False
    """Whether the values have been standardised within sites, and so must be used linearly."""

    @property
    def inner_sides(self) -> list[tuple[Rows, Rows]]:
        """The training side and the held-out side of each inner fold."""
        return [(train, test) for train, test in self.inner if test is not None]

    @property
    def inner_rows(self) -> np.ndarray:
        """The rows that its inner folds hold out, fold after fold."""
        return np.concatenate([self.split.train[:0], *(split.test for split in self.inner_splits)])


def out_of_fold_splits(cohort: Cohort, rows: np.ndarray, cv: Folds, rng: np.random.Generator) -> list[Split]:
    cohort.outcome.take(rows).require_size(3, "Tuning and calibration inside folds")
    splits = make_splits(cohort, rows, cv, rng, _OUT_OF_FOLD)
    held_out = np.concatenate([split.test for split in splits])
    if not np.array_equal(np.sort(held_out), rows):
        raise InputError("cv must hold out every sample exactly once. Use a splitter such as StratifiedKFold.")
    return splits


def inner_splits(cohort: Cohort, rows: np.ndarray, n_folds: int, rng: np.random.Generator) -> list[Split]:
    cohort.outcome.take(rows).require_size(2, "Each training part", ", or use more folds")
    return make_splits(cohort, rows, n_folds, rng, _TUNING)


def inner_site_splits(cohort: Cohort, train: np.ndarray) -> list[Split]:
    """The splits that leave out one of the training sites, and can be trained and scored."""
    outcome = cohort.outcome
    return [
        split
        for split in site_splits(cohort, train).values()
        if outcome.sizes(split.train).min() >= 2 and outcome.take(split.test).varies
    ]
