"""Kaplan–Meier curves of risk groups, and the calibration of predicted survival."""

import warnings

import numpy as np
import pandas as pd
from scipy import stats

from arise_jax.data.survival import Survival
from arise_jax.evaluation.interval import Repeat
from arise_jax.evaluation.regression import RISK_GROUPS

_SAMPLES_IN_BIN, _FEWEST_BINS, _MOST_BINS = 30, 3, 10


def risk_group_curves(truth: Survival, given: Repeat) -> pd.DataFrame:
    """A row for each risk group and each time at which one of its samples had the event or was censored."""
    groups = given.predictions[:, 2].astype(int)
    curves = {RISK_GROUPS[group]: _kaplan_meier(truth.take(np.flatnonzero(groups == group))) for group in set(groups)}
    return pd.concat({name: curves[name] for name in RISK_GROUPS if name in curves}, names=["risk_group"])


def survival_calibration(truth: Survival, given: Repeat) -> pd.DataFrame:
    """Predicted and observed survival at the horizon, in bins of one size from the lowest prediction up."""
    predicted, rows = given.predictions[:, 1], []
    n_bins = np.clip(len(truth) // _SAMPLES_IN_BIN, _FEWEST_BINS, _MOST_BINS)
    for members in np.array_split(np.argsort(predicted, kind="stable"), n_bins):
        curve = _kaplan_meier(truth.take(members))
        observed = curve.loc[: truth.horizon].iloc[-1][["survival", "lower", "upper"]]  # type: ignore[misc]
        if curve.index[-1] < truth.horizon and observed["survival"] > 0:
            observed[:] = np.nan  # none of them was followed that long
        rows.append([len(members), predicted[members].mean(), *observed])
    bins = pd.RangeIndex(1, n_bins + 1, name="bin")
    return pd.DataFrame(rows, bins, ["samples", "predicted", "observed", "lower", "upper"])


def _kaplan_meier(truth: Survival) -> pd.DataFrame:
    """From time 0 on, with Greenwood's 95% interval on the log–log scale. It is NaN where survival is 0 or 1."""
    estimate = stats.ecdf(stats.CensoredData.right_censored(truth.time, ~truth.event)).sf
    times = np.unique(np.append(0, truth.time))
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        interval = estimate.confidence_interval(method="log-log")
    columns = {
        "survival": estimate.evaluate(times),
        "lower": interval.low.evaluate(times),
        "upper": interval.high.evaluate(times),
        "at_risk": len(truth) - np.searchsorted(np.sort(truth.time), times),
        "events": np.bincount(np.searchsorted(times, truth.time[truth.event]), minlength=len(times)),
    }
    return pd.DataFrame(columns, pd.Index(times, name="time"))
