"""The values from which a selector chooses: normalised, adjusted, or viewed within their sites."""

from dataclasses import replace

import numpy as np

from arise_jax.data.assay import Assay
from arise_jax.data.cohort import Cohort
from arise_jax.data.preparation.adjustment import adjusted_in_training
from arise_jax.data.preparation.normalising import Normaliser
from arise_jax.data.preparation.terms import curved_terms_of
from arise_jax.data.values import fill_gaps, finite_medians, robust_views
from arise_jax.kernels.components import EPSILON
from arise_jax.support.messages import InputError, option

_COLUMNS_AT_ONCE = 1024
# Up to 10,000 samples, this takes in every column with a variance of EPSILON or less.
_FAINT_RANGE = 1.5e-4


def for_selection(cohort: Cohort, train: np.ndarray) -> Cohort:
    """The values from which to select on the rows `train`. Other rows stay only so that all sets have one shape."""
    if not cohort.assay.is_plain:
        cohort = _as_assayed(cohort, train)
    return _with_faint_columns_enlarged(cohort, train) if cohort.nuisance.empty else _adjusted(cohort, train)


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
