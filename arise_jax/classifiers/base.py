"""What our classifiers share."""

from abc import ABC, abstractmethod
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from arise_jax.data.cohort import check_training_data
from arise_jax.data.inputs import check_feature_names, check_matrix
from arise_jax.data.values import dense, fill_gaps, finite_medians
from arise_jax.kernels.ties import first_of_best

_QUERIES_AT_ONCE = 1024


class GapFillingClassifier(ClassifierMixin, BaseEstimator, ABC):
    """It predicts with its training medians in the gaps."""

    classes_: np.ndarray
    medians_: np.ndarray

    def predict_proba(self, X: Any) -> np.ndarray:
        """Each class's score. They sum to 1, but are not calibrated probabilities."""
        check_is_fitted(self)
        check_feature_names(self, X, reset=False)
        values = fill_gaps(dense(check_matrix(X)), self.medians_)
        starts = range(0, len(values), _QUERIES_AT_ONCE)
        return np.vstack([self._scores(values[start : start + _QUERIES_AT_ONCE]) for start in starts])

    def predict(self, X: Any) -> np.ndarray:
        """The class with the highest score; the first in sorted order, among scores within 1e-9."""
        best = first_of_best(self.predict_proba(X))
        return self.classes_[best]

    @abstractmethod
    def _scores(self, X: np.ndarray) -> np.ndarray: ...

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags


class PanelClassifier(GapFillingClassifier):
    """A classifier that needs no folds of its own.

    It may also offer `score_trials(trials, runtime)`, which yields for each trial what a clone with the trial's seed
    would give from `fit` and `predict_proba`, within the tolerance of its solver if it has one.
    """

    def fit(self, X: Any, y: Any) -> Self:
        """Learn from a matrix of samples by features, and one label per sample."""
        self._check_parameters()
        cohort = check_training_data(self, X, y)
        values = dense(cohort.X)
        self.classes_, self.medians_ = cohort.labels.classes, finite_medians(values)
        self._fit(fill_gaps(values, self.medians_), cohort.labels.y)
        return self

    @abstractmethod
    def _check_parameters(self) -> None: ...

    @abstractmethod
    def _fit(self, X: np.ndarray, y: np.ndarray) -> None: ...
