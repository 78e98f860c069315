"""A classifier with its classes and its threshold."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from arise_jax.classifiers.plain.base import Plain, for_each_class
from arise_jax.classifiers.plain.conversion import AnyPlain
from arise_jax.classifiers.plain.discriminant import FittedDiscriminant
from arise_jax.data.classes import Classes, call_classes
from arise_jax.data.outcome import Outcome
from arise_jax.data.terms import Term
from arise_jax.ensemble.calibration import Sigmoid, calibrated, class_scores
from arise_jax.evaluation.clinical import ClinicalModel
from arise_jax.evaluation.predictor import Forecast, Predictor
from arise_jax.evaluation.threshold import threshold_for

Member: TypeAlias = AnyPlain | BaseEstimator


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
