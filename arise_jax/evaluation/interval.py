"""An interval for a final model's balanced accuracy on new patients, from repeated cross-validation."""

import numpy as np
import pandas as pd
from scipy import stats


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
    correct = correct.astype(np.float64)
    members, n_patients = y == np.unique(y)[:, None], patients.max() + 1
    sizes, sensitivity = members.sum(axis=1), correct @ members.T / members.sum(axis=1)
    estimate = sensitivity.mean()

    influence = (correct - sensitivity[:, y]) / (len(sizes) * sizes[y])
    of_patients = (
        np.mean([(np.bincount(patients, row) ** 2).sum() for row in influence]) * n_patients / (n_patients - 1)
    )
    by_fold = [
        np.mean([right[(fold == number) & member].mean() for member in members])
        for right, fold in zip(correct, folds, strict=True)
        for number in np.unique(fold)
    ]
    n_folds = len(by_fold) / len(folds)
    of_folds = (1 / len(by_fold) + 1 / (n_folds - 1)) * np.var(by_fold, ddof=1)

    # With no errors both variances are 0, and the number of patients alone limits what is known.
    most = len(sizes) ** 2 / sum(1 / len(set(patients[member])) for member in members) / 2
    variance = max(2 * of_patients, of_folds)
    n = min(most, estimate * (1 - estimate) / variance) if variance > 0 else most
    lower, upper = _wilson(estimate, n)
    return lower, max(upper, _with_more_samples(upper, 1 / len(sizes), n_folds / (n_folds - 1)))


def _wilson(estimate: float, n: float) -> tuple[float, float]:
    """Wilson's 95% interval. SciPy's takes whole counts only."""
    z = stats.norm.ppf(0.975)
    centre, reach = estimate + z**2 / (2 * n), z * np.sqrt(estimate * (1 - estimate) / n + z**2 / (4 * n**2))
    return max(0.0, float((centre - reach) / (1 + z**2 / n))), min(1.0, float((centre + reach) / (1 + z**2 / n)))


def _with_more_samples(accuracy: float, chance: float, factor: float) -> float:
    """An optimistic learning curve: the distance from chance, on the probit scale, grows in step with the samples."""
    reached, start = stats.norm.ppf([accuracy, chance])
    return float(stats.norm.cdf(start + factor * (reached - start)))
