"""Aiming a fitted model at a specificity.

The held-out scores come from the inner folds' models, which have other panels and fewer samples than the model that
gets the threshold. Their scores spread more widely and part the classes less well, so a threshold read straight from
them is too strict. They are first carried over to the scale of that model.
"""

from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np
from scipy.special import expit

from arise_jax.classifiers.linear import DiscriminantFit
from arise_jax.classifiers.logistic import BalancedLogistic
from arise_jax.compute.plans import Plan, side_by_side
from arise_jax.data.outcomes.classes import Classes
from arise_jax.data.parts import Fold, PreparedPart
from arise_jax.learners.base import Learned, Learner
from arise_jax.learners.discriminant import DiscriminantLearner
from arise_jax.learners.logistic import LogisticLearner
from arise_jax.model.classes import ClassPredictor, Logistic
from arise_jax.model.threshold import clear_of_ties, log_odds, threshold_for

# Where the scores seem to know nothing, the probabilities are all but equal, and still keep their order.
_LEAST_SLOPE = 0.01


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


def aimed(learned: Learned, specificity: float, learner: Learner, part: PreparedPart, labels: Classes) -> Plan[Learned]:
    """What the learner made of the part, with a threshold for that specificity. `labels` are the whole cohort's."""
    predictor, held_out, truth = learned.predictor, learned.held_out, labels.take(learned.held_out_rows)
    assert isinstance(predictor, ClassPredictor)
    values, y = part.fold.train.views.prepared, part.fold.train.y
    is_linear = isinstance(learner, DiscriminantLearner | LogisticLearner)
    predictor = _with_order(predictor) if is_linear else predictor
    own = predictor.forecast(values).predictions
    if is_linear:
        by_fold = yield from side_by_side([_refitted_scores(learner, fold) for fold in part.inner])
        held_out = _carried_over(by_fold, part, _Yardstick.of(log_odds(own[:, 1]), y))
    own_negatives = own[y != labels.positive, labels.positive]
    threshold = clear_of_ties(threshold_for(specificity, held_out, truth), specificity, own_negatives)
    predictor = replace(predictor, threshold=threshold, specificity=specificity)
    return learned._replace(predictor=predictor, held_out=held_out)


def _with_order(predictor: ClassPredictor) -> ClassPredictor:
    """A flat calibration gives all samples one probability, which no threshold could part."""
    classifier = predictor.classifier
    if not isinstance(classifier, Logistic):
        return predictor
    curves = [curve._replace(slope=max(curve.slope, _LEAST_SLOPE)) for curve in classifier.curves]
    return replace(predictor, classifier=classifier._replace(curves=curves))


def _refitted_scores(learner: Learner, fold: Fold) -> Plan[tuple[np.ndarray, np.ndarray]]:
    """The second class's scores on a fold's training side and on its held-out side, from a model of the former."""
    assert fold.test is not None
    train, test = fold.train.views.prepared, fold.test.views.prepared
    if isinstance(learner, DiscriminantLearner):
        model = yield DiscriminantFit(train, fold.train.y, learner.correlation_weight, learner.gets_views)
        return np.diff(model.linear_scores(train))[:, 0], np.diff(model.linear_scores(test))[:, 0]
    # The penalty mostly sets the scores' scale, which the yardstick takes out, so the usual one serves.
    logistic = BalancedLogistic().fit(train, fold.train.y)
    return logistic.decision_function(train)[:, 0], logistic.decision_function(test)[:, 0]


def _carried_over(by_fold: list[tuple[np.ndarray, np.ndarray]], part: PreparedPart, final: _Yardstick) -> np.ndarray:
    """The probabilities that the final model would give to samples like the held-out ones, fold after fold."""
    scores, fitted_means, y = [], [], []
    for (train, test), fold in zip(by_fold, part.inner, strict=True):
        assert fold.test is not None
        yardstick = _Yardstick.of(train, fold.train.y)
        scores.append((test - yardstick.centre) / yardstick.unit)
        fitted_means.append(yardstick.class_means)
        y.append(fold.test.y)
    held_out, labels, fitted = np.concatenate(scores), np.concatenate(y), np.mean(fitted_means, axis=0)

    # Held-out samples show only the real part of the fitted gap between the classes. The rest shrinks as 1/n.
    gap = held_out[labels == 1].mean() - held_out[labels == 0].mean()
    real = np.clip(gap / (fitted[1] - fitted[0]), 0, 1) if fitted[1] > fitted[0] else 0
    share = np.mean([len(fold.train.y) for fold in part.inner]) / len(part.fold.train.y)
    gain = real / (real + (1 - real) * share) - real
    second = final.centre + final.unit * (held_out + gain * fitted[labels])
    return np.column_stack([expit(-second), expit(second)])
