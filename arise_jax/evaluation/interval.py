"""95% intervals for a final model's scores on new patients, from repeated cross-validation."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from scipy import stats

from arise_jax.data.classes import Classes
from arise_jax.evaluation.influence import Statistic

_Z = float(stats.norm.ppf(0.975))
# The folds' errors are correlated through their shared training samples, so a patient counts for less than one.
_VARIANCE_FACTOR = 2.0
# One split may hold out all of a subgroup, but no model is trained on nothing.
_FEWEST_FOLDS = 1.1


class Repeat(NamedTuple):
    """The samples that one repeat held out, in the cohort's order."""

    rows: np.ndarray
    folds: np.ndarray
    probabilities: np.ndarray
    calls: np.ndarray

    def take(self, chosen: np.ndarray) -> "Repeat":
        return Repeat(*(values[chosen] for values in self))


class Interval(NamedTuple):
    estimate: float
    lower: float
    upper: float


@dataclass(frozen=True)
class Measured:
    """One score of one method. Two that were measured on the same folds can be subtracted."""

    by_repeat: np.ndarray
    by_fold: np.ndarray
    """NaN for a fold that lacks a class."""
    influence: np.ndarray
    """Repeats × patients, scaled so that a repeat's squares sum to its sampling variance."""
    n_folds: float
    """The number of folds, if they divide the samples; and for other splits, what amounts to it."""

    @classmethod
    def of(cls, statistic: Statistic, labels: Classes, patients: np.ndarray, repeats: Sequence[Repeat]) -> Self:
        by_repeat, by_fold, influence = [], [], []
        for repeat in repeats:
            value, by_sample = _estimate(statistic, labels, repeat)
            n_patients = len(set(patients[repeat.rows]))
            by_patient = np.bincount(patients[repeat.rows], by_sample, minlength=patients.max() + 1)
            by_repeat.append(value)
            influence.append(by_patient * np.sqrt(n_patients / max(1, n_patients - 1)))
            by_fold += [_estimate(statistic, labels, repeat.take(repeat.folds == one))[0] for one in set(repeat.folds)]
        n_folds = len(labels) * len(by_fold) / sum(len(repeat.rows) for repeat in repeats)
        return cls(np.array(by_repeat), np.array(by_fold), np.array(influence), max(n_folds, _FEWEST_FOLDS))

    def __sub__(self, other: Self) -> Self:
        by_repeat, by_fold = self.by_repeat - other.by_repeat, self.by_fold - other.by_fold
        return replace(self, by_repeat=by_repeat, by_fold=by_fold, influence=self.influence - other.influence)

    @property
    def estimate(self) -> float:
        return float(self.by_repeat.mean())

    @property
    def variance(self) -> float:
        """The larger of two: that of sampling the patients, and Nadeau and Bengio's (2003) between the folds."""
        of_patients = _VARIANCE_FACTOR * float((self.influence**2).sum(axis=1).mean())
        if len(self.by_fold) < 2 or np.isnan(self.by_fold).any():
            return of_patients
        of_folds = (1 / len(self.by_fold) + 1 / (self.n_folds - 1)) * float(np.var(self.by_fold, ddof=1))
        return max(of_patients, of_folds)

    def as_difference(self) -> Interval:
        reach = _Z * np.sqrt(self.variance)
        return Interval(self.estimate, self.estimate - reach, self.estimate + reach)

    def as_share(self, n_patients: float, chance: float) -> Interval:
        """For a score from 0 to 1 where higher is better, which is no better known than a share of `n_patients`.

        The variance becomes an effective number of patients in Wilson's interval, which stays sound near 100%. The
        upper limit is then raised, because the final model learns from more samples than any fold's did.
        """
        if np.isnan(self.estimate):
            return Interval(np.nan, np.nan, np.nan)
        estimate, n = self.estimate, n_patients / _VARIANCE_FACTOR
        if self.variance > 0 and 0 < estimate < 1:
            n = min(n, estimate * (1 - estimate) / self.variance)
        lower, upper = _wilson(estimate, n)
        # What more samples can add shrinks as the samples grow, and so it may at most double the margin.
        raised = min(_with_more_samples(upper, chance, self.n_folds / (self.n_folds - 1)), 2 * upper - estimate)
        return Interval(estimate, lower, max(upper, raised))

    def as_loss(self, n_patients: float, chance: float, worst: float) -> Interval:
        """For a score from 0 to `worst` where lower is better."""
        share = replace(
            self,
            by_repeat=1 - self.by_repeat / worst,
            by_fold=1 - self.by_fold / worst,
            influence=self.influence / worst,
        ).as_share(n_patients, 1 - chance / worst)
        return Interval(self.estimate, worst * (1 - share.upper), worst * (1 - share.lower))


def _estimate(statistic: Statistic, labels: Classes, part: Repeat) -> tuple[float, np.ndarray]:
    truth = labels.take(part.rows)
    if not truth.sizes().all():
        return np.nan, np.full(len(truth), np.nan)
    return statistic(truth, part.probabilities, part.calls)


def _wilson(estimate: float, n: float) -> tuple[float, float]:
    """SciPy's takes whole counts only."""
    centre = estimate + _Z**2 / (2 * n)
    reach = _Z * np.sqrt(estimate * (1 - estimate) / n + _Z**2 / (4 * n**2))
    lower, upper = (centre - reach) / (1 + _Z**2 / n), (centre + reach) / (1 + _Z**2 / n)
    return max(0.0, float(lower)), min(1.0, float(upper))


def _with_more_samples(score: float, chance: float, factor: float) -> float:
    """An optimistic learning curve: the distance from chance, on the probit scale, grows in step with the samples."""
    reached, start = stats.norm.ppf([score, chance])
    return float(stats.norm.cdf(start + factor * (reached - start)))
