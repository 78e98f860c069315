"""The ridge logistic model with balanced class weights, as a procedure's learner."""

from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from arise_jax.classifiers.calibration import Sigmoid, calibrated
from arise_jax.classifiers.logistic import BalancedLogistic
from arise_jax.compute.plans import Plan
from arise_jax.data.cohort import Cohort
from arise_jax.data.outcomes.classes import Classes
from arise_jax.data.outcomes.scores import auc
from arise_jax.data.splits import PreparedPart
from arise_jax.ensemble.member import Candidate, Recipe, fit_member
from arise_jax.learners.base import FoldScores, Learned, Learner, at_youdens_threshold
from arise_jax.model.classes import Logistic
from arise_jax.selection.judges import LogisticJudge

# Where the smallest class is this share of the largest or more, the curves err alike, and normalising mends them.
_EVEN_SIZES = 2 / 3
_MATCHING_STEPS = 100
_VALUES_OF_C = 0.1, 1.0, 10.0


def _auc_if_known(truth: np.ndarray, scores: np.ndarray) -> float:
    """An inner fold that is a site may lack a class, and then favours no penalty."""
    return auc(truth, scores) if truth.any() and not truth.all() else 0.5


BY_AUC = Recipe(_auc_if_known, "rising_sigmoid")


class LogisticLearner(Learner):
    outcomes: ClassVar = Classes
    fitted: ClassVar = Logistic
    judge: ClassVar = LogisticJudge()
    is_linear: ClassVar = True

    def fit(self, cohort: Cohort, parts: Sequence[PreparedPart]) -> Plan[Learned]:
        yield from ()  # all its work is on the host
        [part], labels = parts, cohort.labels
        candidate = Candidate(BalancedLogistic(), [{"C": c} for c in _VALUES_OF_C], wants_raw_columns=False)
        member = fit_member(candidate, part, labels, BY_AUC)
        curves, sizes = member.curves, labels.sizes(part.split.train)
        if labels.n_classes > 2 and sizes.min() < _EVEN_SIZES * sizes.max():
            # The model will do better on new samples than the folds' models did, and worse than on its own.
            own_scores = member.estimator.decision_function(part.fold.train.values)
            frequencies = labels.take(np.append(part.inner_rows, part.split.train)).prior
            curves = matched_to_frequencies(curves, np.vstack([member.inner_scores, own_scores]), frequencies)
        classifier = Logistic(
            coefficients=member.estimator.coef_, intercepts=member.estimator.intercept_, curves=curves
        )
        return at_youdens_threshold(classifier, calibrated(curves, member.inner_scores), part.inner_rows, cohort, part)

    def fold_scores(self, part: PreparedPart) -> Plan[list[FoldScores]]:
        """The penalty mostly sets the scores' scale, which is taken out later, so the usual one serves."""
        yield from ()  # all its work is on the host
        by_fold = []
        for train, test in part.inner_sides:
            model = BalancedLogistic().fit(train.values, train.y)
            margins = [model.decision_function(side.values)[:, 0] for side in (train, test)]
            by_fold.append(FoldScores(*margins))
        return by_fold


def matched_to_frequencies(curves: list[Sigmoid], scores: np.ndarray, frequencies: np.ndarray) -> list[Sigmoid]:
    """Shift the classes' curves until the mean probabilities of those scores are the classes' frequencies.

    Beyond two classes each curve is fitted alone, with softened labels, and a rare class then gets too much.
    """
    for _ in range(_MATCHING_STEPS):
        excesses = np.log(calibrated(curves, scores).mean(axis=0) / frequencies)
        pairs = zip(curves, excesses, strict=True)
        curves = [Sigmoid(curve.slope, float(curve.intercept - excess)) for curve, excess in pairs]
    return curves
