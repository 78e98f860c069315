"""The scores of a quantity."""

from functools import partial

import numpy as np

from arise_jax.data.outcomes.metrics import Estimate
from arise_jax.data.outcomes.quantity import Quantity
from arise_jax.evaluation.scores.interval import Measured, Metric, Repeat


def quantity_metrics(tested: Quantity, patients: np.ndarray) -> dict[str, Metric]:
    n_patients = len(set(patients))
    uninformed = float(np.abs(tested.y - np.median(tested.y)).mean())
    return {
        "spearman": Metric(spearman, partial(Measured.as_correlation, n_patients=n_patients)),
        "r2": Metric(r_squared, Measured.as_explained),
        "mean_absolute_error": Metric(mean_absolute_error, partial(Measured.as_error, chance=uninformed)),
        "interval_coverage": Metric(interval_coverage, partial(Measured.as_coverage, n_patients=n_patients)),
    }


def spearman(truth: Quantity, given: Repeat) -> Estimate:
    return truth.agreement(given.calls, given.folds)


def r_squared(truth: Quantity, given: Repeat) -> Estimate:
    errors = Estimate.of_mean((given.predictions[:, 1] - truth.y) ** 2)
    spread = Estimate.of_mean((truth.y - truth.y.mean()) ** 2)
    unexplained = errors.value / spread.value
    return Estimate(1 - unexplained, (unexplained * spread.influence - errors.influence) / spread.value)


def mean_absolute_error(truth: Quantity, given: Repeat) -> Estimate:
    return Estimate.of_mean(np.abs(given.predictions[:, 1] - truth.y))


def interval_coverage(truth: Quantity, given: Repeat) -> Estimate:
    """The share of samples that lie within their prediction interval."""
    lower, upper = given.predictions[:, 2:].T
    return Estimate.of_mean((lower <= truth.y) & (truth.y <= upper))
