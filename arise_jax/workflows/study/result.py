"""What a study found, as tables."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from arise_jax.evaluation.classes import class_table
from arise_jax.evaluation.interval import accuracy_interval
from arise_jax.evaluation.stability import nogueira_stability
from arise_jax.selection.stand_ins import closest_features
from arise_jax.workflows.study.cohort import Cohort
from arise_jax.workflows.study.model import PanelModel
from arise_jax.workflows.study.nesting import Nested
from arise_jax.workflows.study.procedure import Fitted, Procedure


@dataclass(frozen=True, repr=False)
class StudyResult:
    """All scores are from held-out samples, and of the method that was asked for unless a table names others.

    Attributes
    ----------
    model : the `PanelModel`, fitted on all samples.
    balanced_accuracy, interval : the mean over the repeats; and the 95% interval for `model` on new patients.
    p_value, permutations : the permutation test's P, or None; and each shuffle's balanced accuracy.
    panel : each feature's direction, effect size (inflated by selection), frequency over the folds, and stand-ins.
    classes, confusion : each class's sensitivity and specificity; and the mean count of true × predicted classes.
    comparison : each method's balanced accuracy, its interval, AUC, Brier score and Nogueira stability.
    by_size : the balanced accuracy of an untuned logistic model, for each panel size and method.
    frequencies : the share of folds whose panel held each feature.
    predictions : each repeat's fold, call and probabilities for each sample.
    panel_values : the panel's standardised values, with each sample's class as a second level of the index.
    warnings, settings : what could mislead; and how the study was run.
    """

    model: PanelModel
    balanced_accuracy: float
    interval: tuple[float, float]
    p_value: float | None
    permutations: pd.Series
    panel: pd.DataFrame
    classes: pd.DataFrame
    confusion: pd.DataFrame
    comparison: pd.DataFrame
    by_size: pd.DataFrame
    frequencies: pd.Series
    predictions: pd.DataFrame
    panel_values: pd.DataFrame
    warnings: list[str]
    settings: dict[str, Any]


def tabulate(cohort: Cohort, samples: pd.Index, procedure: Procedure, nested: Nested, final: Fitted) -> dict[str, Any]:
    """The fields of `StudyResult` that come from the folds and the final model."""
    (y, classes), methods = (cohort.data.y, cohort.data.classes), list(nested.outcomes[0])
    comparison = pd.DataFrame([_scores(cohort, nested, method) for method in methods], pd.Index(methods, name="method"))
    calls, probabilities, folds = (nested.by_repeat(methods[0], field) for field in ("calls", "probabilities", "fold"))
    counts = (
        pd.Series(np.concatenate([outcome[methods[0]].panel for outcome in nested.outcomes]))
        .value_counts()
        .sort_index()
    )
    frequencies = (counts / len(nested.folds)).sort_values(ascending=False, kind="stable")
    predictions = {
        repeat + 1: pd.DataFrame(
            {"fold": folds[repeat] + 1, "class": classes[y], "predicted": classes[calls[repeat]]}, samples
        ).assign(**{f"p_{label}": column for label, column in zip(classes, probabilities[repeat].T, strict=True)})
        for repeat in range(len(calls))
    }
    confusion = [
        [(calls[:, y == true] == called).sum() / len(calls) for called in range(len(classes))]
        for true in range(len(classes))
    ]
    by_size = {
        name: np.mean([outcome[name].by_size for outcome in nested.outcomes], axis=0) for name in procedure.selectors
    }
    values = final.model.scaling.apply(cohort.data.X[:, final.panel], cohort.nuisance)
    return {
        "balanced_accuracy": float(comparison["balanced_accuracy"].iloc[0]),
        "interval": tuple(comparison[["lower", "upper"]].iloc[0].tolist()),
        "panel": _panel_table(cohort, procedure, final, values, frequencies),
        "classes": class_table(y, calls, classes),
        "confusion": pd.DataFrame(confusion, pd.Index(classes, name="true class"), classes),
        "comparison": comparison,
        "by_size": pd.DataFrame(by_size, pd.Index(procedure.curve_sizes, name="n_features")),
        "frequencies": pd.Series(
            frequencies.to_numpy(), cohort.features[frequencies.index].rename("feature"), name="frequency"
        ),
        "predictions": pd.concat(predictions, names=["repeat", "sample"]),
        "panel_values": pd.DataFrame(
            values, pd.MultiIndex.from_arrays([samples, classes[y]], names=["sample", "class"]), final.model.features
        ),
    }


def _scores(cohort: Cohort, nested: Nested, method: str) -> dict[str, float]:
    data, task, probabilities = cohort.data, cohort.task, nested.by_repeat(method, "probabilities")
    correct = nested.by_repeat(method, "calls") == data.y
    lower, upper = accuracy_interval(correct, nested.by_repeat(method, "fold"), data.y, data.groups)
    panels = [outcome[method].panel for outcome in nested.outcomes]
    return {
        "balanced_accuracy": nested.accuracies(method, data.y).mean(),
        "lower": lower,
        "upper": upper,
        "auc": float(np.mean([task.auc(repeat) for repeat in probabilities])),
        "brier": float(np.mean([task.brier(repeat) for repeat in probabilities])),
        "stability": nogueira_stability(panels, data.n_features),
    }


def _panel_table(
    cohort: Cohort, procedure: Procedure, final: Fitted, values: np.ndarray, frequencies: pd.Series
) -> pd.DataFrame:
    """The effect is Cohen's d between the classes with the highest and the lowest mean."""
    y, classes, panel = cohort.data.y, cohort.data.classes, final.panel
    means = np.array([values[y == label].mean(axis=0) for label in range(len(classes))])
    spread = np.sqrt(((values - means[y]) ** 2).sum(axis=0) / (len(y) - len(classes)))
    effect = np.divide(np.ptp(means, axis=0), spread, out=np.full(len(panel), np.inf), where=spread > 1e-9)
    closest = closest_features(cohort.adjusted_by(np.arange(len(y))).X, panel, procedure.constraints.excluded, 3)
    columns = {
        "feature": final.model.features,
        "highest_in": classes[means.argmax(axis=0)],
        "lowest_in": classes[means.argmin(axis=0)],
        "inflated_effect_size": effect,
        "frequency": frequencies.reindex(panel, fill_value=0).to_numpy(),
        "stand_ins": ["; ".join(f"{cohort.features[other]} ({r:.2f})" for other, r in found) for found in closest],
    }
    return pd.DataFrame(columns, pd.RangeIndex(1, len(panel) + 1, name="step"))
