"""From a study's records to the tables of its result."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from arise_jax.compute.cautions import caution
from arise_jax.data.classes import Classes
from arise_jax.data.cohort import Cohort
from arise_jax.data.preparation import for_selection
from arise_jax.evaluation.classes import class_table
from arise_jax.evaluation.false_markers import chances_of_being_false
from arise_jax.evaluation.jobs import Job
from arise_jax.evaluation.runner import MemoryStore
from arise_jax.evaluation.stability import nogueira_stability
from arise_jax.selection.stand_ins import closest_features
from arise_jax.workflows.study.held_out import HeldOut
from arise_jax.workflows.study.jobs import UNSCORED_SHUFFLE
from arise_jax.workflows.study.methods import Methods

_N_STAND_INS = 3


def comparison_table(by_method: Mapping[str, HeldOut]) -> pd.DataFrame:
    rows = []
    for held_out in by_method.values():
        cohort, scores = held_out.cohort, held_out.scores
        headline = scores.loc[cohort.outcome.metric].rename({"estimate": cohort.outcome.metric})
        panels = [record.panel for record in held_out.records]
        stability = nogueira_stability(panels, cohort.n_features) if len(panels) > 1 else np.nan
        rows.append({**headline, **scores.loc[["auc", "brier"], "estimate"], "stability": stability})
    return pd.DataFrame(rows, pd.Index(list(by_method), name="method"))


def size_table(by_method: Mapping[str, HeldOut], methods: Methods) -> pd.DataFrame:
    curves = {}
    for name, procedure in methods.procedures.items():
        if procedure.judge is not None:
            sizes = pd.Index(procedure.budgets, name="n_features")
            curves[name] = pd.Series(by_method[name].accuracy_by_budget(), sizes)
    return pd.DataFrame(curves)


def prediction_table(held_out: HeldOut) -> pd.DataFrame:
    labels, samples = held_out.cohort.labels, held_out.cohort.samples.to_flat_index()
    by_repeat = {}
    for number, repeat in enumerate(held_out.repeats, start=1):
        columns = {
            "fold": repeat.folds + 1,
            "class": labels.values[repeat.rows],
            "predicted": labels.classes[repeat.calls],
        }
        for label, probabilities in zip(labels.classes, repeat.probabilities.T, strict=True):
            columns[f"p_{label}"] = probabilities
        by_repeat[number] = pd.DataFrame(columns, samples[repeat.rows])
    return pd.concat(by_repeat, names=["repeat", "sample"])


def class_tables(held_out: HeldOut) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Each class's scores, and the confusion matrix; both as means over the repeats."""
    labels = held_out.cohort.labels
    scores, counts = [], []
    for repeat in held_out.repeats:
        truth = labels.take(repeat.rows)
        scores.append(class_table(truth.y, repeat.calls, labels.classes))
        counts.append(_confusion(truth, repeat.calls))
    by_class = scores[0].assign(samples=labels.sizes())
    for column in ("sensitivity", "specificity"):
        by_class[column] = np.mean([table[column] for table in scores], axis=0)
    confusion = pd.DataFrame(np.mean(counts, axis=0), pd.Index(labels.classes, name="true class"), labels.classes)
    return by_class, confusion


def feature_frequencies(held_out: HeldOut) -> pd.Series:
    """The share of folds whose panel held each feature, highest first, by column."""
    columns, counts = np.unique(np.concatenate([record.panel for record in held_out.records]), return_counts=True)
    shares = pd.Series(counts / len(held_out.records), columns, name="frequency")
    return shares.sort_values(ascending=False, kind="stable")


def panel_table(
    cohort: Cohort, panel: np.ndarray, values: np.ndarray, frequencies: pd.Series, excluded: np.ndarray, seed: int
) -> pd.DataFrame:
    """`values` are the panel's, as the final model's classifier gets them."""
    table = cohort.outcome.effects(values)
    table.insert(0, "feature", list(map(str, cohort.features[panel])))
    table["frequency"] = frequencies.reindex(panel, fill_value=0).to_numpy()
    prepared = for_selection(cohort, cohort.all_rows)
    closest = closest_features(prepared.X, panel, excluded, _N_STAND_INS, cohort.labels)
    table["stand_ins"] = ["; ".join(f"{cohort.features[other]} ({r:.2f})" for other, r in found) for found in closest]
    table["chance_false"] = chances_of_being_false(prepared, panel, excluded, seed)
    return table.set_axis(pd.RangeIndex(1, len(panel) + 1, name="step"))


def shuffled_scores(cohort: Cohort, by_shuffle: Sequence[Sequence[Job]], store: MemoryStore) -> pd.Series:
    scores = [_shuffled_score(cohort, jobs, store) for jobs in by_shuffle]
    return pd.Series(scores, pd.RangeIndex(1, len(scores) + 1, name="shuffle"), float, cohort.outcome.metric)


def _shuffled_score(cohort: Cohort, jobs: Sequence[Job], store: MemoryStore) -> float:
    if not jobs or jobs[0].shuffle is None:
        return np.nan
    held_out = HeldOut.of(jobs[0].shuffle.apply(cohort), jobs, store)
    failures = [record.failure for record in held_out.records if record.failure is not None]
    if failures:
        caution(f"{UNSCORED_SHUFFLE} {failures[0]}")
        return np.nan
    return held_out.headline()


def _confusion(truth: Classes, calls: np.ndarray) -> np.ndarray:
    counts = np.zeros((truth.n_classes, truth.n_classes))
    np.add.at(counts, (truth.y, calls), 1)
    return counts
