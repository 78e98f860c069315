"""Training a learner as a study asks: with clinical predictors, and with cutoffs for a sensitivity or a specificity.

The held-out scores come from the inner folds' models, which have other panels and fewer samples than the model that
gets the cutoffs. Their scores spread more widely and part the classes less well, so a cutoff read straight from
them is too strict. They are first carried over to the scale of that model.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from arise_jax.compute.plans import Plan
from arise_jax.data.cohort import Cohort
from arise_jax.data.splits import PreparedPart
from arise_jax.learners.base import FoldScores, Learned, Learner
from arise_jax.model.classes import ClassPredictor
from arise_jax.model.cutoffs import NO_AIMS, Aims, Evidence, log_odds, probabilities_of
from arise_jax.model.predictor import Predictor
from arise_jax.model.scorecard import POINT_DECIMALS, ScorecardClassifier


@dataclass(frozen=True)
class Training:
    learner: Learner
    uses_clinical: bool = False
    """Whether the model also gets the cohort's clinical predictors, alone and with the panel."""
    aims: Aims = NO_AIMS
    """A study's folds are trained without any, and get their cutoffs afterwards."""

    def fit(self, cohort: Cohort, parts: Sequence[PreparedPart]) -> Plan[Learned]:
        """What is learned here depends on no aim, and has the learner's own threshold."""
        learned = yield from self.learner.fit(cohort, parts)
        predictor, rows = learned.predictor, learned.held_out_rows
        if predictor.threshold is not None and len(rows):
            learned = learned._replace(evidence=_evidence(learned, parts[-1]))
        if self.uses_clinical:
            predictor = predictor.with_clinical(cohort.clinical.iloc[rows], cohort.outcome.take(rows), learned.held_out)
        return learned._replace(predictor=predictor)

    def aimed(self, learned: Learned, cohort: Cohort) -> Predictor:
        """The predictor, with cutoffs for the aims if there are any."""
        predictor, evidence = learned.predictor, learned.evidence
        if not self.aims.n_cutoffs:
            return predictor
        assert isinstance(predictor, ClassPredictor)
        assert evidence is not None
        of_panel, clinical = evidence.bands(self.aims, cohort.labels), predictor.clinical
        if clinical is None:
            return predictor.aimed(self.aims, of_panel)

        def combined(rows: np.ndarray, by_panel: np.ndarray) -> np.ndarray:
            return log_odds(clinical.probabilities(cohort.clinical.iloc[rows], probabilities_of(by_panel)))

        held_out, own = combined(evidence.held_out_rows, evidence.held_out), combined(evidence.own_rows, evidence.own)
        with_clinical = evidence._replace(held_out=held_out, own=own, printable=np.zeros(0))
        return predictor.aimed(self.aims, of_panel, with_clinical.bands(self.aims, cohort.labels))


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


def _evidence(learned: Learned, part: PreparedPart) -> Evidence:
    own = log_odds(learned.predictor.forecast(part.fold.train.values).predictions)
    held_out = _carried_over(learned.fold_scores, part, own) if learned.fold_scores else log_odds(learned.held_out)
    return Evidence(learned.held_out_rows, held_out, part.split.train, own, _printable(learned.predictor))


def _printable(predictor: Predictor) -> np.ndarray:
    """A stored fold has no model whose `as_printed` could round a cutoff, so it keeps where that would put one."""
    if not (isinstance(predictor, ClassPredictor) and isinstance(predictor.classifier, ScorecardClassifier)):
        return np.zeros(0)
    [(slope, intercept)], sign = predictor.classifier.curves, 1 if predictor.classifier.positive else -1
    step = slope * 10.0**-POINT_DECIMALS
    return np.array([sign * intercept + step / 2, step])


def _carried_over(by_fold: Sequence[FoldScores], part: PreparedPart, own: np.ndarray) -> np.ndarray:
    """The log odds that the final model would give to samples like the held-out ones. `own` are those it gave."""
    final = _Yardstick.of(own, part.fold.train.y)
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
    return final.centre + final.unit * (held_out + gain * fitted[labels])
