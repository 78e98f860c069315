"""A panel's score for survival or a quantity, with the regressions that make predictions of it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from arise_jax.classifiers.linear import LinearOnView
from arise_jax.data.outcomes.base import Outcome
from arise_jax.data.outcomes.graded import Graded
from arise_jax.data.outcomes.quantity import Quantity
from arise_jax.data.outcomes.regression import AnyRegression, CoxRegression, fit_regression, survival_column
from arise_jax.data.outcomes.survival import Survival
from arise_jax.data.preparation.terms import Term, design_of, terms_of
from arise_jax.model.predictor import Forecast, Predictor
from arise_jax.support.errors import InputError, option
from arise_jax.support.parameters import check_number

# Where the score seems to know nothing, the predictions are all but equal, and still keep its order.
_LEAST_SLOPE = 0.01


class LinearScore(NamedTuple):
    """On the scaled values themselves, for a baseline."""

    weights: np.ndarray

    def linear_scores(self, X: np.ndarray) -> np.ndarray:
        return X @ self.weights[:, None]


class ClinicalRegressions(NamedTuple):
    terms: list[Term]
    alone: AnyRegression
    with_panel: AnyRegression
    """Of the terms' columns, and last the panel's score."""


@dataclass(frozen=True)
class ScorePredictor(Predictor):
    score: LinearOnView | LinearScore
    calibration: AnyRegression | None
    """Without one, it gives the scores alone."""
    clinical: ClinicalRegressions | None = None

    @classmethod
    def calibrated(cls, score: LinearOnView | LinearScore, held_out: np.ndarray, truth: Graded) -> Self:
        """`held_out` is one column: the scores of samples, from models that had not seen them."""
        return cls(score, fit_regression(held_out, truth, _LEAST_SLOPE))

    @property
    def kind(self) -> str:
        return Survival.kind if isinstance(self.calibration, CoxRegression) else Quantity.kind

    @property
    def clinical_terms(self) -> list[Term]:
        return [] if self.clinical is None else self.clinical.terms

    def forecast(self, scaled: np.ndarray, clinical: pd.DataFrame | None = None) -> Forecast:
        scores = self.score.linear_scores(scaled)
        if clinical is not None and self.clinical is not None:
            columns = np.hstack([design_of(self.clinical.terms, clinical), scores])
            return _by_linear_predictor(self.clinical.with_panel.predictions(columns))
        return Forecast(scores if self.calibration is None else self.calibration.predictions(scores), scores[:, 0])

    def clinical_forecast(self, clinical: pd.DataFrame) -> Forecast:
        assert self.clinical is not None
        return _by_linear_predictor(self.clinical.alone.predictions(design_of(self.clinical.terms, clinical)))

    def table(self, forecast: Forecast) -> pd.DataFrame:
        assert self.calibration is not None
        table = self.calibration.table(forecast.predictions)
        # The headline ranks the calls, and so they are what the table must show.
        return table.assign(score=forecast.calls) if "score" in table else table

    def with_clinical(self, clinical: pd.DataFrame, truth: Outcome, held_out: np.ndarray) -> Self:
        assert isinstance(truth, Graded)
        terms = terms_of(clinical)
        design = design_of(terms, clinical)
        # A panel that points the wrong way does so by chance, and gets no weight.
        with_panel = fit_regression(np.hstack([design, held_out]), truth, least_last=0)
        return replace(self, clinical=ClinicalRegressions(terms, fit_regression(design, truth), with_panel))

    def survival_table(self, forecast: Forecast, times: Sequence[float], *, with_clinical: bool) -> pd.DataFrame:
        cox = self.clinical.with_panel if with_clinical and self.clinical else self.calibration
        if not isinstance(cox, CoxRegression):
            return super().survival_table(forecast, times, with_clinical=with_clinical)
        for time in times:
            check_number(f"Each of {option('times')}", time, zero=True)
            if time > cox.times[-1]:
                raise InputError(
                    f"{option('times')} has {time:g}, but the study's follow-up ended by {cox.times[-1]:g}. "
                    "Give times in the study's units, and none later than that."
                )
        return pd.DataFrame({survival_column(time): cox.survival(forecast.predictions[:, 0], time) for time in times})


def _by_linear_predictor(predictions: np.ndarray) -> Forecast:
    return Forecast(predictions, predictions[:, 0])
