"""Scores of held-out predictions, each with every sample's share in its error.

That share is the sample's influence: the shares sum to 0, and their squares to the score's sampling variance.
"""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np
from scipy.stats import rankdata

from arise_jax.compute.ties import levels
from arise_jax.data.classes import Classes


class Estimate(NamedTuple):
    value: float
    influence: np.ndarray


Statistic: TypeAlias = Callable[[Classes, np.ndarray, np.ndarray], Estimate]
"""Of the true classes, all of which are present, and the samples' probabilities and calls."""


def balanced_accuracy(truth: Classes, probabilities: np.ndarray, calls: np.ndarray) -> Estimate:
    return _average([_mean(calls == label, truth.y == label) for label in range(truth.n_classes)])


def sensitivity(truth: Classes, probabilities: np.ndarray, calls: np.ndarray) -> Estimate:
    """Of the positive class; or without one, the mean over the classes."""
    return _average([_mean(calls == label, truth.y == label) for label in truth.scored_classes])


def specificity(truth: Classes, probabilities: np.ndarray, calls: np.ndarray) -> Estimate:
    return _average([_mean(calls != label, truth.y != label) for label in truth.scored_classes])


def auc(truth: Classes, probabilities: np.ndarray, calls: np.ndarray) -> Estimate:
    return _average([_auc(levels(probabilities[:, label]), truth.y == label) for label in truth.scored_classes])


def brier(truth: Classes, probabilities: np.ndarray, calls: np.ndarray) -> Estimate:
    errors = (probabilities - np.eye(truth.n_classes)[truth.y]) ** 2
    return _mean(errors[:, truth.scored_classes].sum(axis=1), np.ones(len(truth), bool))


def _auc(scores: np.ndarray, is_case: np.ndarray) -> Estimate:
    """By DeLong's placements: the share of the other side that each sample is rightly ordered against."""
    ranks, placements = rankdata(scores), np.empty(len(scores))
    placements[is_case] = (ranks[is_case] - rankdata(scores[is_case])) / (~is_case).sum()
    placements[~is_case] = 1 - (ranks[~is_case] - rankdata(scores[~is_case])) / is_case.sum()
    of_cases, of_others = _mean(placements, is_case), _mean(placements, ~is_case)
    return Estimate(of_cases.value, of_cases.influence + of_others.influence)


def _mean(values: np.ndarray, counted: np.ndarray) -> Estimate:
    mean = float(values[counted].mean())
    return Estimate(mean, np.where(counted, values - mean, 0) / counted.sum())


def _average(estimates: list[Estimate]) -> Estimate:
    values, influences = zip(*estimates, strict=True)
    return Estimate(float(np.mean(values)), np.mean(influences, axis=0))
