"""The last step of a model: from a panel's scaled values to predictions."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from arise_jax.data.outcomes.base import Outcome
from arise_jax.data.preparation.terms import Term
from arise_jax.support.catalogue import Description

LEAST_SLOPE = 0.01
"""Of a calibration. Where the scores seem to know nothing, the predictions are all but equal, and keep their order."""
_PRE_VALIDATION = "Tibshirani RJ, Efron B. Stat Appl Genet Mol Biol 2002;1:Article 1. For pre-validation."


class Forecast(NamedTuple):
    predictions: np.ndarray
    """A row for each sample: the classes' probabilities, or the numbers of a `Regression`."""
    calls: np.ndarray
    """What the headline score judges: positions among the classes, or else scores."""


class Predictor(ABC):
    classes: list[Any]
    """The labels, in sorted order; empty for other outcomes."""
    positive_class: Any
    threshold: float | None
    """These two are None unless there are two classes."""
    clinical: Any
    """Its regressions on the clinical predictors, with their `terms`; or None."""

    @property
    @abstractmethod
    def outcome(self) -> str:
        """The name of the outcome's kind."""

    @property
    def clinical_terms(self) -> list[Term]:
        return [] if self.clinical is None else self.clinical.terms

    @property
    def horizon(self) -> float | None:
        """The time at which the outcome is predicted, if it has one."""
        return None

    @abstractmethod
    def forecast(self, scaled: np.ndarray, clinical: pd.DataFrame | None = None) -> Forecast:
        """The forecast of the panel alone, or together with the clinical predictors."""

    @abstractmethod
    def clinical_forecast(self, clinical: pd.DataFrame) -> Forecast:
        """The forecast of the clinical predictors alone."""

    @abstractmethod
    def calls(self, held_out: np.ndarray) -> np.ndarray:
        """What the headline score judges, given the probabilities or scores that a learner held out."""

    @abstractmethod
    def table(self, forecast: Forecast, times: Sequence[float] = (), *, with_clinical: bool = False) -> pd.DataFrame:
        """The forecast as the user gets it, with columns for further times. `with_clinical` says which it is."""

    @abstractmethod
    def with_clinical(self, clinical: pd.DataFrame, truth: Outcome, held_out: np.ndarray) -> Self:
        """One that can use those predictors too. `held_out` is what the panel said of samples that it had not seen."""

    @abstractmethod
    def describe(self) -> Description:
        """The Methods' sentences on the learner, its threshold and the clinical predictors."""


def with_pre_validation(sentences: str, papers: tuple[str, ...], regression: str) -> Description:
    """A predictor's description, followed by how it uses the clinical predictors."""
    combined = f"The clinical predictors were combined with the panel's out-of-fold score by {regression}"
    return Description(f"{sentences} {combined} (pre-validation).", (*papers, _PRE_VALIDATION))
