"""The scores of survival. All but Harrell's C weigh a sample by the inverse of its chance of being uncensored."""

import warnings
from functools import partial

import numpy as np
import pandas as pd
from scipy import stats

from arise_jax.data.outcomes.metrics import Estimate, concordance
from arise_jax.data.outcomes.regression import RISK_GROUPS
from arise_jax.data.outcomes.survival import Survival
from arise_jax.evaluation.scores.interval import Measured, Metric, Repeat

# Uno's C leaves out events after this share is reached, which would weigh over 25 times as much as the first.
_LEAST_UNCENSORED = 0.2
_SAMPLES_IN_BIN, _FEWEST_BINS, _MOST_BINS = 30, 3, 10


def survival_metrics(tested: Survival, patients: np.ndarray) -> dict[str, Metric]:
    """The censoring is that of all tested samples, also where a fold is scored by itself."""
    n_all, n_events = len(set(patients)), len(set(patients[tested.event]))
    n_cases, n_controls = (len(set(patients[side])) for side in _sides(tested))
    n_balanced = 4 * n_cases * n_controls / max(1, n_cases + n_controls)
    surviving = _weights(tested, tested)[_sides(tested)[1]].sum() / len(tested)
    # A patient is in many pairs, and so tells about three times as much as one hit or miss.
    by_pairs = partial(Measured.as_share, n_patients=3 * n_events, chance=0.5)
    as_brier = partial(Measured.as_brier, n_patients=n_all, chance=surviving * (1 - surviving), worst=1)
    return {
        "c_index": Metric(harrell_c, by_pairs),
        "uno_c": Metric(partial(uno_c, tested), by_pairs),
        "auc": Metric(partial(auc_at_horizon, tested), partial(Measured.as_share, n_patients=n_balanced, chance=0.5)),
        "brier": Metric(partial(brier_at_horizon, tested), as_brier),
    }


def harrell_c(truth: Survival, given: Repeat) -> Estimate:
    return truth.agreement(given.calls, given.folds)


def uno_c(tested: Survival, truth: Survival, given: Repeat) -> Estimate:
    uncensored = tested.uncensored_share(truth.time)
    weights = (truth.event & (uncensored >= _LEAST_UNCENSORED)) / np.maximum(uncensored, _LEAST_UNCENSORED) ** 2
    return concordance(given.calls, truth.order, weights, np.ones(len(truth)), given.folds)


def auc_at_horizon(tested: Survival, truth: Survival, given: Repeat) -> Estimate:
    """Of those who had the event by then, against those who are known to have had none."""
    is_case, is_control = _sides(truth)
    weights = _weights(tested, truth)
    return concordance(given.calls, is_control, weights * is_case, weights * is_control, given.folds)


def brier_at_horizon(tested: Survival, truth: Survival, given: Repeat) -> Estimate:
    _, is_control = _sides(truth)
    if not tested.uncensored_share(truth.horizon, beyond=True):  # follow-up ended before then
        return Estimate(np.nan, np.full(len(truth), np.nan))
    return Estimate.of_mean(_weights(tested, truth) * (given.predictions[:, 1] - is_control) ** 2)


def _sides(truth: Survival) -> tuple[np.ndarray, np.ndarray]:
    return truth.event & (truth.time <= truth.horizon), truth.time > truth.horizon


def _weights(tested: Survival, truth: Survival) -> np.ndarray:
    """0 for a sample that was censored by the horizon."""
    is_case, is_control = _sides(truth)
    # A case is seen if follow-up reaches its event, and a control if follow-up outlasts the horizon.
    of_cases, of_controls = tested.uncensored_share(truth.time), tested.uncensored_share(truth.horizon, beyond=True)
    uncensored = np.where(is_case, of_cases, of_controls)
    return np.divide(is_case | is_control, uncensored, out=np.zeros(len(truth)), where=uncensored > 0)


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
