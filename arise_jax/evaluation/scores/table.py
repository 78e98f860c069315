"""A method's scores with their intervals."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from arise_jax.data.outcomes.base import Outcome
from arise_jax.data.outcomes.classes import Classes
from arise_jax.data.outcomes.quantity import Quantity
from arise_jax.data.outcomes.survival import Survival
from arise_jax.evaluation.scores.classes import class_metrics
from arise_jax.evaluation.scores.interval import Interval, Measured, Metric, Repeat, Scheme
from arise_jax.evaluation.scores.quantity import quantity_metrics
from arise_jax.evaluation.scores.survival import survival_metrics

_METRICS: dict[str, Callable[[Any, np.ndarray], dict[str, Metric]]] = {
    Classes.kind: class_metrics,
    Survival.kind: survival_metrics,
    Quantity.kind: quantity_metrics,
}
_THRESHOLDS = np.arange(1, 100) / 100


def metrics_of(tested: Outcome, patients: np.ndarray) -> dict[str, Metric]:
    """By name, with the headline first. The arguments are of the samples that were held out."""
    return _METRICS[tested.kind](tested, patients)


def score_table(
    outcome: Outcome, patients: np.ndarray, repeats: Sequence[Repeat], scheme: Scheme = Scheme.FOLDS
) -> pd.DataFrame:
    """A row for each metric, with its estimate and its interval."""
    rows = {
        name: metric.interval(Measured.of(metric.statistic, outcome, patients, repeats, scheme))
        for name, metric in metrics_in(outcome, patients, repeats).items()
    }
    return interval_table(rows, "metric")


def metrics_in(outcome: Outcome, patients: np.ndarray, repeats: Sequence[Repeat]) -> dict[str, Metric]:
    tested = np.unique(np.concatenate([repeat.rows for repeat in repeats]))
    return metrics_of(outcome.take(tested), patients[tested])


def predictive_values(scores: pd.DataFrame, prevalence: float) -> pd.DataFrame:
    """PPV and NPV. Each limit takes sensitivity and specificity both at theirs, and so is cautious."""
    sensitivity, specificity = scores.loc["sensitivity"], scores.loc["specificity"]
    found, missed = prevalence * sensitivity, prevalence * (1 - sensitivity)
    cleared, alarmed = (1 - prevalence) * specificity, (1 - prevalence) * (1 - specificity)
    values = pd.DataFrame({"ppv": found / (found + alarmed), "npv": cleared / (cleared + missed)})
    return values.T.rename_axis("metric")


def decision_curve(labels: Classes, repeats: Sequence[Repeat], prevalence: float | None) -> pd.DataFrame:
    """The net benefit of acting on all whose risk reaches each threshold."""
    index = pd.Index(_THRESHOLDS, name="threshold")
    if labels.positive is None:
        return pd.DataFrame(columns=["panel", "act_on_all", "act_on_none"], index=index[:0], dtype=float)
    in_study = labels.prior[labels.positive]
    prevalence = in_study if prevalence is None else prevalence
    harm = _THRESHOLDS / (1 - _THRESHOLDS)
    # The model's probabilities are for the study's mix of classes, so the thresholds are moved to that mix.
    study_odds = harm * (in_study / (1 - in_study)) / (prevalence / (1 - prevalence))
    benefits = []
    for repeat in repeats:
        acted_on = repeat.predictions[:, [labels.positive]] >= study_odds / (1 + study_odds)
        is_case = labels.y[repeat.rows] == labels.positive
        found, alarmed = acted_on[is_case].mean(axis=0), acted_on[~is_case].mean(axis=0)
        benefits.append(prevalence * found - (1 - prevalence) * alarmed * harm)
    on_all = prevalence - (1 - prevalence) * harm
    return pd.DataFrame({"panel": np.mean(benefits, axis=0), "act_on_all": on_all, "act_on_none": 0.0}, index)


def interval_table(rows: Mapping[Any, Interval], name: str) -> pd.DataFrame:
    return pd.DataFrame(list(rows.values()), pd.Index(list(rows), name=name), Interval._fields, dtype=float)
