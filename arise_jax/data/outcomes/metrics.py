"""The three metrics of the race and the benchmark, the AUC, and concordance."""

from typing import NamedTuple

import numpy as np
from scipy.stats import rankdata

from arise_jax.data.values import standard_scores
from arise_jax.kernels.ties import levels

METRICS = ("balanced_accuracy", "macro_f1", "kappa")
_ROWS_AT_ONCE = 512


class Estimate(NamedTuple):
    """A score, and each sample's share in its error. The shares sum to 0, and their squares to its variance."""

    value: float
    influence: np.ndarray

    @classmethod
    def of_mean(cls, values: np.ndarray, counted: np.ndarray | None = None) -> "Estimate":
        counted = np.ones(len(values), bool) if counted is None else counted
        mean = float(values[counted].mean())
        return cls(mean, np.where(counted, values - mean, 0) / counted.sum())

    @classmethod
    def unknown(cls, n_samples: int) -> "Estimate":
        return cls(np.nan, np.full(n_samples, np.nan))


def classification_metrics(truth: np.ndarray, predictions: np.ndarray, n_classes: int) -> np.ndarray:
    """Score class numbers of shape (..., sample) against `truth`, which holds every class. Returns (..., metric)."""
    classes = np.arange(n_classes)
    actual, called = truth[:, None] == classes, predictions[..., None] == classes
    hits, n_actual, n_called = (actual & called).sum(axis=-2), actual.sum(axis=0), called.sum(axis=-2)
    balanced_accuracy = (hits / n_actual).mean(axis=-1)
    macro_f1 = (2 * hits / (n_actual + n_called)).mean(axis=-1)
    agreement, chance = hits.sum(axis=-1) / len(truth), n_called @ n_actual / len(truth) ** 2
    kappa = np.divide(agreement - chance, 1 - chance, out=np.full(np.shape(chance), -1.0), where=1 - chance > 2.0**-26)
    return np.stack([balanced_accuracy, macro_f1, kappa], axis=-1)


def auc(truth: np.ndarray, scores: np.ndarray) -> float:
    """scikit-learn's `roc_auc_score`, without the checks that take most of its time in the tuning loop."""
    positives = truth.sum()
    return (rankdata(scores)[truth].sum() - positives * (positives + 1) / 2) / (positives * (len(truth) - positives))


def rank_correlations(values: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Spearman's correlation of each column with that of `others`, without its gaps. NaN where either is constant."""
    correlations = np.full(values.shape[1], np.nan)
    for number, (own, other) in enumerate(zip(values.T, others.T, strict=True)):
        known = ~np.isnan(own)
        first, second = (standard_scores(rankdata(one[known])) for one in (own, other))
        if first.any() and second.any():
            correlations[number] = first @ second / (known.sum() - 1)
    return correlations


def concordance(
    scores: np.ndarray, order: np.ndarray, as_earlier: np.ndarray, as_later: np.ndarray, folds: np.ndarray
) -> Estimate:
    """The share of pairs in which the sample that is earlier in `order` has the higher score; ½ for a tie.

    A pair is of one fold, and weighs `as_earlier` of its earlier sample × `as_later` of its later. NaN without pairs.
    """
    ranks = levels(scores)
    weight, won = np.zeros(len(scores)), np.zeros(len(scores))
    for fold in np.unique(folds):
        members = np.flatnonzero(folds == fold)
        for start in range(0, len(members), _ROWS_AT_ONCE):
            rows = members[start : start + _ROWS_AT_ONCE]
            pairs = (order[rows, None] < order[members]) * as_earlier[rows, None] * as_later[members]
            wins = pairs * (np.sign(ranks[rows, None] - ranks[members]) + 1) / 2
            for total, by_pair in ((weight, pairs), (won, wins)):
                total[rows] += by_pair.sum(axis=1)
                total[members] += by_pair.sum(axis=0)
    if not weight.any():
        return Estimate.unknown(len(scores))
    value = won.sum() / weight.sum()
    # Each pair is counted for both its samples.
    return Estimate(float(value), 2 * (won - value * weight) / weight.sum())
