"""A classifier with its classes and its threshold, alone and together with clinical predictors."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np
import pandas as pd
from scipy.special import softmax
from sklearn.base import BaseEstimator

from arise_jax.classifiers.calibration import Sigmoid, calibrated, class_scores
from arise_jax.classifiers.linear import FittedDiscriminant
from arise_jax.classifiers.logistic import BalancedLogistic
from arise_jax.classifiers.plain import Plain, for_each_class
from arise_jax.data.outcomes.base import Outcome
from arise_jax.data.outcomes.classes import Classes, call_classes
from arise_jax.data.preparation.terms import Term, design_of, terms_of
from arise_jax.model.members.conversion import AnyPlain
from arise_jax.model.predictor import Forecast, Predictor
from arise_jax.model.threshold import threshold_for

_LEAST_PROBABILITY = 1e-6
Member: TypeAlias = AnyPlain | BaseEstimator


@dataclass(frozen=True)
class ClinicalModel:
    """Ridge logistic regressions. Their weights have a row for each class, and the intercept last."""

    terms: list[Term]
    alone: np.ndarray
    """Of the terms' columns."""
    with_panel: np.ndarray
    """Of those, and then of the panel's score for each class."""
    threshold: float | None = None

    @classmethod
    def fit(cls, table: pd.DataFrame, labels: Classes, panel_probabilities: np.ndarray) -> Self:
        """The panel's probabilities must be held-out ones."""
        terms = terms_of(table)
        design = design_of(terms, table)
        alone = _weights(design, labels)
        with_panel = _weights(np.hstack([design, _panel_scores(panel_probabilities)]), labels)
        of_panel = with_panel[:, design.shape[1] : -1]
        # A panel that points the wrong way does so by chance, and is left out.
        if np.trace(of_panel) <= 0:
            with_panel = np.hstack([alone[:, :-1], np.zeros_like(of_panel), alone[:, -1:]])
        return cls(terms, alone, with_panel)

    def probabilities_alone(self, table: pd.DataFrame) -> np.ndarray:
        return _probabilities(self.alone, design_of(self.terms, table))

    def probabilities_with(self, table: pd.DataFrame, panel_probabilities: np.ndarray) -> np.ndarray:
        columns = np.hstack([design_of(self.terms, table), _panel_scores(panel_probabilities)])
        return _probabilities(self.with_panel, columns)


def _panel_scores(probabilities: np.ndarray) -> np.ndarray:
    logarithms = np.log(np.maximum(probabilities, _LEAST_PROBABILITY))
    return logarithms - logarithms.mean(axis=1, keepdims=True)


def _weights(columns: np.ndarray, labels: Classes) -> np.ndarray:
    model = BalancedLogistic().fit(columns, labels.y)
    weights = np.column_stack([model.coef_, model.intercept_])
    if labels.n_classes == 2:
        weights = np.vstack([-weights, weights]) / 2
    # From equally frequent classes back to these.
    weights[:, -1] += np.log(labels.prior)
    return weights


def _probabilities(weights: np.ndarray, columns: np.ndarray) -> np.ndarray:
    return softmax(columns @ weights[:, :-1].T + weights[:, -1], axis=1)


class Logistic(NamedTuple):
    """A row for each class; with two classes, one row for the second."""

    coefficients: np.ndarray
    intercepts: np.ndarray
    curves: list[Sigmoid]

    def probabilities(self, X: np.ndarray, classes: np.ndarray) -> np.ndarray:
        return calibrated(self.curves, for_each_class(X @ self.coefficients.T + self.intercepts))


class Ensemble(NamedTuple):
    """Its members are plain arrays, or where they have no such form, the fitted estimators."""

    estimators: dict[str, Member]
    curves: dict[str, list[Sigmoid]]

    def probabilities(self, X: np.ndarray, classes: np.ndarray) -> np.ndarray:
        by_member = []
        for name, member in self.estimators.items():
            # A copy, since some estimators work in place.
            scores = member.scores(X) if isinstance(member, Plain) else class_scores(member, X.copy(), classes)
            by_member.append(calibrated(self.curves[name], scores))
        return np.mean(by_member, axis=0)


Classifier: TypeAlias = Logistic | Ensemble | FittedDiscriminant


@dataclass(frozen=True)
class ClassPredictor(Predictor):
    classifier: Classifier
    classes: list[Any]
    positive_class: Any
    threshold: float | None
    prior: np.ndarray
    clinical: ClinicalModel | None = None
    specificity: float | None = None
    """What the thresholds aim at, while the model is being fitted."""

    @classmethod
    def of(cls, classifier: Classifier, labels: Classes, threshold: float | None) -> Self:
        """`labels` are those of the training set."""
        return cls(classifier, labels.classes.tolist(), labels.positive_class, threshold, labels.prior)

    @property
    def kind(self) -> str:
        return Classes.kind

    @property
    def clinical_terms(self) -> list[Term]:
        return [] if self.clinical is None else self.clinical.terms

    @property
    def positive(self) -> int | None:
        return None if self.threshold is None else self.classes.index(self.positive_class)

    def forecast(self, scaled: np.ndarray, clinical: pd.DataFrame | None = None) -> Forecast:
        probabilities = self.classifier.probabilities(scaled, np.array(self.classes))
        if clinical is None or self.clinical is None:
            return self._called(probabilities, self.threshold)
        return self._called(self.clinical.probabilities_with(clinical, probabilities), self.clinical.threshold)

    def clinical_forecast(self, clinical: pd.DataFrame) -> Forecast:
        assert self.clinical is not None
        return self._called(self.clinical.probabilities_alone(clinical), self.clinical.threshold)

    def table(self, forecast: Forecast) -> pd.DataFrame:
        table = pd.DataFrame(forecast.predictions, columns=[f"p_{label}" for label in self.classes])
        table.insert(0, "predicted", np.array(self.classes)[forecast.calls])
        return table

    def calls(self, probabilities: np.ndarray) -> np.ndarray:
        """Of the panel alone."""
        return self._called(probabilities, self.threshold).calls

    def with_clinical(self, clinical: pd.DataFrame, truth: Outcome, held_out: np.ndarray) -> Self:
        assert isinstance(truth, Classes)
        model, threshold = ClinicalModel.fit(clinical, truth, held_out), None
        if self.specificity is not None:
            threshold = threshold_for(self.specificity, model.probabilities_with(clinical, held_out), truth)
        elif truth.positive is not None:
            threshold = float(truth.prior[truth.positive])
        return replace(self, clinical=replace(model, threshold=threshold))

    def _called(self, probabilities: np.ndarray, threshold: float | None) -> Forecast:
        return Forecast(probabilities, call_classes(probabilities, self.positive, threshold, self.prior))
