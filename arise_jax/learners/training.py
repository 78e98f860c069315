"""Training a learner as a study asks: with a threshold that aims at a specificity, and with clinical predictors.

The held-out scores come from the inner folds' models, which have other panels and fewer samples than the model that
gets the threshold. Their scores spread more widely and part the classes less well, so a threshold read straight from
them is too strict. They are first carried over to the scale of that model.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from scipy.special import expit

from arise_jax.compute.plans import Plan
from arise_jax.data.cohort import Cohort
from arise_jax.data.outcomes.classes import Classes
from arise_jax.data.splits import PreparedPart
from arise_jax.learners.base import FoldScores, Learned, Learner
from arise_jax.model.classes import ClassPredictor, clear_of_ties, log_odds, threshold_for


@dataclass(frozen=True)
class Training:
    learner: Learner
    specificity: float | None = None
    """If given, the threshold aims at this, in place of the learner's own."""
    uses_clinical: bool = False
    """Whether the model also gets the cohort's clinical predictors, alone and with the panel."""

    def fit(self, cohort: Cohort, parts: Sequence[PreparedPart]) -> Plan[Learned]:
        learned = yield from self.learner.fit(cohort, parts)
        if self.specificity is not None:
            learned = yield from _aimed(learned, self.specificity, self.learner, parts[-1], cohort.labels)
        if not self.uses_clinical:
            return learned
        predictor, held_out, rows = learned
        predictor = predictor.with_clinical(cohort.clinical.iloc[rows], cohort.outcome.take(rows), held_out)
        return learned._replace(predictor=predictor)


class _Yardstick(NamedTuple):
    """A model's scores on its own training samples, by which the scores of different models can be compared."""

    centre: float
    unit: float
    class_means: np.ndarray
    """In those units."""

    @classmethod
    def of(cls, scores: np.ndarray, y: np.ndarray) -> Self:
        means = np.array([scores[y == label].mean() for label in (0, 1)])
        # New samples' spread within a class is about the whole spread for noise, and the classes' own for real markers.
        unit = np.sqrt(scores.std() * (scores - means[y]).std()) or scores.std() or 1.0
        return cls(scores.mean(), unit, (means - scores.mean()) / unit)


def _aimed(
    learned: Learned, specificity: float, learner: Learner, part: PreparedPart, labels: Classes
) -> Plan[Learned]:
    """What the learner made of the part, with a threshold for that specificity. `labels` are the whole cohort's."""
    predictor, held_out, truth = learned.predictor, learned.held_out, labels.take(learned.held_out_rows)
    assert isinstance(predictor, ClassPredictor)
    by_fold = yield from learner.fold_scores(part)
    own, y = predictor.forecast(part.fold.train.values).predictions, part.fold.train.y
    if by_fold:
        held_out = _carried_over(by_fold, part, _Yardstick.of(log_odds(own[:, 1]), y))
    own_negatives = own[y != labels.positive, labels.positive]
    threshold = clear_of_ties(threshold_for(specificity, held_out, truth), specificity, own_negatives)
    predictor = replace(predictor, threshold=predictor.classifier.as_printed(threshold), specificity=specificity)
    return learned._replace(predictor=predictor, held_out=held_out)


def _carried_over(by_fold: list[FoldScores], part: PreparedPart, final: _Yardstick) -> np.ndarray:
    """The probabilities that the final model would give to samples like the held-out ones, fold after fold."""
    scores, fitted_means, y = [], [], []
    for fold_scores, (train, test) in zip(by_fold, part.inner_sides, strict=True):
        yardstick = _Yardstick.of(fold_scores.train, train.y)
        scores.append((fold_scores.test - yardstick.centre) / yardstick.unit)
        fitted_means.append(yardstick.class_means)
        y.append(test.y)
    held_out, labels, fitted = np.concatenate(scores), np.concatenate(y), np.mean(fitted_means, axis=0)

    # Held-out samples show only the real part of the fitted gap between the classes. The rest shrinks as 1/n.
    gap = held_out[labels == 1].mean() - held_out[labels == 0].mean()
    real = np.clip(gap / (fitted[1] - fitted[0]), 0, 1) if fitted[1] > fitted[0] else 0
    share = np.mean([len(fold.train.y) for fold in part.inner]) / len(part.fold.train.y)
    gain = real / (real + (1 - real) * share) - real
    second = final.centre + final.unit * (held_out + gain * fitted[labels])
    return np.column_stack([expit(-second), expit(second)])
