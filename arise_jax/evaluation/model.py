"""The model that a procedure ends with."""

from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from arise_jax.classifiers.plain.base import Plain, for_each_class
from arise_jax.classifiers.plain.conversion import AnyPlain
from arise_jax.classifiers.plain.discriminant import FittedDiscriminant
from arise_jax.compute.cautions import caution
from arise_jax.data.classes import call_classes
from arise_jax.data.extremes import CODES, name_cells
from arise_jax.data.inputs import check_matrix
from arise_jax.data.nuisance import nuisance_table, term_table
from arise_jax.data.preparation import PanelScaling
from arise_jax.data.terms import Term, require_known
from arise_jax.data.transform import Transform
from arise_jax.data.values import dense
from arise_jax.ensemble.calibration import Sigmoid, calibrated, class_scores
from arise_jax.errors import InputError
from arise_jax.evaluation.clinical import ClinicalModel
from arise_jax.wording import counted, some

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
class PanelModel:
    """A panel with its preprocessing, classifier and threshold. `save_model` and `load_model` keep it.

    Attributes
    ----------
    features : list of str
        The panel's names, in the order chosen.
    required_features : list of str
        What new samples must have: the panel, or after log-CPM every feature of the study.
    classes : list
        The labels, in sorted order.
    positive_class : label or None
        The class that `threshold` is for; None beyond two classes.
    threshold : float or None
        The probability from which a sample is called positive; None beyond two classes.
    batch_name : str or None
        The name of the batch that the model adjusts for.
    covariate_names : list of str
        The covariates that it adjusts for.
    clinical_names : list of str
        The clinical predictors that it can combine with the panel.
    """

    features: list[str]
    required_features: list[str]
    transform: str
    zeros_missing: bool
    batch_name: str | None
    scaling: PanelScaling
    classifier: Classifier
    classes: list[Any]
    positive_class: Any
    threshold: float | None
    prior: np.ndarray
    clinical: ClinicalModel | None = None

    @property
    def covariate_names(self) -> list[str]:
        return [term.name for term in self.scaling.adjustment.terms if term.name != self.batch_name]

    @property
    def clinical_names(self) -> list[str]:
        return [] if self.clinical is None else [term.name for term in self.clinical.terms]

    def predict(
        self, X: pd.DataFrame, *, batch: Any = None, covariates: Any = None, clinical: Any = None
    ) -> pd.DataFrame:
        """Classify new samples.

        Parameters
        ----------
        X : DataFrame
            A row for each sample, on the scale of the study's X. Features are matched by name, and others ignored.
        batch : array of shape (n_samples,), optional
            Each sample's batch, if the study had batches.
        covariates : DataFrame, optional
            The study's covariates, by name.
        clinical : DataFrame, optional
            The study's clinical predictors, by name. With them the prediction is that of both together, and without
            them that of the panel alone.

        Returns
        -------
        DataFrame
            Each sample's `predicted` class, and a column `p_CLASS` of probabilities for each class.
        """
        given = self._required_values(X)
        values = Transform(self.transform, self.zeros_missing).apply(given, X.index, self.required_features)
        columns = pd.Index(self.required_features).get_indexer(self.features)
        panel = values[:, columns]
        self._warn_of_codes(given[:, columns], panel, X.index)
        empty = np.isnan(panel).all(axis=1)
        if empty.any():
            raise InputError(f"Sample {some(X.index[empty])} has no value for any feature of the panel. Leave it out.")
        probabilities = self.probabilities(self.scaling.apply(panel, self._nuisance(X, batch, covariates)))
        calls = self.calls(probabilities)
        if clinical is not None:
            probabilities, calls = self._with_clinical(X, clinical, probabilities)
        table = pd.DataFrame(probabilities, X.index, [f"p_{label}" for label in self.classes])
        table.insert(0, "predicted", np.array(self.classes)[calls])
        return table

    def probabilities(self, scaled: np.ndarray) -> np.ndarray:
        return self.classifier.probabilities(scaled, np.array(self.classes))

    def calls(self, probabilities: np.ndarray) -> np.ndarray:
        return call_classes(probabilities, self._positive, self.threshold, self.prior)

    @property
    def _positive(self) -> int | None:
        return None if self.threshold is None else self.classes.index(self.positive_class)

    def _with_clinical(self, X: pd.DataFrame, clinical: Any, of_panel: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if self.clinical is None:
            raise InputError("This model's study had no clinical predictors, so it cannot use any.")
        table = term_table("clinical", pd.DataFrame(clinical).rename(columns=str).filter(self.clinical_names), X)
        probabilities = self.clinical.probabilities_with(_as_in_training(table, self.clinical.terms, "uses"), of_panel)
        return probabilities, call_classes(probabilities, self._positive, self.clinical.threshold, self.prior)

    def _warn_of_codes(self, given: np.ndarray, transformed: np.ndarray, samples: pd.Index) -> None:
        wild = np.isin(given, CODES) & self.scaling.usual_values().exceeded_by(transformed)
        if wild.any():
            caution(
                "Some values lie far from those of training, and look like codes for a missing value: "
                f"{name_cells(wild, given, samples, self.features)}. If they are, mark them as missing, or those "
                "samples may be called wrongly."
            )

    def _nuisance(self, X: pd.DataFrame, batch: Any, covariates: Any) -> pd.DataFrame:
        if covariates is not None:
            covariates = pd.DataFrame(covariates).rename(columns=str).filter(self.covariate_names)
        nuisance = nuisance_table(batch if self.batch_name else None, covariates, X, self.batch_name)
        return _as_in_training(nuisance, self.scaling.adjustment.terms, "adjusts for")

    def _required_values(self, X: pd.DataFrame) -> np.ndarray:
        if not isinstance(X, pd.DataFrame):
            raise InputError("X must be a DataFrame, since features are matched by name.")
        names = pd.Index(list(map(str, X.columns)), dtype=object)
        absent = pd.Index(self.required_features, dtype=object).difference(names, sort=False).tolist()
        if absent:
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


def _as_in_training(table: pd.DataFrame, terms: list[Term], use: str) -> pd.DataFrame:
    for term in terms:
        # Categories such as 1 and 2 may arrive as numbers.
        if term.levels is not None and term.name in table and table[term.name].dtype.kind == "f":
            table[term.name] = table[term.name].map("{:.15g}".format)
    require_known(terms, table, "The model cannot be applied to those samples.", use)
    return table
