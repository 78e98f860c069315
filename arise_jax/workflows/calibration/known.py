"""The samples of known outcome, checked and tidied before anything is learned from them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from arise_jax.data.absent import offer_of_zeros, with_absent_as_zero
from arise_jax.data.beyond import placed
from arise_jax.data.inputs import check_matrix
from arise_jax.data.outcomes.base import Outcome
from arise_jax.data.preparation.extremes import CODES, Limits
from arise_jax.data.values import dense, mean_of_known
from arise_jax.model.matching import under_model_names
from arise_jax.model.new_samples import Gravity, NewSamples, missing_codes, panel_values, transformed_values
from arise_jax.model.panel import PanelModel
from arise_jax.support.findings import Action, Audit, Code, Finding, require_none_stopped
from arise_jax.support.messages import InputError, counted, option, some

# Two patients may well share a row of fewer distinct values, as in sparse counts.
_FEWEST_TO_TELL_COPIES = 4
# A marker is dead if, as measured, it has under this share of the spread that it has once it is normalised.
_LEAST_OWN_SPREAD = 0.1


def measurements(model: PanelModel, X: Any, reference: Sequence[str], audit: Audit) -> pd.DataFrame:
    """The columns of X that may be features, with NaN for whatever is missing."""
    X, mended = with_absent_as_zero(X, model.required_features, audit.accepted)
    X, noticed = under_model_names(model, X, model.features, as_given=reference)
    audit.note(*mended, *noticed)
    require_none_stopped(audit.findings)
    names = X.columns
    absent = [name for name in model.features if name not in names]
    if absent:
        raise InputError(
            f"The data lack {len(absent)} of the panel's {counted(len(model.features), 'feature')}: "
            f"{some(absent, 40)}. Spell them as the study did; or if the new assay cannot measure them, run the study "
            f"again without them.{offer_of_zeros(X, model.required_features)}"
        )
    if absent := [name for name in reference if name not in names]:
        raise InputError(f"{option('reference')} names {some(absent)}, which the data lack.")
    is_needed = names.isin([*model.required_features, *reference])
    if (repeated := names[names.duplicated() & is_needed]).size:
        raise InputError(f"Feature {some(repeated)} is repeated. Keep one column.")
    describes_samples = names.isin([model.batch_name, *model.covariate_names, *model.clinical_names])
    is_kept = is_needed | (X.dtypes.map(is_numeric_dtype).to_numpy(bool) & ~describes_samples & ~names.duplicated())
    values, names = dense(check_matrix(X.loc[:, is_kept])), names[is_kept]
    values = np.where(np.isinf(values), np.nan, values)
    is_code = _is_code(values, names.isin([*model.features, *model.reference_features, *reference]))
    audit.note(*missing_codes(is_code, values, X.index, names.tolist()))
    return pd.DataFrame(np.where(is_code, np.nan, values), X.index, names)


def _is_code(values: np.ndarray, is_judged: np.ndarray) -> np.ndarray:
    """A positive code, such as 999, counts as one only where it lies far beyond the feature's other values."""
    could_be = np.isin(values, CODES)
    is_code = could_be & (values < 0)
    for column in np.flatnonzero(could_be.any(axis=0) & is_judged):
        others = values[~could_be[:, column], column][:, None]
        highest = max(Limits.of(others).upper[0], 2 * np.nanmax(others)) if np.isfinite(others).any() else 0
        is_code[:, column] |= could_be[:, column] & (values[:, column] > highest)
    return is_code


