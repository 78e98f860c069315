"""The three metrics of the race and the benchmark, and the AUC."""

import numpy as np
from scipy.stats import rankdata

METRICS = ("balanced_accuracy", "macro_f1", "kappa")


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
