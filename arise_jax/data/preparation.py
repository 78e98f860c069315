"""What a training set teaches before any selector or learner: the adjustment, medians for the gaps, and scales."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from arise_jax.data.adjustment import Adjustment
from arise_jax.data.cohort import Cohort
from arise_jax.data.values import fill_gaps, finite_medians
from arise_jax.kernels.components import EPSILON

UNSEEN_IN_FOLD = "All its samples fell into one held-out fold. Merge it with another, or leave those samples out."


def adjusted_by(cohort: Cohort, train: np.ndarray) -> Cohort:
    """For selection. It keeps all rows, so that every training set has one shape; but only `train` is learned from."""
    if cohort.nuisance.empty:
        return cohort
    values = Adjustment.of(cohort.X[train], cohort.nuisance_of(train)).apply(cohort.X, cohort.nuisance)
    # What the terms explain entirely is left as rounding noise.
    values[:, fill_gaps(values[train], finite_medians(values[train])).var(axis=0, ddof=1) <= EPSILON] = 0
    return replace(cohort, X=values)


@dataclass(frozen=True)
class PanelScaling:
    """From a panel's transformed values to a classifier's input."""

    adjustment: Adjustment
    medians: np.ndarray
    means: np.ndarray
    scales: np.ndarray

    @classmethod
    def of(cls, cohort: Cohort, panel: np.ndarray, train: np.ndarray) -> Self:
        values, nuisance = cohort.X[np.ix_(train, panel)], cohort.nuisance_of(train)
        adjustment = Adjustment.of(values, nuisance)
        adjusted = adjustment.apply(values, nuisance)
        medians = finite_medians(adjusted)
        filled = fill_gaps(adjusted, medians)
        spread = (filled - filled[0]).std(axis=0, ddof=1)
        return cls(adjustment, medians, filled.mean(axis=0), np.where(spread**2 <= EPSILON, 1, spread))

    def apply(self, values: np.ndarray, nuisance: pd.DataFrame) -> np.ndarray:
        filled = fill_gaps(self.adjustment.apply(values, nuisance), self.medians)
        return (filled - self.means) / self.scales

    def apply_to_rows(self, cohort: Cohort, panel: np.ndarray, rows: np.ndarray) -> np.ndarray:
        nuisance = cohort.nuisance_of(rows)
        self.adjustment.require_known(nuisance, UNSEEN_IN_FOLD)
        return self.apply(cohort.X[np.ix_(rows, panel)], nuisance)
