"""The ridge logistic model with balanced class weights: tuned as a learner, and untuned as a judge of sizes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from arise_jax.classifiers.calibration import Sigmoid, calibrated
from arise_jax.classifiers.logistic import BalancedLogistic
from arise_jax.compute.plans import Plan
from arise_jax.data.cohort import Cohort
from arise_jax.data.outcomes.metrics import auc
from arise_jax.data.parts import Part, PreparedPart, inner_splits
from arise_jax.data.splits import Split
from arise_jax.ensemble.choice import youden_threshold
from arise_jax.ensemble.member import Recipe, fit_member
from arise_jax.ensemble.pool import Candidate
from arise_jax.learners.base import Learned, Learner, inner_rows
from arise_jax.model.classes import ClassPredictor, Logistic

# Where the smallest class is this share of the largest or more, the curves err alike, and normalising mends them.
_EVEN_SIZES = 2 / 3
_MATCHING_STEPS = 100


@dataclass(frozen=True)
class LogisticLearner(Learner):
    inner_folds: int = 3
    values_of_c: tuple[float, ...] = (0.1, 1.0, 10.0)

    def parts(self, cohort: Cohort, train: np.ndarray, seed: int) -> list[Part]:
        inner = inner_splits(cohort, train, self.inner_folds, np.random.default_rng(seed))
        return [Part(Split.without_test(train), inner, seed)]

    def fit(self, cohort: Cohort, parts: Sequence[PreparedPart]) -> Plan[Learned]:
        yield from ()  # all its work is on the host
        [part], labels = parts, cohort.labels
        candidate = Candidate(BalancedLogistic(), [{"C": c} for c in self.values_of_c], wants_raw_columns=False)
        member = fit_member(candidate, part, labels, Recipe(auc, "rising_sigmoid"))
        rows = inner_rows(part)
        curves, sizes = member.curves, labels.sizes(part.split.train)
        if labels.n_classes > 2 and sizes.min() < _EVEN_SIZES * sizes.max():
            # The model will do better on new samples than the folds' models did, and worse than on its own.
            own_scores = member.estimator.decision_function(part.fold.train.views.prepared)
            both = np.vstack([member.inner_scores, own_scores])
            curves = matched_to_frequencies(curves, both, labels.take(np.append(rows, part.split.train)).prior)
        classifier = Logistic(member.estimator.coef_, member.estimator.intercept_, curves)
        held_out, threshold = calibrated(curves, member.inner_scores), None
        if labels.positive is not None:
            threshold = youden_threshold(held_out[:, labels.positive], labels.y[rows] == labels.positive)
        return Learned(ClassPredictor.of(classifier, labels.take(part.split.train), threshold), held_out, rows)


def matched_to_frequencies(curves: list[Sigmoid], scores: np.ndarray, frequencies: np.ndarray) -> list[Sigmoid]:
    """Shift the classes' curves until the mean probabilities of those scores are the classes' frequencies.

    Beyond two classes each curve is fitted alone, with softened labels, and a rare class then gets too much.
    """
    for _ in range(_MATCHING_STEPS):
        excesses = np.log(calibrated(curves, scores).mean(axis=0) / frequencies)
        pairs = zip(curves, excesses, strict=True)
        curves = [Sigmoid(curve.slope, float(curve.intercept - excess)) for curve, excess in pairs]
    return curves
