"""From a panel's transformed values to a predictor's input: normalisers, the adjustment, medians and scales."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from arise_jax.data.cohort import Cohort
from arise_jax.data.preparation.adjustment import Adjustment
from arise_jax.data.preparation.earlier_adjustments import LinearAdjustment, RankAdjustment
from arise_jax.data.preparation.extremes import Limits
from arise_jax.data.preparation.normalising import Normaliser
from arise_jax.data.preparation.terms import require_known
from arise_jax.data.values import fill_gaps, finite_medians, usable_spread

_UNSEEN_IN_FOLD = "All its samples fell into one held-out fold. Merge it with another, or leave those samples out."


class PanelNormaliser(NamedTuple):
    normaliser: Normaliser
    applies: np.ndarray
    """To which features of the panel."""


@dataclass(frozen=True)
class PanelScaling:
    """From a panel's transformed values to a predictor's input."""

    adjustment: Adjustment | RankAdjustment | LinearAdjustment
    medians: np.ndarray
    means: np.ndarray
    scales: np.ndarray
    limits: Limits | None = None
    """Values are pulled in to these, so that one wild cell cannot decide a scale, a weight or a calibration."""
    normalisers: tuple[PanelNormaliser, ...] = ()
    leaves_sites_apart: bool = False
    """Whether it neither fills gaps nor pulls values in, since another site's may rightly lie anywhere."""

    @classmethod
    def learn(
        cls, cohort: Cohort, panel: np.ndarray, train: np.ndarray, *, leaves_sites_apart: bool = False
    ) -> tuple[Self, np.ndarray]:
        """The scaling, and the input that it makes of the training rows."""
        normalisers = _panel_normalisers(cohort, panel, train)
        values = _normalised(normalisers, cohort.cells(train, panel), cohort.cells(train, _references(normalisers)))
        adjustment: Adjustment | LinearAdjustment = LinearAdjustment([], np.zeros((0, len(panel))))
        if not cohort.nuisance.empty:
            adjustment, values = Adjustment.learn(values, cohort.nuisance_of(train))
        medians, limits = finite_medians(values), Limits.of(values).tightened(values)
        filled = np.clip(fill_gaps(values, medians), *limits)
        means, spread = filled.mean(axis=0), (filled - filled[0]).std(axis=0, ddof=1)
        scales = usable_spread(spread, filled[0])
        scaling = cls(adjustment, medians, means, scales, limits, normalisers, leaves_sites_apart)
        return scaling, scaling._scaled(values)

    @property
    def reference(self) -> np.ndarray:
        """The columns that the normalisers need, one normaliser's after another's."""
        return _references(self.normalisers)

    def normalised(self, values: np.ndarray, reference_values: np.ndarray) -> np.ndarray:
        return _normalised(self.normalisers, values, reference_values)

    def apply(self, normalised: np.ndarray, nuisance: pd.DataFrame) -> np.ndarray:
        return self._scaled(self.adjustment.apply(normalised, nuisance))

    def _scaled(self, values: np.ndarray) -> np.ndarray:
        if not self.leaves_sites_apart:
            values = fill_gaps(values, self.medians)
            values = values if self.limits is None else np.clip(values, *self.limits)
        return (values - self.means) / self.scales

    def usual_values(self) -> Limits:
        """What the transformed values of samples like the training set stay within."""
        if not isinstance(self.adjustment, LinearAdjustment):
            return self.adjustment.usual
        if self.limits is None:
            return Limits.of_normal(self.means, self.scales)
        return self.limits

    def apply_to_rows(self, cohort: Cohort, panel: np.ndarray, rows: np.ndarray) -> np.ndarray:
        nuisance = cohort.nuisance_of(rows)
        require_known(self.adjustment.terms, nuisance, _UNSEEN_IN_FOLD)
        return self.apply(self.normalised_rows(cohort, panel, rows), nuisance)

    def normalised_rows(self, cohort: Cohort, panel: np.ndarray, rows: np.ndarray) -> np.ndarray:
        return self.normalised(cohort.cells(rows, panel), cohort.cells(rows, self.reference))


def _panel_normalisers(cohort: Cohort, panel: np.ndarray, train: np.ndarray) -> tuple[PanelNormaliser, ...]:
    assay = cohort.assay
    if not assay.normalisings:
        return ()
    pairs = zip(assay.normalisers(cohort.X[train]), assay.normalisings, strict=True)
    every = [PanelNormaliser(normaliser, np.isin(panel, normalising.columns)) for normaliser, normalising in pairs]
    return tuple(one for one in every if one.applies.any())


def _references(normalisers: Sequence[PanelNormaliser]) -> np.ndarray:
    return np.concatenate([np.zeros(0, np.intp), *(one.normaliser.reference for one in normalisers)])


def _normalised(normalisers: Sequence[PanelNormaliser], values: np.ndarray, reference_values: np.ndarray) -> np.ndarray:
    values, start = values.copy(), 0
    for normaliser, applies in normalisers:
        end = start + len(normaliser.reference)
        values[:, applies] = normaliser.apply(values[:, applies], reference_values[:, start:end])
        start = end
    return values
