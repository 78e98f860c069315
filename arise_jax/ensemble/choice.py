"""From out-of-fold probabilities to the candidates' ranking, and from that to one ensemble and its threshold."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from sklearn.metrics import f1_score, matthews_corrcoef

from arise_jax.compute.arrays import to_host
from arise_jax.data.inputs import check_per_sample
from arise_jax.data.outcomes.classes import Classes
from arise_jax.kernels.ties import levels
from arise_jax.support.messages import InputError, some
from arise_jax.support.parameters import check_count, check_number

_FALLING_KEYS = ["diversity", "stability", "auc", "balanced_accuracy", "f1", "scaled_mcc"]
Probabilities: TypeAlias = Mapping[str, Any] | pd.DataFrame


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


def pareto_layers(scores: Any) -> np.ndarray:
    """Each row's layer, from 1, where higher scores are better. Scores within 1e-9 are equal.

    >>> pareto_layers([[0.9, 0.7], [0.8, 0.8], [0.8, 0.7]]).tolist()
    [1, 1, 2]
    """
    scores = np.asarray(scores, dtype=np.float64)
    if scores.ndim != 2 or not np.isfinite(scores).all():
        raise InputError("scores must be a table of finite numbers, with one row for each candidate.")
    ranks = np.apply_along_axis(levels, 0, scores)
    dominates = (ranks[:, None] >= ranks).all(axis=2) & (ranks[:, None] > ranks).any(axis=2)
    layers = np.zeros(len(scores), np.int64)
    while (left := layers == 0).any():
        layers[left & ~dominates[left].any(axis=0)] = layers.max() + 1
    return layers


def pairwise_diversity(
    probabilities: Probabilities,
    y: Any,
    *,
    positive_class: Any = None,
    undefined_q: float = 0.0,
    q_weight: float = 0.5,
    q_transform: Callable[[np.ndarray], np.ndarray] | None = None,
) -> pd.DataFrame:
    """For each two candidates, the average of their disagreement and (1 − Q)/2. The diagonal is NaN.

    Parameters
    ----------
    probabilities, y, positive_class
        As for `choose_ensemble`.
    undefined_q : float, default 0.0
        Yule's Q where it is 0/0, as it is beside a perfect candidate.
    q_weight : float, default 0.5
        The share of the transformed Q in the average.
    q_transform : callable, optional
        A function to use instead of (1 − Q)/2.
    """
    check_diversity_rules(undefined_q, q_weight, q_transform)
    task, checked = check_predictions(probabilities, y, positive_class)
    calls = np.array([task.calls(values) for values in checked.values()])
    right = (calls == task.y).astype(np.float64)
    alike = (right @ right.T) * ((1 - right) @ (1 - right).T)
    unlike = (right @ (1 - right).T) * ((1 - right) @ right.T)
    q = np.divide(
        alike - unlike, alike + unlike, out=np.full(alike.shape, float(undefined_q)), where=alike + unlike > 0
    )
    disagreement = (calls[:, None] != calls).mean(axis=2)
    diversity = (1 - q_weight) * disagreement + q_weight * (q_transform(q) if q_transform else (1 - q) / 2)
    np.fill_diagonal(diversity, np.nan)
    return pd.DataFrame(diversity, list(checked), list(checked))


def rank_candidates(
    probabilities: Probabilities,
    y: Any,
    folds: Any,
    *,
    positive_class: Any = None,
    diversity: pd.DataFrame | None = None,
    stability_ddof: int = 1,
) -> pd.DataFrame:
    """The candidates, best first, with every key of the ranking in the order in which it counts.

    Parameters
    ----------
    probabilities, y, folds, positive_class
        As for `choose_ensemble`.
    diversity : DataFrame, optional
        The result of `pairwise_diversity`, to use other settings than its defaults.
    stability_ddof : int, default 1
        The standard deviation of the folds' AUCs divides by their number less this, 0 or 1.
    """
    check_stability_rule(stability_ddof)
    task, checked = check_predictions(probabilities, y, positive_class)
    fold_rows = check_folds(folds, y, task)
    if diversity is None:
        diversity = pairwise_diversity(checked, y, positive_class=positive_class)
    table = pd.DataFrame([four_scores(task, values) for values in checked.values()], list(checked))
    fold_aucs = np.array([[task.auc(values, rows) for rows in fold_rows] for values in checked.values()])
    table = table.assign(
        layer=pareto_layers(table),
        diversity=diversity.loc[table.index, table.index].mean(axis=1),
        stability=1 / (1 + fold_aucs.std(axis=1, ddof=stability_ddof)),
    )
    return order_candidates(table)


def order_candidates(table: pd.DataFrame) -> pd.DataFrame:
    falling = [levels(-table[key].to_numpy()) for key in _FALLING_KEYS]
    names = [(str(name).casefold(), str(name)) for name in table.index]
    keys = list(zip(table["layer"], *falling, names, strict=True))
    ranked = table.iloc[sorted(range(len(keys)), key=keys.__getitem__)].assign(rank=np.arange(len(keys)) + 1)
    return ranked[["rank", "layer", *_FALLING_KEYS]].rename_axis("candidate")


def four_scores(task: Classes, probabilities: np.ndarray) -> dict[str, float]:
    calls = task.calls(probabilities)
    return {
        "auc": task.auc(probabilities),
        "balanced_accuracy": task.balanced_accuracy(calls),
        "f1": f1_score(task.y, calls, labels=task.scored_classes, average="macro", zero_division=0),
        "scaled_mcc": (matthews_corrcoef(task.y, calls) + 1) / 2,
    }


def check_sizes(min_members: Any, max_members: Any, n_candidates: int) -> None:
    check_count("min_members", min_members)
    check_count("max_members", max_members, min_members)
    if min_members > n_candidates:
        raise InputError(f"min_members is {min_members}, but there are only {n_candidates} candidates.")


def check_thresholds(thresholds: Any) -> np.ndarray:
    for threshold in np.ravel(thresholds).tolist() or [None]:
        check_number("Each of thresholds", threshold, most=1, zero=True)
    return np.ravel(thresholds).astype(np.float64)


def check_diversity_rules(undefined_q: Any, q_weight: Any, q_transform: Any) -> None:
    check_number("q_weight", q_weight, most=1, zero=True)
    if not (isinstance(undefined_q, int | float) and -1 <= undefined_q <= 1):
        raise InputError(f"undefined_q must be a number from -1 to 1, not {undefined_q!r}.")
    if not (q_transform is None or callable(q_transform)):
        raise InputError(f"q_transform must be a function or None, not {q_transform!r}.")


def check_stability_rule(stability_ddof: Any) -> None:
    check_count("stability_ddof", stability_ddof, 0)
    check_number("stability_ddof", stability_ddof, most=1, zero=True)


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
