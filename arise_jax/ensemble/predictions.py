"""Out-of-fold probabilities, checked once, and how they are scored."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from scipy.stats import rankdata
from sklearn.metrics import f1_score, matthews_corrcoef, recall_score

from arise_jax.compute.arrays import to_host
from arise_jax.compute.ties import first_argmax, levels
from arise_jax.data.inputs import check_labels, check_per_sample
from arise_jax.errors import InputError
from arise_jax.wording import some

Probabilities: TypeAlias = Mapping[str, Any] | pd.DataFrame


@dataclass(frozen=True)
class Task:
    """Labels as positions among `classes`. `positive` is a position too, and None beyond two classes."""

    y: np.ndarray
    classes: np.ndarray
    positive: int | None

    @classmethod
    def of(cls, y: Any, rows: Any, positive_class: Any = None) -> "Task":
        classes, codes = check_labels(y, rows)
        if positive_class is None:
            return cls(codes, classes, 1 if len(classes) == 2 else None)
        if len(classes) > 2:
            raise InputError(f"positive_class is for two classes, but y has {len(classes)}. Leave it out.")
        if positive_class not in classes.tolist():
            raise InputError(f"positive_class={positive_class!r} is not a label in y. Use one of {some(classes)}.")
        return cls(codes, classes, classes.tolist().index(positive_class))

    @property
    def scored_classes(self) -> list[int]:
        return list(range(len(self.classes))) if self.positive is None else [self.positive]

    @property
    def prior(self) -> np.ndarray:
        return np.bincount(self.y) / len(self.y)

    def calls(self, probabilities: np.ndarray, threshold: float | None = 0.5, prior: Any = 1) -> np.ndarray:
        if self.positive is None:
            return first_argmax(probabilities / prior)
        return np.where(probabilities[:, self.positive] >= threshold, self.positive, 1 - self.positive)

    def auc(self, probabilities: np.ndarray, rows: np.ndarray | slice = slice(None)) -> float:
        return float(np.mean([auc(self.y[rows] == c, levels(probabilities[rows, c])) for c in self.scored_classes]))

    def brier(self, probabilities: np.ndarray) -> float:
        return float(sum(np.mean((probabilities[:, c] - (self.y == c)) ** 2) for c in self.scored_classes))

    def balanced_accuracy(self, calls: np.ndarray) -> float:
        return recall_score(self.y, calls, average="macro")

    def four_scores(self, probabilities: np.ndarray) -> dict[str, float]:
        calls = self.calls(probabilities)
        return {
            "auc": self.auc(probabilities),
            "balanced_accuracy": self.balanced_accuracy(calls),
            "f1": f1_score(self.y, calls, labels=self.scored_classes, average="macro", zero_division=0),
            "scaled_mcc": (matthews_corrcoef(self.y, calls) + 1) / 2,
        }


def auc(truth: np.ndarray, scores: np.ndarray) -> float:
    """scikit-learn's `roc_auc_score`, without the checks that take most of its time in the tuning loop."""
    positives = truth.sum()
    return (rankdata(scores)[truth].sum() - positives * (positives + 1) / 2) / (positives * (len(truth) - positives))


def check_predictions(probabilities: Probabilities, y: Any, positive_class: Any) -> tuple[Task, dict[str, np.ndarray]]:
    """Each candidate's probabilities as samples × classes."""
    if not isinstance(probabilities, Mapping | pd.DataFrame) or len(items := list(probabilities.items())) < 2:
        raise InputError("probabilities must be a dict or a DataFrame that holds at least two named candidates.")
    checked = {}
    for name, given in items:
        task, values = Task.of(y, given, positive_class), np.asarray(to_host(given), dtype=np.float64)
        labels = task.classes.tolist()
        if isinstance(given, pd.DataFrame) and set(given.columns) == set(labels):
            values = given[labels].to_numpy(np.float64)
        if values.ndim == 1 and task.positive is not None:
            values = np.column_stack([1 - values, values] if task.positive else [values, 1 - values])
        if values.shape != (len(task.y), len(labels)):
            raise InputError(f"Candidate {name!r} needs a column of probabilities for each class: {some(labels)}.")
        if not (np.all(values >= 0) and np.allclose(values.sum(axis=1), 1, atol=0.01)):
            raise InputError(
                f"Candidate {name!r} has values that are missing, outside 0 to 1, or do not sum to 1 over the classes. "
                "Pass calibrated probabilities."
            )
        checked[name] = values
    if len(checked) < len(items):
        raise InputError("Two candidates have the same name. Give each its own.")
    return task, checked


def check_folds(folds: Any, y: Any, task: Task) -> list[np.ndarray]:
    """The rows of each fold."""
    numbers, names = pd.factorize(check_per_sample("folds", folds, y))
    if len(names) < 2:
        raise InputError("folds must hold each sample's fold, and name at least two folds.")
    rows = [np.flatnonzero(numbers == number) for number in range(len(names))]
    for name, fold in zip(names, rows, strict=True):
        if len(absent := np.delete(task.classes, task.y[fold])):
            raise InputError(f"Fold {some([name])} has no class {some(absent)}, and so no AUC. Use stratified folds.")
    return rows
