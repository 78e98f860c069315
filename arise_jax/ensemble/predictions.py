"""Out-of-fold probabilities, checked once, and how they are scored."""

from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from sklearn.metrics import f1_score, matthews_corrcoef

from arise_jax.compute.arrays import to_host
from arise_jax.data.inputs import check_per_sample
from arise_jax.data.outcomes.classes import Classes
from arise_jax.support.errors import InputError
from arise_jax.support.wording import some

Probabilities: TypeAlias = Mapping[str, Any] | pd.DataFrame


def four_scores(task: Classes, probabilities: np.ndarray) -> dict[str, float]:
    calls = task.calls(probabilities)
    return {
        "auc": task.auc(probabilities),
        "balanced_accuracy": task.balanced_accuracy(calls),
        "f1": f1_score(task.y, calls, labels=task.scored_classes, average="macro", zero_division=0),
        "scaled_mcc": (matthews_corrcoef(task.y, calls) + 1) / 2,
    }


def check_predictions(
    probabilities: Probabilities, y: Any, positive_class: Any
) -> tuple[Classes, dict[str, np.ndarray]]:
    """Each candidate's probabilities as samples × classes."""
    if not isinstance(probabilities, Mapping | pd.DataFrame) or len(items := list(probabilities.items())) < 2:
        raise InputError("probabilities must be a dict or a DataFrame that holds at least two named candidates.")
    checked = {}
    for name, given in items:
        task, values = Classes.of(y, given, positive_class), np.asarray(to_host(given), dtype=np.float64)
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


def check_folds(folds: Any, y: Any, task: Classes) -> list[np.ndarray]:
    """The rows of each fold."""
    numbers, names = pd.factorize(check_per_sample("folds", folds, y))
    if len(names) < 2:
        raise InputError("folds must hold each sample's fold, and name at least two folds.")
    rows = [np.flatnonzero(numbers == number) for number in range(len(names))]
    for name, fold in zip(names, rows, strict=True):
        if len(absent := np.delete(task.classes, task.y[fold])):
            raise InputError(f"Fold {some([name])} has no class {some(absent)}, and so no AUC. Use stratified folds.")
    return rows
