"""The outcome that is a number, such as an age or a concentration."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
from pandas.api.types import infer_dtype
from scipy.stats import rankdata

from arise_jax.data.inputs import NUMBER_KINDS, check_per_sample
from arise_jax.data.outcomes.base import Words
from arise_jax.data.outcomes.graded import Graded
from arise_jax.data.outcomes.metrics import Estimate
from arise_jax.data.values import robust_views
from arise_jax.kernels.ties import levels
from arise_jax.support.errors import InputError
from arise_jax.support.wording import counted, some

_FEWEST_IN_STUDY = 20


@dataclass(frozen=True)
class Quantity(Graded):
    y: np.ndarray

    kind: ClassVar = "continuous"
    metric: ClassVar = "spearman"
    ranking_metric: ClassVar = "spearman"
    words: ClassVar = Words(
        metric="Spearman's ρ", stratum="kind", remedy="Add samples", needed_for_score="different values"
    )
    selection_weight: ClassVar = 0.4
    model_weight: ClassVar = 0.7
    directions: ClassVar = "lower values", "higher values"

    @classmethod
    def of(cls, y: Any, X: Any) -> Self:
        """Check the user's numbers, of which there must be one for each row of X."""
        given = check_per_sample("y", y, X)
        if infer_dtype(given) not in NUMBER_KINDS:
            raise InputError(
                f"Unknown label type: a continuous outcome needs numbers, but y holds {some(dict.fromkeys(given))}. "
                "For classes, use a method for classes, such as pair error."
            )
        numbers = given.astype(np.float64)
        if not np.isfinite(numbers).all():
            raise InputError("y holds an infinite value. Give a number, or leave that sample out.")
        if np.ptp(numbers) == 0:
            raise InputError(
                f"y is {numbers[0]:g} in all of {counted(len(numbers), 'sample')}, so there is nothing to predict."
            )
        return cls(numbers)

    @property
    def values(self) -> np.ndarray:
        return self.y

    @property
    def columns(self) -> dict[str, np.ndarray]:
        return {"value": self.y}

    @property
    def strata(self) -> np.ndarray:
        return np.zeros(len(self.y), np.int32)

    @property
    def stratum_names(self) -> np.ndarray:
        return np.array(["the cohort"])

    @property
    def chance(self) -> float:
        return 0.0

    @cached_property
    def target(self) -> np.ndarray:
        """The robust view, on which skew and outliers have little hold."""
        return robust_views(self.y)

    def take(self, rows: np.ndarray) -> Self:
        return replace(self, y=self.y[rows])

    def agreement(self, scores: np.ndarray, folds: np.ndarray) -> Estimate:
        """Spearman's ρ, with the ranks measured from their fold's mean.

        A fold of high values leaves low ones to train on, and so pooling the folds would give noise a negative ρ.
        """
        truth, guess = (_within_folds(rankdata(values), folds) for values in (self.y, levels(scores)))
        value = float(truth @ guess)
        return Estimate(value, truth * guess - value * (truth**2 + guess**2) / 2)

    def require_enough_for_study(self) -> None:
        if len(self) < _FEWEST_IN_STUDY:
            raise InputError(
                f"A study of a continuous outcome needs {_FEWEST_IN_STUDY} samples, but there are {len(self)}."
            )


def _within_folds(ranks: np.ndarray, folds: np.ndarray) -> np.ndarray:
    """Centred in each fold, and then of length 1 unless nothing varies."""
    _, fold_of, sizes = np.unique(folds, return_inverse=True, return_counts=True)
    centred = ranks - (np.bincount(fold_of, ranks) / sizes)[fold_of]
    return centred / (np.linalg.norm(centred) or 1)
