"""From the ranking to one ensemble and its threshold."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from arise_jax.data.inputs import check_per_sample
from arise_jax.data.outcomes.classes import Classes
from arise_jax.ensemble.ranking import Probabilities, check_predictions, pairwise_diversity, rank_candidates
from arise_jax.kernels.ties import levels
from arise_jax.support.errors import InputError
from arise_jax.support.parameters import check_count, check_number


@dataclass(frozen=True)
class EnsembleChoice:
    """What `choose_ensemble` found. Its scores chose the ensemble, so they flatter it.

    Attributes
    ----------
    members : list of str
        The names of the chosen candidates, in the order of the ranking.
    threshold : float or None
        The probability from which a sample is called positive; None beyond two classes.
    ranking : DataFrame
        The result of `rank_candidates`.
    diversity : DataFrame
        The result of `pairwise_diversity`, in the order of the ranking.
    sizes : DataFrame
        For each size tried, the member that it adds, its scores and threshold, and whether it was chosen.
    best_single : str
        The candidate that the same rule would choose on its own.
    comparison : DataFrame
        The scores of the ensemble and of that candidate.
    probabilities : DataFrame
        The ensemble's out-of-fold probabilities, with a column for each class.
    labels, positive_class
        The true labels, and the positive class or None.
    """

    members: list[str]
    threshold: float | None
    ranking: pd.DataFrame
    diversity: pd.DataFrame
    sizes: pd.DataFrame
    best_single: str
    comparison: pd.DataFrame
    probabilities: pd.DataFrame
    labels: np.ndarray
    positive_class: Any


def choose_ensemble(
    probabilities: Probabilities,
    y: Any,
    folds: Any,
    *,
    positive_class: Any = None,
    min_members: int = 2,
    max_members: int = 6,
    thresholds: Sequence[float] | None = None,
    divide_by_prior: bool = True,
    undefined_q: float = 0.0,
    q_weight: float = 0.5,
    q_transform: Callable[[np.ndarray], np.ndarray] | None = None,
    stability_ddof: int = 1,
) -> EnsembleChoice:
    """Rank the candidates, and choose the best of the ensembles that the ranking's first few make.

    The best has the higher AUC, then the lower Brier score, the higher balanced accuracy, and the fewer members.

    Parameters
    ----------
    probabilities : dict or DataFrame
        Each candidate's calibrated out-of-fold probabilities, by name: samples × classes in sorted order. With two
        classes, the positive class's alone will do, and so will a DataFrame with a column for each candidate.
    y : array of shape (n_samples,)
        One label per sample.
    folds : array of shape (n_samples,)
        The fold in which each sample was held out.
    positive_class : label, optional
        With two classes; by default the later in sorted order.
    min_members, max_members
        The sizes tried, as far as the candidates reach.
    thresholds : list of float, optional
        As for `youden_threshold`.
    divide_by_prior : bool, default True
        Beyond two classes, whether a decision divides each probability by its class's frequency.
    undefined_q, q_weight, q_transform, stability_ddof
        As for `pairwise_diversity` and `rank_candidates`.

    Examples
    --------
    >>> candidates = {"a": [0.2, 0.6, 0.7, 0.8], "b": [0.6, 0.1, 0.8, 0.6], "c": [0.9, 0.9, 0.1, 0.1]}
    >>> choose_ensemble(candidates, y=[0, 0, 1, 1], folds=[0, 1, 0, 1]).members
    ['a', 'b']
    """
    task, checked = check_predictions(probabilities, y, positive_class)
    check_sizes(min_members, max_members, len(checked))
    diversity = pairwise_diversity(
        checked, y, positive_class=positive_class, undefined_q=undefined_q, q_weight=q_weight, q_transform=q_transform
    )
    ranking = rank_candidates(
        checked, y, folds, positive_class=positive_class, diversity=diversity, stability_ddof=stability_ddof
    )
    names = ranking.index.tolist()

    def mean(size: int) -> np.ndarray:
        return np.mean([checked[name] for name in names[:size]], axis=0)

    def assess(values: np.ndarray) -> dict[str, Any]:
        threshold = None
        if task.positive is not None:
            threshold = youden_threshold(values[:, task.positive], task.y == task.positive, thresholds=thresholds)
        accuracy = task.balanced_accuracy(task.calls(values, threshold, task.prior if divide_by_prior else 1))
        return {
            "auc": task.auc(values),
            "brier": task.brier(values),
            "balanced_accuracy": accuracy,
            "threshold": threshold,
        }

    tried = pd.RangeIndex(min_members, min(max_members, len(names)) + 1, name="size")
    sizes = pd.DataFrame([assess(mean(size)) for size in tried], tried)
    singles = pd.DataFrame([assess(checked[name]) for name in names], names)
    size, single = first_best(sizes), first_best(singles)
    return EnsembleChoice(
        members=names[:size],
        threshold=None if task.positive is None else float(sizes.at[size, "threshold"]),
        ranking=ranking,
        diversity=diversity.loc[names, names],
        sizes=sizes.assign(added=[names[size - 1] for size in tried], chosen=tried == size),
        best_single=single,
        comparison=pd.DataFrame([sizes.loc[size], singles.loc[single]], ["ensemble", single]),
        probabilities=pd.DataFrame(mean(size), y.index if isinstance(y, pd.Series) else None, task.classes),
        labels=task.classes[task.y],
        positive_class=task.positive_class,
    )


def youden_threshold(
    probabilities: Any, y: Any, *, positive_class: Any = None, thresholds: Sequence[float] | None = None
) -> float:
    """The threshold with the highest sensitivity + specificity, where p ≥ threshold is positive.

    `probabilities` are the positive class's. By default the `thresholds` tried are 0.5 and the midpoints between
    neighbouring probabilities. Of equally good ones the nearest to 0.5 wins, and then the lower.

    >>> youden_threshold([0.1, 0.125, 0.375, 0.9], ["no", "no", "yes", "yes"])
    0.25
    """
    task = Classes.of(y, probabilities, positive_class)
    p = check_per_sample("probabilities", probabilities, y).astype(float)
    if task.positive is None or not np.all((p >= 0) & (p <= 1)):
        raise InputError("A threshold needs two classes, and one probability from 0 to 1 for each sample.")
    if thresholds is None:
        ascending = np.sort(p)
        tried = np.r_[0.5, (ascending[:-1] + ascending[1:])[np.diff(levels(ascending)) > 0] / 2]
    else:
        tried = check_thresholds(thresholds)
    negatives, positives = np.sort(p[task.y != task.positive]), np.sort(p[task.y == task.positive])
    youden = np.searchsorted(negatives, tried) / len(negatives) - np.searchsorted(positives, tried) / len(positives)
    return float(tried[np.lexsort([tried, levels(np.abs(tried - 0.5)), levels(-np.asarray(youden))])[0]])


def first_best(table: pd.DataFrame) -> Any:
    keys = -table["balanced_accuracy"], table["brier"], -table["auc"]
    return table.index[np.lexsort([levels(key.to_numpy()) for key in keys])[0]]


def check_sizes(min_members: Any, max_members: Any, n_candidates: int) -> None:
    check_count("min_members", min_members)
    check_count("max_members", max_members, min_members)
    if min_members > n_candidates:
        raise InputError(f"min_members is {min_members}, but there are only {n_candidates} candidates.")


def check_thresholds(thresholds: Any) -> np.ndarray:
    for threshold in np.ravel(thresholds).tolist() or [None]:
        check_number("Each of thresholds", threshold, most=1, zero=True)
    return np.ravel(thresholds).astype(np.float64)
