"""The scores of classes. Each is of a truth with two classes or more, and leaves out those that are absent."""

from functools import partial

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from arise_jax.data.outcomes.classes import Classes
from arise_jax.data.outcomes.metrics import Estimate
from arise_jax.evaluation.scores.interval import Measured, Metric, Repeat
from arise_jax.kernels.ties import levels


def class_metrics(tested: Classes, patients: np.ndarray) -> dict[str, Metric]:
    # With no errors every variance is 0, and the number of patients alone limits what is known.
    by_class = np.array([len(set(patients[tested.y == one])) for one in range(tested.n_classes)])
    n_all = len(set(patients))
    n_balanced = len(tested.present_classes) ** 2 / (1 / by_class[tested.present_classes]).sum()
    n_positive, n_negative = n_balanced, n_all
    if tested.positive is not None:
        n_positive, n_negative = by_class[tested.positive], by_class[1 - tested.positive]

    uninformed = float((tested.prior * (1 - tested.prior))[tested.scored_classes].sum())
    worst = 2 if tested.positive is None else 1
    share, chance = Measured.as_share, tested.chance
    # Without a positive class, sensitivity and specificity are means over the classes, and there is no threshold.
    of_class = share if tested.positive is None else Measured.as_share_of_class
    return {
        "balanced_accuracy": Metric(balanced_accuracy, partial(share, n_patients=n_balanced, chance=chance)),
        "auc": Metric(auc, partial(Measured.as_auc, n_patients=n_balanced)),
        "sensitivity": Metric(sensitivity, partial(of_class, n_patients=n_positive, chance=chance)),
        "specificity": Metric(specificity, partial(of_class, n_patients=n_negative, chance=1 - chance)),
        "brier": Metric(brier, partial(Measured.as_brier, n_patients=n_all, chance=uninformed, worst=worst)),
    }


def balanced_accuracy(truth: Classes, given: Repeat) -> Estimate:
    return _average([Estimate.of_mean(given.calls == label, truth.y == label) for label in truth.present_classes])


def sensitivity(truth: Classes, given: Repeat) -> Estimate:
    """Of the positive class; or without one, the mean over the classes."""
    return _average([Estimate.of_mean(given.calls == label, truth.y == label) for label in truth.scored_classes])


def specificity(truth: Classes, given: Repeat) -> Estimate:
    return _average([Estimate.of_mean(given.calls != label, truth.y != label) for label in truth.scored_classes])


def auc(truth: Classes, given: Repeat) -> Estimate:
    return _average([_auc(levels(given.predictions[:, label]), truth.y == label) for label in truth.scored_classes])


def brier(truth: Classes, given: Repeat) -> Estimate:
    errors = (given.predictions - truth.indicators) ** 2
    return Estimate.of_mean(errors.sum(axis=1) if truth.positive is None else errors[:, truth.positive])


def _auc(scores: np.ndarray, is_case: np.ndarray) -> Estimate:
    """By DeLong's placements: the share of the other side that each sample is rightly ordered against."""
    ranks, placements = rankdata(scores), np.empty(len(scores))
    placements[is_case] = (ranks[is_case] - rankdata(scores[is_case])) / (~is_case).sum()
    placements[~is_case] = 1 - (ranks[~is_case] - rankdata(scores[~is_case])) / is_case.sum()
    of_cases, of_others = Estimate.of_mean(placements, is_case), Estimate.of_mean(placements, ~is_case)
    return Estimate(of_cases.value, of_cases.influence + of_others.influence)


def _average(estimates: list[Estimate]) -> Estimate:
    values, influences = zip(*estimates, strict=True)
    return Estimate(float(np.mean(values)), np.mean(influences, axis=0))


def class_table(y: np.ndarray, calls: np.ndarray, classes: np.ndarray) -> pd.DataFrame:
    """Each class's sensitivity and specificity."""
    rows = [((y == k).sum(), _share(calls[y == k] == k), _share(calls[y != k] != k)) for k in range(len(classes))]
    return pd.DataFrame(rows, pd.Index(classes, name="class"), ["samples", "sensitivity", "specificity"])


def _share(hits: np.ndarray) -> float:
    return float(hits.mean()) if hits.size else np.nan
