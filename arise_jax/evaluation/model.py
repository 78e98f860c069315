"""The model that a procedure ends with."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from arise_jax.compute.cautions import caution
from arise_jax.data.extremes import CODES, name_cells
from arise_jax.data.inputs import check_matrix
from arise_jax.data.nuisance import nuisance_table, term_table
from arise_jax.data.preparation import PanelScaling
from arise_jax.data.terms import Term, require_known
from arise_jax.data.transform import Transform
from arise_jax.data.values import dense
from arise_jax.errors import InputError
from arise_jax.evaluation.class_predictor import Classifier, ClassPredictor
from arise_jax.evaluation.predictor import Forecast, Predictor
from arise_jax.evaluation.regression import CoxRegression
from arise_jax.wording import counted, some


@dataclass(frozen=True)
class PanelModel:
    """A panel with its preprocessing and all else that predictions need. `save_model` and `load_model` keep it.

    Attributes
    ----------
    outcome : str
        "classes", "survival" or "continuous".
    features : list of str
        The panel's names, in the order chosen.
    required_features : list of str
        What new samples must have: the panel, or after log-CPM every feature of the study.
    classes : list
        The labels, in sorted order; empty for other outcomes.
    positive_class : label or None
        The class that `threshold` is for; None beyond two classes.
    threshold : float or None
        The probability from which a sample is called positive; None beyond two classes.
    horizon : float or None
        For survival, the time at which it is predicted.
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
    predictor: Predictor

    @property
    def outcome(self) -> str:
        return self.predictor.kind

    @property
    def classes(self) -> list[Any]:
        return self.predictor.classes if isinstance(self.predictor, ClassPredictor) else []

    @property
    def positive_class(self) -> Any:
        return self.predictor.positive_class if isinstance(self.predictor, ClassPredictor) else None

    @property
    def threshold(self) -> float | None:
        return self.predictor.threshold if isinstance(self.predictor, ClassPredictor) else None

    @property
    def horizon(self) -> float | None:
        calibration = getattr(self.predictor, "calibration", None)
        return calibration.horizon if isinstance(calibration, CoxRegression) else None

    @property
    def classifier(self) -> Classifier | None:
        return self.predictor.classifier if isinstance(self.predictor, ClassPredictor) else None

    @property
    def prior(self) -> np.ndarray:
        return self.predictor.prior if isinstance(self.predictor, ClassPredictor) else np.zeros(0)

    @property
    def covariate_names(self) -> list[str]:
        return [term.name for term in self.scaling.adjustment.terms if term.name != self.batch_name]

    @property
    def clinical_names(self) -> list[str]:
        return [term.name for term in self.predictor.clinical_terms]

    def predict(
        self,
        X: pd.DataFrame,
        *,
        batch: Any = None,
        covariates: Any = None,
        clinical: Any = None,
        times: Sequence[float] = (),
    ) -> pd.DataFrame:
        """Predict the outcome of new samples.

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
        times : list of float, optional
            For survival, further times at which to give its probability.

        Returns
        -------
        DataFrame
            For classes, each sample's `predicted` class, and a column `p_CLASS` of probabilities for each class. For
            survival, its `risk_score` (the logarithm of its relative hazard), its `risk_group`, and a column
            `survival_at_TIME` for the study's horizon and each of `times`. For a quantity, the `predicted` value, the
            `lower` and `upper` ends of a 95% prediction interval, and the panel's `score`.
        """
        forecast = self.forecast(X, batch=batch, covariates=covariates, clinical=clinical)
        table = self.predictor.table(forecast)
        if len(times):
            table = table.assign(**self.predictor.survival_table(forecast, times, with_clinical=clinical is not None))
        return table.set_axis(X.index)

    def forecast(self, X: pd.DataFrame, *, batch: Any = None, covariates: Any = None, clinical: Any = None) -> Forecast:
        """`predict` as arrays. Not public."""
        given = self._required_values(X)
        values = Transform(self.transform, self.zeros_missing).apply(given, X.index, self.required_features)
        columns = pd.Index(self.required_features).get_indexer(self.features)
        panel = values[:, columns]
        self._warn_of_codes(given[:, columns], panel, X.index)
        empty = np.isnan(panel).all(axis=1)
        if empty.any():
            raise InputError(f"Sample {some(X.index[empty])} has no value for any feature of the panel. Leave it out.")
        scaled = self.scaling.apply(panel, self._nuisance(X, batch, covariates))
        return self.predictor.forecast(scaled, None if clinical is None else self._clinical(X, clinical))

    def _clinical(self, X: pd.DataFrame, clinical: Any) -> pd.DataFrame:
        if not self.clinical_names:
            raise InputError("This model's study had no clinical predictors, so it cannot use any.")
        table = term_table("clinical", pd.DataFrame(clinical).rename(columns=str).filter(self.clinical_names), X)
        return _as_in_training(table, self.predictor.clinical_terms, "uses")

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
