"""What all selectors share: a path of features, whose first few are the panel."""

import warnings
from abc import abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from arise_jax.core.arrays import take_columns
from arise_jax.core.dataset import Dataset
from arise_jax.core.inputs import check_feature_names, check_training_data
from arise_jax.core.parameters import RandomState, check_count, random_generator
from arise_jax.core.plans import Plan, run_plan
from arise_jax.core.runtime import Runtime
from arise_jax.core.wording import counted, some
from arise_jax.kernels.components import EPSILON
from arise_jax.selection.scoring import ScoredSet

FoundPath = tuple[np.ndarray, Mapping[str, np.ndarray]]
"""The path, and the columns that `summary` shows beside it."""


class PathSelector(SelectorMixin, BaseEstimator):
    # With metadata routing on, groups arrive unasked: forgetting to request them would leak patients across folds.
    __metadata_request__fit: ClassVar = {"groups": True}

    n_features: int
    path_length: int
    random_state: RandomState
    device: str | None
    batch_size: int | None

    def fit(self, X: Any, y: Any = None, groups: Any = None) -> Self:
        """Order the features and choose the panel.

        Parameters
        ----------
        X : samples × features; NumPy, JAX, pandas, SciPy sparse, torch or CuPy. NaN and infinity are missing values.
        y : one class label per sample.
        groups : one label per sample, such as the patient. A group is never split between inner folds.
        """
        # A fit that fails must not leave the previous panel beside the new feature names.
        self.__dict__.pop("path_", None)
        data = check_training_data(self, X, y, groups)
        with Runtime(self.device, self.batch_size) as runtime:
            path, details = run_plan(self._plan(data, np.arange(data.n_samples)), runtime)
        if len(path) < self.n_features:
            warnings.warn(
                f"n_features={self.n_features}, but X has only {counted(len(path), 'usable feature')}; "
                "all are selected.",
                stacklevel=2,
            )
        self.classes_, self.n_selected_, self._details = data.classes, min(self.n_features, len(path)), dict(details)
        self.path_ = path
        return self

    def transform(self, X: Any) -> Any:
        """The panel's columns, in X's order and unchanged, in an array of X's kind and on its device."""
        check_is_fitted(self)
        check_feature_names(self, X, reset=False)
        return take_columns(X if hasattr(X, "shape") else np.asarray(X), self.get_support(indices=True))

    def summary(self, *, whole_path: bool = False) -> pd.DataFrame:
        """One row for each feature of the panel, or of the whole path, in the order chosen."""
        check_is_fitted(self)
        columns = {"feature": self._feature_labels()[self.path_], "column": self.path_, **self._details}
        table = pd.DataFrame(columns, index=pd.RangeIndex(1, len(self.path_) + 1, name="step"))
        return table if whole_path else table.head(self.n_selected_)

    def plan_on_rows(self, data: Dataset, rows: np.ndarray, names: pd.Index) -> Plan[np.ndarray]:
        """For batches of folds: the `path_` that `fit` would find on those rows of checked data. Not public."""
        self.n_features_in_, self._column_labels = len(names), names
        return (yield from self._plan(data, rows))[0]

    def _plan(self, data: Dataset, rows: np.ndarray) -> Plan[FoundPath]:
        check_count("n_features", self.n_features)
        check_count("path_length", self.path_length)
        data.labels_of(rows).require_class_size(2, "Scoring features")
        return self._find_path(data, rows, random_generator(self.random_state))

    @abstractmethod
    def _find_path(self, data: Dataset, rows: np.ndarray, rng: np.random.Generator) -> Plan[FoundPath]:
        """Read nothing of `data` but those rows."""

    @property
    def _n_steps(self) -> int:
        return int(max(self.path_length, self.n_features))

    def _feature_labels(self) -> np.ndarray:
        if (labels := self._column_labels) is not None:
            return labels.to_flat_index().to_numpy()
        return getattr(self, "feature_names_in_", np.array([f"x{i}" for i in range(self.n_features_in_)], dtype=object))

    def _check_cleaning(self, whole: np.ndarray, folds: list[np.ndarray], way_out: str = "") -> None:
        """Given each column's variance in the whole training set and in the inner ones."""
        if not (whole > EPSILON).any():
            raise ValueError(
                "No feature is left after cleaning: every column is constant, missing, or has a variance of at most "
                "1e-12. Check X, and rescale it if its values are that small."
            )
        if not all((variance > EPSILON).any() for variance in folds):
            raise ValueError(
                f"No feature is left after cleaning an inner fold: the columns vary in too few samples. "
                f"Check X{way_out}."
            )
        if len(faint := np.flatnonzero((whole > 0) & (whole <= EPSILON))):
            warnings.warn(
                f"{counted(len(faint), 'feature')} dropped for a variance of at most 1e-12, though not constant: "
                f"{some(self._feature_labels()[faint])}. Rescale them if that variation is real.",
                stacklevel=2,
            )

    def _keep_components(self, scored: ScoredSet) -> None:
        self.components_ = np.where(scored.variance[:, None] > EPSILON, scored.components, np.nan)

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self)
        return np.isin(np.arange(self.n_features_in_), self.path_[: self.n_selected_])

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "path_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.target_tags.required = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
