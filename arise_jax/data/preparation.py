"""What a training set teaches before any selector or learner: the adjustment, medians for the gaps, and scales."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from arise_jax.data.adjustment import Adjustment, LinearAdjustment
from arise_jax.data.cohort import Cohort
from arise_jax.data.extremes import Limits
from arise_jax.data.terms import require_known
from arise_jax.data.values import fill_gaps, finite_medians, usable_spread
from arise_jax.kernels.components import EPSILON

_UNSEEN_IN_FOLD = "All its samples fell into one held-out fold. Merge it with another, or leave those samples out."
_COLUMNS_AT_ONCE = 1024
# Up to 10,000 samples, this takes in every column with a variance of EPSILON or less.
_FAINT_RANGE = 1.5e-4


def for_selection(cohort: Cohort, train: np.ndarray) -> Cohort:
    """The values from which to select on the rows `train`. Other rows stay only so that all sets have one shape."""
    return _with_faint_columns_enlarged(cohort, train) if cohort.nuisance.empty else _adjusted(cohort, train)


def faint_ranges(values: np.ndarray) -> np.ndarray:
    """The range of each column that varies, but so little that a selector would take it for constant; 0 for others."""
    lowest, highest = np.fmin.reduce(values, axis=0), np.fmax.reduce(values, axis=0)
    ranges = highest - lowest
    is_rounding = ranges <= EPSILON * np.abs(highest)
    return np.where((ranges <= _FAINT_RANGE) & ~is_rounding, ranges, 0)


def _with_faint_columns_enlarged(cohort: Cohort, train: np.ndarray) -> Cohort:
    ranges = faint_ranges(cohort.X[train])
    return replace(cohort, X=cohort.X / np.where(ranges > 0, ranges, 1)) if ranges.any() else cohort


def _adjusted(cohort: Cohort, train: np.ndarray) -> Cohort:
    values, nuisance = np.zeros(cohort.X.shape), cohort.nuisance_of(train)
    for start in range(0, cohort.n_features, _COLUMNS_AT_ONCE):
        block = slice(start, start + _COLUMNS_AT_ONCE)
        _, values[train, block] = Adjustment.learn(cohort.X[train, block], nuisance)
    return replace(cohort, X=values)


@dataclass(frozen=True)
class PanelScaling:
    """From a panel's transformed values to a classifier's input."""

    adjustment: Adjustment | LinearAdjustment
    medians: np.ndarray
    means: np.ndarray
    scales: np.ndarray
    limits: Limits | None = None
    """Values are pulled in to these, so that one wild cell cannot decide a scale, a weight or a calibration."""

    @classmethod
    def learn(cls, cohort: Cohort, panel: np.ndarray, train: np.ndarray) -> tuple[Self, np.ndarray]:
        """The scaling, and the input that it makes of the training rows."""
        values = cohort.cells(train, panel)
        adjustment: Adjustment | LinearAdjustment = LinearAdjustment([], np.zeros((0, len(panel))))
        if not cohort.nuisance.empty:
            adjustment, values = Adjustment.learn(values, cohort.nuisance_of(train))
        medians, limits = finite_medians(values), Limits.of(values).tightened(values)
        filled = np.clip(fill_gaps(values, medians), *limits)
        means, spread = filled.mean(axis=0), (filled - filled[0]).std(axis=0, ddof=1)
        scales = usable_spread(spread, filled[0])
        return cls(adjustment, medians, means, scales, limits), (filled - means) / scales

    def apply(self, values: np.ndarray, nuisance: pd.DataFrame) -> np.ndarray:
        filled = fill_gaps(self.adjustment.apply(values, nuisance), self.medians)
        if self.limits is not None:
            filled = np.clip(filled, *self.limits)
        return (filled - self.means) / self.scales

    def usual_values(self) -> Limits:
        """What the transformed values of samples like the training set stay within."""
        if isinstance(self.adjustment, Adjustment):
            return Limits.of(self.adjustment.ascending)
        if self.limits is None:
            return Limits.of_normal(self.means, self.scales)
        return self.limits

    def apply_to_rows(self, cohort: Cohort, panel: np.ndarray, rows: np.ndarray) -> np.ndarray:
        nuisance = cohort.nuisance_of(rows)
        require_known(self.adjustment.terms, nuisance, _UNSEEN_IN_FOLD)
        return self.apply(cohort.cells(rows, panel), nuisance)
