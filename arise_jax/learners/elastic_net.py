"""The elastic net on all features, with which a study compares its panel.

It is least squares on each class's indicator, or on another outcome's target. scikit-learn solves that in moments,
where its logistic solvers take minutes on thousands of features.
"""

from collections.abc import Sequence
from typing import ClassVar, NamedTuple

import numpy as np
from sklearn.linear_model import enet_path

from arise_jax.classifiers.calibration import calibrated, fit_calibration
from arise_jax.classifiers.plain import for_each_class
from arise_jax.compute.plans import Plan
from arise_jax.data.cohort import Cohort
from arise_jax.data.outcomes.base import Outcome
from arise_jax.data.outcomes.classes import Classes
from arise_jax.data.outcomes.graded import Graded
from arise_jax.data.splits import Part, PreparedPart, Split
from arise_jax.kernels.ties import first_of_best
from arise_jax.learners.base import Learned, Learner, at_youdens_threshold, whole_part
from arise_jax.model.classes import Logistic
from arise_jax.model.predictor import LinearScore, ScorePredictor

_L1_RATIO = 0.5
# Penalties are shares of the least that keeps every feature out.
_PENALTIES = np.array([0.6, 0.3, 0.15, 0.05])
_SOLVER = {"tol": 1e-2, "max_iter": 100_000}


class _Net(NamedTuple):
    """The model with the best penalty, and that penalty's held-out scores. Weights have a row for each target."""

    weights: np.ndarray
    intercepts: np.ndarray
    held_out: np.ndarray
    held_out_rows: np.ndarray


class _ElasticNet(Learner):
    is_linear: ClassVar = True

    def parts(self, cohort: Cohort, train: np.ndarray, seed: int) -> list[Part]:
        """No selection precedes it, so its inner folds can share one preparation."""
        return [whole_part(cohort, train, None, seed)]

    def _tuned(self, cohort: Cohort, part: PreparedPart) -> _Net:
        folds, by_fold = self._inner_folds(cohort, part), []
        for split, train, test in folds:
            weights, intercepts = net_path(train, cohort.outcome.take(split.train), _L1_RATIO, _PENALTIES)
            by_fold.append(test @ weights.swapaxes(1, 2) + intercepts[:, None])
        held_out_rows = np.concatenate([split.test for split, _, _ in folds])
        by_penalty = np.concatenate(by_fold, axis=1)
        errors = ((by_penalty - cohort.outcome.take(held_out_rows).targets.T) ** 2).mean(axis=(1, 2))
        best = int(first_of_best(-errors))

        outcome = cohort.outcome.take(part.split.train)
        weights, intercepts = net_path(part.fold.train.values, outcome, _L1_RATIO, _PENALTIES[: best + 1])
        return _Net(weights[best], intercepts[best], by_penalty[best], held_out_rows)

    def _inner_folds(self, cohort: Cohort, part: PreparedPart) -> list[tuple[Split, np.ndarray, np.ndarray]]:
        """Each split with the values of its two sides. The part brings inner folds only where they are sites."""
        if part.inner:
            sides = zip(part.inner_splits, part.inner_sides, strict=True)
            return [(split, train.values, test.values) for split, (train, test) in sides]
        rows, X = part.split.train, part.fold.train.values
        splits = whole_part(cohort, rows, self.inner_folds, part.seed).inner
        return [(one, X[np.searchsorted(rows, one.train)], X[np.searchsorted(rows, one.test)]) for one in splits]


class _NetOfClasses(_ElasticNet):
    outcomes: ClassVar = Classes

    def fit(self, cohort: Cohort, parts: Sequence[PreparedPart]) -> Plan[Learned]:
        yield from ()  # all its work is on the host
        [part] = parts
        net = self._tuned(cohort, part)
        scores = for_each_class(net.held_out)
        curves = fit_calibration(scores, cohort.labels.y[net.held_out_rows], "rising_sigmoid")
        classifier = Logistic(coefficients=net.weights, intercepts=net.intercepts, curves=curves)
        return at_youdens_threshold(classifier, calibrated(curves, scores), net.held_out_rows, cohort, part)


class _NetOfScores(_ElasticNet):
    outcomes: ClassVar = Graded

    def fit(self, cohort: Cohort, parts: Sequence[PreparedPart]) -> Plan[Learned]:
        yield from ()  # all its work is on the host
        [part] = parts
        net = self._tuned(cohort, part)
        scale = net.held_out.std() or 1
        held_out, truth = net.held_out / scale, cohort.graded.take(net.held_out_rows)
        predictor = ScorePredictor.calibrated(LinearScore(weights=net.weights[0] / scale), held_out, truth)
        return Learned(predictor, held_out, net.held_out_rows)


ELASTIC_NETS = (_NetOfClasses(), _NetOfScores())


def centred_targets(outcome: Outcome) -> np.ndarray:
    return outcome.targets - outcome.targets.mean(axis=1, keepdims=True)


def net_path(X: np.ndarray, outcome: Outcome, l1_ratio: float, penalties: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The weights as penalty × class × feature, and the intercepts as penalty × class."""
    means = X.mean(axis=0)
    centred, targets = np.asfortranarray(X - means), centred_targets(outcome)
    largest = max(np.abs(targets @ centred).max(), np.finfo(float).eps) / (len(X) * l1_ratio)
    settings = {"l1_ratio": l1_ratio, "alphas": largest * penalties, "precompute": False, "check_input": False}
    by_class = [enet_path(centred, np.ascontiguousarray(target), **settings, **_SOLVER)[1] for target in targets]
    weights = np.transpose(by_class, (2, 0, 1))
    return weights, outcome.targets.mean(axis=1) - weights @ means
