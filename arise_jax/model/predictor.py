"""The last step of a model: from a panel's scaled values to predictions."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from arise_jax.data.outcomes.base import Outcome
from arise_jax.data.preparation.terms import Term
from arise_jax.support.errors import InputError, option


class Forecast(NamedTuple):
    predictions: np.ndarray
    """A row for each sample: the classes' probabilities, or the numbers of a `Regression`."""
    calls: np.ndarray
    """What the headline score judges: positions among the classes, or else scores."""


class Predictor(ABC):
    @property
    @abstractmethod
    def kind(self) -> str:
        """That of the outcome."""

    @property
    @abstractmethod
    def clinical_terms(self) -> list[Term]: ...

    @abstractmethod
    def forecast(self, scaled: np.ndarray, clinical: pd.DataFrame | None = None) -> Forecast:
        """Of the panel alone, or together with the clinical predictors."""

    @abstractmethod
    def clinical_forecast(self, clinical: pd.DataFrame) -> Forecast:
        """Of the clinical predictors alone."""

    @abstractmethod
    def table(self, forecast: Forecast) -> pd.DataFrame:
        """For the user."""

    @abstractmethod
    def with_clinical(self, clinical: pd.DataFrame, truth: Outcome, held_out: np.ndarray) -> Self:
        """One that can use those predictors too. `held_out` is what the panel said of samples that it had not seen."""

    def survival_table(self, forecast: Forecast, times: Sequence[float], *, with_clinical: bool) -> pd.DataFrame:
        raise InputError(f"{option('times')} is for a model of survival. Leave it out.")
