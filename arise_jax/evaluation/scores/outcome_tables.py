"""The tables of held-out predictions that only one kind of outcome has."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from arise_jax.data.outcomes.base import Outcome
from arise_jax.data.outcomes.classes import Classes
from arise_jax.data.outcomes.survival import Survival
from arise_jax.evaluation.scores.classes import class_table
from arise_jax.evaluation.scores.interval import Repeat
from arise_jax.evaluation.scores.survival import risk_group_curves, survival_calibration
from arise_jax.evaluation.scores.table import decision_curve


@dataclass(frozen=True)
class OutcomeTables:
    """By their names in a result."""

    classes: pd.DataFrame = field(default_factory=pd.DataFrame)
    confusion: pd.DataFrame = field(default_factory=pd.DataFrame)
    decision_curve: pd.DataFrame = field(default_factory=pd.DataFrame)
    risk_groups: pd.DataFrame | None = None
    calibration: pd.DataFrame | None = None

    @classmethod
    def of(cls, outcome: Outcome, repeats: Sequence[Repeat], prevalence: float | None = None) -> "OutcomeTables":
        if isinstance(outcome, Classes):
            return cls(*_class_tables(outcome, repeats), decision_curve(outcome, repeats, prevalence))
        if isinstance(outcome, Survival):
            # One repeat, so that each patient is at risk once.
            truth, first = outcome.take(repeats[0].rows), repeats[0]
            return cls(risk_groups=risk_group_curves(truth, first), calibration=survival_calibration(truth, first))
        return cls()


def _class_tables(labels: Classes, repeats: Sequence[Repeat]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Each class's scores, and the confusion matrix; both as means over the repeats."""
    scores, counts = [], np.zeros((labels.n_classes, labels.n_classes))
    for repeat in repeats:
        scores.append(class_table(labels.y[repeat.rows], repeat.calls, labels.classes))
        np.add.at(counts, (labels.y[repeat.rows], repeat.calls), 1)
    by_class = scores[0].assign(samples=labels.sizes())
    for column in ("sensitivity", "specificity"):
        by_class[column] = np.mean([table[column] for table in scores], axis=0)
    return by_class, pd.DataFrame(counts / len(repeats), pd.Index(labels.classes, name="true class"), labels.classes)
