"""An interval for a final model's balanced accuracy on new patients, from repeated cross-validation."""

import numpy as np
import pandas as pd
from scipy import stats

NOT_HELD_OUT = -1


def accuracy_interval(
    correct: np.ndarray, folds: np.ndarray, y: np.ndarray, groups: np.ndarray | None
) -> tuple[float, float]:
    """The 95% interval, from whether each repeat × sample was called correctly and in which fold it was held out.

    The variance is the larger of two. One is twice that of sampling the patients, as the folds' errors are
    correlated through their shared training samples. The other is Nadeau and Bengio's (2003), from the spread between
    folds. It becomes an effective number of patients in Wilson's interval, which stays sound near 100%.
    The upper limit is then raised, because the final model learns from more samples than any fold's did.
    """
    patients = np.arange(len(y)) if groups is None else pd.factorize(groups)[0]
    tested = folds != NOT_HELD_OUT
    classes = np.unique(y)
    by_repeat = [_estimate(right[rows], y[rows], patients[rows]) for right, rows in zip(correct, tested, strict=True)]
    estimate, of_patients = np.mean(by_repeat, axis=0)

    held_out = [
        (right, fold == one) for right, fold in zip(correct, folds, strict=True) for one in set(fold[fold >= 0])
    ]
    # The number of folds, if they divide the samples; and for other splits, what amounts to it.
    n_folds = len(y) * len(held_out) / tested.sum()
    of_folds = 0.0
    # A single fold has no spread, and one that lacks a class has no balanced accuracy.
    if len(held_out) > 1 and all(len(set(y[rows])) == len(classes) for _, rows in held_out):
        by_fold = [np.mean([right[rows & (y == one)].mean() for one in classes]) for right, rows in held_out]
        of_folds = (1 / len(by_fold) + 1 / (n_folds - 1)) * np.var(by_fold, ddof=1)

    # With no errors both variances are 0, and the number of patients alone limits what is known.
    n_patients = np.array([len(set(patients[tested.any(axis=0) & (y == one)])) for one in classes])
    most = len(classes) ** 2 / (1 / n_patients).sum() / 2
    variance = max(2 * of_patients, of_folds)
    n = min(most, estimate * (1 - estimate) / variance) if variance > 0 else most
    lower, upper = _wilson(estimate, n)
    return lower, max(upper, _with_more_samples(upper, 1 / len(classes), n_folds / (n_folds - 1)))


def _estimate(correct: np.ndarray, y: np.ndarray, patients: np.ndarray) -> tuple[float, float]:
    """One repeat's balanced accuracy, and its variance from sampling the patients."""
    sizes, n_patients = np.bincount(y), len(set(patients))
    sensitivities = np.bincount(y, correct) / sizes
    influence = (correct - sensitivities[y]) / (len(sizes) * sizes[y])
    variance = (np.bincount(patients, influence) ** 2).sum() * n_patients / max(1, n_patients - 1)
    return sensitivities.mean(), variance


def _wilson(estimate: float, n: float) -> tuple[float, float]:
    """Wilson's 95% interval. SciPy's takes whole counts only."""
    z = stats.norm.ppf(0.975)
    centre, reach = estimate + z**2 / (2 * n), z * np.sqrt(estimate * (1 - estimate) / n + z**2 / (4 * n**2))
    return max(0.0, float((centre - reach) / (1 + z**2 / n))), min(1.0, float((centre + reach) / (1 + z**2 / n)))


def _with_more_samples(accuracy: float, chance: float, factor: float) -> float:
    """An optimistic learning curve: the distance from chance, on the probit scale, grows in step with the samples."""
    reached, start = stats.norm.ppf([accuracy, chance])
    return float(stats.norm.cdf(start + factor * (reached - start)))
