"""What a training set teaches before any selector or learner: normalisers, the adjustment, medians and scales."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from arise_jax.data.adjustment import Adjustment, adjusted_in_training
from arise_jax.data.assay import Assay
from arise_jax.data.cohort import Cohort
from arise_jax.data.earlier_adjustments import LinearAdjustment, RankAdjustment
from arise_jax.data.extremes import Limits
from arise_jax.data.normalising import Normaliser
from arise_jax.data.terms import curved_terms_of, require_known
from arise_jax.data.values import fill_gaps, finite_medians, robust_views, usable_spread
from arise_jax.errors import InputError, option
from arise_jax.kernels.components import EPSILON

_UNSEEN_IN_FOLD = "All its samples fell into one held-out fold. Merge it with another, or leave those samples out."
_COLUMNS_AT_ONCE = 1024
# Up to 10,000 samples, this takes in every column with a variance of EPSILON or less.
_FAINT_RANGE = 1.5e-4


def for_selection(cohort: Cohort, train: np.ndarray) -> Cohort:
    """The values from which to select on the rows `train`. Other rows stay only so that all sets have one shape."""
    if not cohort.assay.is_plain:
        cohort = _as_assayed(cohort, train)
    return _with_faint_columns_enlarged(cohort, train) if cohort.nuisance.empty else _adjusted(cohort, train)


def for_selection_within_sites(cohort: Cohort, train: np.ndarray) -> Cohort:
    assert cohort.sites is not None
    prepared, views = for_selection(cohort, train), np.zeros(cohort.X.shape)
    for start in range(0, cohort.n_features, _COLUMNS_AT_ONCE):
        block = slice(start, start + _COLUMNS_AT_ONCE)
        views[train, block] = views_within_sites(prepared.X[train, block], cohort.sites[train])
    return replace(prepared, X=views, nuisance=pd.DataFrame(), batch_name=None, holds_views=True)


def views_within_sites(values: np.ndarray, sites: np.ndarray) -> np.ndarray:
    """The robust view of each value among those of its site. A gap gets its site's median."""
    views = np.empty(values.shape)
    for site in np.unique(sites):
        own = values[sites == site]
        views[sites == site] = robust_views(fill_gaps(own, finite_medians(own)))
    return views


def normalised(cohort: Cohort, train: np.ndarray) -> tuple[np.ndarray, list[Normaliser]]:
    """A copy of the values in which the rows `train` are normalised, and what did that."""
    training, values = cohort.X[train], cohort.X.copy()
    normalisers = cohort.assay.normalisers(training)
    for normalising, normaliser in zip(cohort.assay.normalisings, normalisers, strict=True):
        own = normaliser.apply(training[:, normalising.columns], training[:, normaliser.reference])
        values[np.ix_(train, normalising.columns)] = own
    return values, normalisers


def _as_assayed(cohort: Cohort, train: np.ndarray) -> Cohort:
    """Normalised, and with 0 throughout in the columns that may not be chosen."""
    assay, (values, normalisers) = cohort.assay, normalised(cohort, train)
    is_allowed, prices = assay.is_common(cohort.X[train]), assay.prices
    for normaliser in normalisers:
        if normaliser.kind != "clr":
            is_allowed[normaliser.reference] = False
            prices = None if prices is None else prices.after_buying(normaliser.reference)
    if prices is not None:
        is_allowed &= prices.is_affordable
    if not is_allowed.any():
        raise InputError(
            f"No feature is left to choose from in a training set. Lower {option('min_prevalence')}, or raise "
            f"{option('budget')}, which must also pay for the reference features."
        )
    values[:, ~is_allowed] = 0
    return replace(cohort, X=values, assay=Assay(assay.blocks, prices=prices))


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
    terms = curved_terms_of(nuisance)
    for start in range(0, cohort.n_features, _COLUMNS_AT_ONCE):
        block = slice(start, start + _COLUMNS_AT_ONCE)
        values[train, block] = adjusted_in_training(cohort.X[train, block], nuisance, terms)
    return replace(cohort, X=values)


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