class Known(NamedTuple):
    """The known samples. All but the last two fields have a row for each patient."""

    values: np.ndarray
    """The panel's, as transformed and normalised. A marker that is dead as measured has one value."""
    outcome: Outcome
    covariates: pd.DataFrame
    each_sample: np.ndarray
    """The same values before a patient's samples were averaged."""
    transformed: np.ndarray
    """Those of all required features, before they were normalised."""

    @classmethod
    def of(
        cls,
        model: PanelModel,
        X: pd.DataFrame,
        outcome: Outcome,
        groups: np.ndarray | None,
        covariates: Any,
        audit: Audit,
    ) -> Self:
        """`model` has the new assay's preparation."""
        given = model.whole_transform.with_gaps(X[model.required_features].to_numpy())
        if (given[:, model.step_names != "none"] < 0).any():
            raise InputError(f"Some values are negative, and so have no logarithm. Give {option('transform', 'none')}.")
        transformed = transformed_values(given, model)
        # The study's stand-ins for values beyond a limit are on the study's scale.
        values = placed(panel_values(given, model)[0])
        nuisance = _covariates(model, X, covariates, audit)

        is_empty = np.isnan(values).all(axis=1)
        if is_empty.any():
            found = f"Sample {some(X.index[is_empty])} has no value for the panel, or none for its reference features."
            if is_empty.all():
                raise InputError(f"{found} No known sample is left.")
            about = tuple(map(str, X.index[is_empty]))
            audit.note(Finding(Code.PANEL_MISSING, Action.MENDED, found, "It was left out.", about))
        rows = np.flatnonzero(~is_empty)

        patients = _patients(given[rows], outcome.take(rows), None if groups is None else groups[rows])
        if not audit.mends(_repeats(patients, X.index[rows])):
            patients = np.arange(len(rows))
        firsts = rows[np.unique(patients, return_index=True)[1]]
        means = pd.DataFrame(values[rows]).groupby(patients).mean().to_numpy()
        is_dead = _is_dead(model, given[rows][:, model.panel_columns], values[rows])
        means = np.where(is_dead & ~np.isnan(means), mean_of_known(means, axis=0), means)
        return cls(means, outcome.take(firsts), nuisance.iloc[firsts], values[rows], transformed[rows])


def _is_dead(model: PanelModel, measured: np.ndarray, prepared: np.ndarray) -> np.ndarray:
    """Which markers vary only because the references or the depth do, as wells that are all at Ct 40 would."""
    table, is_amount = pd.DataFrame(measured), model.step_names[model.panel_columns] != "none"
    for one in model.scaling.normalisers:
        if one.normaliser.kind == "quotient":  # it takes no logarithm, so the spreads are in the same units already
            is_amount &= ~one.applies
    # This is about the spread of an amount's log2. It is NaN for one that is 0 throughout, as a rare one may be.
    spreads = np.where(is_amount, table.std() / table.mean() / np.log(2), table.std())
    is_blank = not np.nan_to_num(measured).any()
    return is_blank | (spreads < _LEAST_OWN_SPREAD * pd.DataFrame(prepared).std().to_numpy())


def _covariates(model: PanelModel, X: pd.DataFrame, covariates: Any, audit: Audit) -> pd.DataFrame:
    nuisance, _, marks, mended = NewSamples(X, covariates=covariates).terms(model)
    audit.note(*mended)
    for mark in marks:
        if mark.gravity is Gravity.IMPOSSIBLE:
            raise mark.error()
        audit.note(replace(mark.finding(X.index), action=Action.STOPPED))
    return nuisance


def _patients(values: np.ndarray, outcome: Outcome, groups: np.ndarray | None) -> np.ndarray:
    """A number for each sample, in the order of appearance. One patient's samples share it if their outcome is one."""
    patients = np.arange(len(values)) if groups is None else pd.factorize(groups)[0]
    for row, own in enumerate(values):
        if len(np.unique(own[np.isfinite(own)])) >= _FEWEST_TO_TELL_COPIES:
            is_copy = ((values == own) | (np.isnan(values) & np.isnan(own))).all(axis=1)
            patients[np.isin(patients, patients[is_copy])] = patients[row]
    keys = pd.DataFrame(outcome.columns).assign(patient=patients)
    return keys.groupby(list(keys), sort=False).ngroup().to_numpy()


def _repeats(patients: np.ndarray, samples: pd.Index) -> Finding | None:
    is_repeated = np.bincount(patients)[patients] > 1
    if not is_repeated.any():
        return None
    found = f"Some known samples are of one patient, or copies of each other: {some(samples[is_repeated])}."
    response = "Each patient counts once, with the mean of their samples."
    return Finding(Code.REPEATS, Action.MENDED, found, response, tuple(map(str, samples[is_repeated])))
