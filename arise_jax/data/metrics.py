"""The three metrics of the race and the benchmark, for many sets of predictions at once."""

import numpy as np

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
