"""The model that a study ends with."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from arise_jax.compute.ties import first_argmax
from arise_jax.data.adjustment import Adjustment, nuisance_table, transformed
from arise_jax.data.dataset import dense, fill_gaps, finite_medians
from arise_jax.data.inputs import check_matrix
from arise_jax.ensemble.calibration import Sigmoid, calibrated, class_scores
from arise_jax.ensemble.predictions import Task
from arise_jax.errors import InputError
from arise_jax.kernels.components import EPSILON
from arise_jax.wording import counted, some


@dataclass(frozen=True)
class PanelScaling:
    """From a panel's transformed values to a classifier's input."""

    adjustment: Adjustment
    medians: np.ndarray
    means: np.ndarray
    scales: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray, nuisance: pd.DataFrame) -> "PanelScaling":
        adjustment = Adjustment.of(values, nuisance)
        adjusted = adjustment.apply(values, nuisance)
        filled = fill_gaps(adjusted, medians := finite_medians(adjusted))
        spread = (filled - filled[0]).std(axis=0, ddof=1)
        return cls(adjustment, medians, filled.mean(axis=0), np.where(spread**2 <= EPSILON, 1, spread))

    def apply(self, values: np.ndarray, nuisance: pd.DataFrame) -> np.ndarray:
        return (fill_gaps(self.adjustment.apply(values, nuisance), self.medians) - self.means) / self.scales


class Logistic(NamedTuple):
    """A row for each class; with two classes, one row for the second."""

    coefficients: np.ndarray
    intercepts: np.ndarray
    curves: list[Sigmoid]

    def probabilities(self, X: np.ndarray, classes: np.ndarray) -> np.ndarray:
        scores = X @ self.coefficients.T + self.intercepts
        return calibrated(self.curves, np.hstack([-scores, scores]) if len(classes) == 2 else scores)


class Ensemble(NamedTuple):
    estimators: dict[str, Any]
    curves: dict[str, list[Sigmoid]]

    def probabilities(self, X: np.ndarray, classes: np.ndarray) -> np.ndarray:
        members = self.estimators.items()
        return np.mean([calibrated(self.curves[name], class_scores(one, X, classes)) for name, one in members], axis=0)


@dataclass(frozen=True)
class PanelModel:
    """A panel with its preprocessing, classifier and threshold. `save_model` and `load_model` keep it.

    Attributes
    ----------
    features : the panel's names, in the order chosen.
    required_features : what new samples must have: the panel, or after log-CPM every feature of the study.
    classes, positive_class, threshold : the last two are None beyond two classes.
    """

    features: list[str]
    required_features: list[str]
    transform: str
    zeros_missing: bool
    batch_name: str | None
    scaling: PanelScaling
    classifier: Logistic | Ensemble
    classes: list[Any]
    positive_class: Any
    threshold: float | None
    prior: np.ndarray

    @property
    def covariate_names(self) -> list[str]:
        return [term.name for term in self.scaling.adjustment.terms if term.name != self.batch_name]

    def predict(self, X: pd.DataFrame, *, batch: Any = None, covariates: Any = None) -> pd.DataFrame:
        """Each sample's `predicted` class, and a column `p_CLASS` of probabilities for each class.

        Features are matched by name, and others are ignored. Give the batch and covariates if the study had them.
        """
        values = transformed(self._required_values(X), self.transform, self.zeros_missing)
        panel = values[:, pd.Index(self.required_features).get_indexer(self.features)]
        if (empty := np.isnan(panel).all(axis=1)).any():
            raise InputError(f"Sample {some(X.index[empty])} has no value for any feature of the panel. Leave it out.")
        given = (
            None if covariates is None else pd.DataFrame(covariates).rename(columns=str).filter(self.covariate_names)
        )
        nuisance = nuisance_table(batch if self.batch_name else None, given, X, self.batch_name)
        for name, levels, _ in self.scaling.adjustment.terms:
            if levels is not None and name in nuisance and nuisance[name].dtype.kind == "f":
                nuisance[name] = nuisance[name].map("{:.15g}".format)
        probabilities = self.probabilities(panel, nuisance, "The model cannot be applied to those samples.")
        table = pd.DataFrame(probabilities, X.index, [f"p_{label}" for label in self.classes])
        table.insert(0, "predicted", np.array(self.classes)[self.calls(probabilities)])
        return table

    def probabilities(self, panel: np.ndarray, nuisance: pd.DataFrame, way_out: str) -> np.ndarray:
        self.scaling.adjustment.require_known(nuisance, way_out)
        return self.classifier.probabilities(self.scaling.apply(panel, nuisance), np.array(self.classes))

    def calls(self, probabilities: np.ndarray) -> np.ndarray:
        if self.threshold is None:
            return first_argmax(probabilities / self.prior)
        return Task(np.zeros(0), np.array(self.classes), self.classes.index(self.positive_class)).calls(
            probabilities, self.threshold
        )

    def _required_values(self, X: pd.DataFrame) -> np.ndarray:
        if not isinstance(X, pd.DataFrame):
            raise InputError("X must be a DataFrame, since features are matched by name.")
        names = pd.Index(list(map(str, X.columns)), dtype=object)
        if absent := pd.Index(self.required_features, dtype=object).difference(names, sort=False).tolist():
            why = " After log-CPM it needs all features, for each sample's total." * (self.transform == "log-cpm")
            raise InputError(
                f"The data lack {counted(len(absent), 'feature')} that the model needs: {some(absent, 40)}.{why}"
            )
        needed = X.set_axis(names, axis=1)[self.required_features]
        if needed.columns.has_duplicates:
            raise InputError(
                f"Feature {some(needed.columns[needed.columns.duplicated()])} is repeated. Keep one column."
            )
        return dense(check_matrix(needed))
