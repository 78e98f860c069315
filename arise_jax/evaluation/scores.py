"""Scores of held-out predictions, with their intervals. The outcome says which scores it has."""

from collections.abc import Mapping, Sequence
from enum import Enum, auto
from typing import Any

import numpy as np
import pandas as pd

from arise_jax.data.outcomes.base import Outcome
from arise_jax.data.outcomes.scores import Estimate, Interval, Measured, Metric, Repeat, Statistic

# The folds' errors are correlated through their shared training samples, so a patient counts for less than one.
_VARIANCE_FACTOR = 1.5
# One split may hold out all of a subgroup, but no model is trained on nothing.
_FEWEST_FOLDS = 1.1


class Scheme(Enum):
    """How samples came to be held out."""

    FOLDS = auto()
    SITES = auto()
    """Each fold is a site, which is scored by itself; and each site counts alike."""
    FROZEN = auto()
    """One model made all predictions, and had seen none of these samples."""

    def estimate(self, statistic: Statistic, outcome: Outcome, part: Repeat) -> Estimate:
        truth, unknown = outcome.take(part.rows), Estimate.unknown(len(part.rows))
        if not (truth.can_be_scored if self is Scheme.FOLDS else truth.varies):
            return unknown
        if self is not Scheme.SITES:
            return statistic(truth, part)
        values, influence = [], np.zeros(len(part.rows))
        for site in np.unique(part.folds):
            own = Scheme.FROZEN.estimate(statistic, outcome, part.take(part.folds == site))
            if not np.isnan(own.value):
                values.append(own.value)
                influence[part.folds == site] = own.influence
        return Estimate(float(np.mean(values)), influence / len(values)) if values else unknown


def measure(
    statistic: Statistic, outcome: Outcome, patients: np.ndarray, repeats: Sequence[Repeat], scheme: Scheme
) -> Measured:
    """One score in each repeat and each fold, with each patient's share in its error."""
    by_repeat, by_fold, influence = [], [], []
    for repeat in repeats:
        value, by_sample = scheme.estimate(statistic, outcome, repeat)
        n_patients = len(set(patients[repeat.rows]))
        by_patient = np.bincount(patients[repeat.rows], by_sample, minlength=patients.max() + 1)
        by_repeat.append(value)
        influence.append(by_patient * np.sqrt(n_patients / max(1, n_patients - 1)))
        folds = repeat.by_fold()
        by_fold += [scheme.estimate(statistic, outcome, fold).value for fold in folds] if folds[1:] else [value]
    n_folds = max(len(outcome) * len(by_fold) / sum(len(repeat.rows) for repeat in repeats), _FEWEST_FOLDS)
    growth, factor = (1.0, 1.0) if scheme is Scheme.FROZEN else (n_folds / (n_folds - 1), _VARIANCE_FACTOR)
    return Measured(np.array(by_repeat), np.array(by_fold), np.array(influence), growth, factor, scheme is Scheme.SITES)


def score_table(
    outcome: Outcome, patients: np.ndarray, repeats: Sequence[Repeat], scheme: Scheme = Scheme.FOLDS
) -> pd.DataFrame:
    """A row for each metric, with its estimate and its interval."""
    rows = {
        name: metric.interval(measure(metric.statistic, outcome, patients, repeats, scheme))
        for name, metric in metrics_in(outcome, patients, repeats).items()
    }
    return interval_table(rows, "metric")


def metrics_in(outcome: Outcome, patients: np.ndarray, repeats: Sequence[Repeat]) -> dict[str, Metric]:
    tested = np.unique(np.concatenate([repeat.rows for repeat in repeats]))
    return outcome.take(tested).metrics(patients[tested])


def predictive_values(scores: pd.DataFrame, prevalence: float) -> pd.DataFrame:
    """PPV and NPV. Each limit takes sensitivity and specificity both at theirs, and so is cautious."""
    sensitivity, specificity = scores.loc["sensitivity"], scores.loc["specificity"]
    found, missed = prevalence * sensitivity, prevalence * (1 - sensitivity)
    cleared, alarmed = (1 - prevalence) * specificity, (1 - prevalence) * (1 - specificity)
    values = pd.DataFrame({"ppv": found / (found + alarmed), "npv": cleared / (cleared + missed)})
    return values.T.rename_axis("metric")


def interval_table(rows: Mapping[Any, Interval], name: str) -> pd.DataFrame:
    return pd.DataFrame(list(rows.values()), pd.Index(list(rows), name=name), Interval._fields, dtype=float)
