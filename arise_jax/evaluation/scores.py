"""A method's scores with their intervals."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from arise_jax.data.classes import Classes
from arise_jax.evaluation import influence
from arise_jax.evaluation.interval import Interval, Measured, Repeat

_THRESHOLDS = np.arange(1, 100) / 100


def score_table(labels: Classes, patients: np.ndarray, repeats: Sequence[Repeat]) -> pd.DataFrame:
    """A row for each metric, with its estimate and its interval."""

    def measured(statistic: influence.Statistic) -> Measured:
        return Measured.of(statistic, labels, patients, repeats)

    # With no errors every variance is 0, and the number of patients alone limits what is known.
    tested = np.unique(np.concatenate([repeat.rows for repeat in repeats]))
    by_class = np.array([len(set(patients[tested][labels.y[tested] == one])) for one in range(labels.n_classes)])
    n_all = len(set(patients[tested]))
    n_balanced = labels.n_classes**2 / (1 / np.maximum(by_class, 1)).sum()
    n_positive, n_negative = n_balanced, n_all
    if labels.positive is not None:
        n_positive, n_negative = by_class[labels.positive], by_class[1 - labels.positive]

    chance = 1 / labels.n_classes
    uninformed = float((labels.prior * (1 - labels.prior))[labels.scored_classes].sum())
    worst = 2 if labels.positive is None else 1
    rows = {
        "balanced_accuracy": measured(influence.balanced_accuracy).as_share(n_balanced, chance),
        "auc": measured(influence.auc).as_share(n_balanced, 0.5),
        "sensitivity": measured(influence.sensitivity).as_share(n_positive, chance),
        "specificity": measured(influence.specificity).as_share(n_negative, 1 - chance),
        # A squared error varies about half as much as a miss or a hit does, so a patient tells four times as much.
        "brier": measured(influence.brier).as_loss(4 * n_all, uninformed, worst),
    }
    return interval_table(rows, "metric")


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
        acted_on = repeat.probabilities[:, [labels.positive]] >= study_odds / (1 + study_odds)
        is_case = labels.y[repeat.rows] == labels.positive
        found, alarmed = acted_on[is_case].mean(axis=0), acted_on[~is_case].mean(axis=0)
        benefits.append(prevalence * found - (1 - prevalence) * alarmed * harm)
    on_all = prevalence - (1 - prevalence) * harm
    return pd.DataFrame({"panel": np.mean(benefits, axis=0), "act_on_all": on_all, "act_on_none": 0.0}, index)


def interval_table(rows: dict[str, Interval], name: str) -> pd.DataFrame:
    return pd.DataFrame(list(rows.values()), pd.Index(list(rows), name=name), Interval._fields, dtype=float)
