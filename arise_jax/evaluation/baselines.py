"""What a study compares a panel with: random panels, a lasso's, and an elastic net on all features.

The last two are least squares on each class's indicator, or on another outcome's target. scikit-learn solves that in
moments, where its logistic solvers take minutes on thousands of features.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from sklearn.linear_model import enet_path

from arise_jax.classifiers.calibration import calibrated, fit_calibration
from arise_jax.classifiers.plain import for_each_class
from arise_jax.compute.plans import Plan
from arise_jax.data.cohort import Cohort
from arise_jax.data.outcomes.base import Outcome
from arise_jax.data.outcomes.graded import Graded
from arise_jax.data.parts import Part, PreparedPart, inner_splits
from arise_jax.data.splits import Split
from arise_jax.data.values import Scaling
from arise_jax.ensemble.choice import youden_threshold
from arise_jax.kernels.ties import best_first, first_of_best
from arise_jax.learners.base import Learned, Learner
from arise_jax.model.classes import ClassPredictor, Logistic
from arise_jax.model.score import LinearScore, ScorePredictor
from arise_jax.selection.constraints import Constraints

# Penalties are shares of the least that keeps every feature out.
_LASSO_PENALTIES = np.geomspace(0.95, 0.1, 12)
_LASSO_CANDIDATES = 300
_SOLVER = {"tol": 1e-2, "max_iter": 100_000}


@dataclass(frozen=True)
class Baseline(ABC):
    """An order of the features, with the user's constraints."""

    constraints: Constraints

    def path(self, X: np.ndarray, outcome: Outcome, varying: np.ndarray, seed: int) -> np.ndarray:
        """X holds a training set without gaps, of which the columns `varying` are not constant."""
        allowed = np.setdiff1d(varying, self.constraints.excluded)
        return pd.unique(np.concatenate([self.constraints.included, self._order(X, outcome, allowed, seed)]))

    @abstractmethod
    def _order(self, X: np.ndarray, outcome: Outcome, allowed: np.ndarray, seed: int) -> np.ndarray: ...


class RandomPanels(Baseline):
    def _order(self, X: np.ndarray, outcome: Outcome, allowed: np.ndarray, seed: int) -> np.ndarray:
        """One order for all parts of a training set, so that its inner folds calibrate the panel that it ends with."""
        shuffled = np.random.default_rng(seed).permutation(X.shape[1])
        return shuffled[np.isin(shuffled, allowed)]


class AllFeatures(Baseline):
    def _order(self, X: np.ndarray, outcome: Outcome, allowed: np.ndarray, seed: int) -> np.ndarray:
        return allowed


class LassoOrder(Baseline):
    def _order(self, X: np.ndarray, outcome: Outcome, allowed: np.ndarray, seed: int) -> np.ndarray:
        """As they enter any class's lasso while the penalty falls; those that enter together, by their weight."""
        values = Scaling.of(X[:, allowed]).apply(X[:, allowed])
        strengths = np.abs(_centred_targets(outcome) @ values)
        # Only a feature that is among a class's strongest can enter this early.
        candidates = np.unique([best_first(row, _LASSO_CANDIDATES) for row in strengths])
        coefficients, _ = _net_path(values[:, candidates], outcome, 1.0, _LASSO_PENALTIES)
        weights = np.abs(coefficients).max(axis=1)
        entry = np.where(weights.any(axis=0), (weights > 0).argmax(axis=0), len(weights))
        weight_at_entry = weights[np.minimum(entry, len(weights) - 1), np.arange(len(candidates))]
        entered = candidates[np.lexsort([-strengths.max(axis=0)[candidates], -weight_at_entry, entry])]
        return allowed[pd.unique(np.concatenate([entered, np.argsort(-strengths.max(axis=0), kind="stable")]))]


@dataclass(frozen=True)
class ElasticNetLearner(Learner):
    l1_ratio: float = 0.5
    penalties: tuple[float, ...] = (0.6, 0.3, 0.15, 0.05)
    inner_folds: int = 3

    def parts(self, cohort: Cohort, train: np.ndarray, seed: int) -> list[Part]:
        """No selection precedes it, so its inner folds can share one preparation."""
        return [Part(Split.without_test(train), [], seed)]

    def fit(self, cohort: Cohort, parts: Sequence[PreparedPart]) -> Plan[Learned]:
        yield from ()  # all its work is on the host
        [part] = parts
        rows, X = part.split.train, part.fold.train.views.prepared
        splits = inner_splits(cohort, rows, self.inner_folds, np.random.default_rng(part.seed))
        by_fold = []
        for train, test in splits:
            weights, intercepts = self._path(X[np.searchsorted(rows, train)], cohort.outcome.take(train))
            by_fold.append(X[np.searchsorted(rows, test)] @ weights.swapaxes(1, 2) + intercepts[:, None])
        held_out_rows = np.concatenate([split.test for split in splits])
        truth, by_penalty = cohort.outcome.take(held_out_rows), np.concatenate(by_fold, axis=1)
        errors = ((by_penalty - truth.targets.T) ** 2).mean(axis=(1, 2))
        best = int(first_of_best(-errors))

        weights, intercepts = self._path(X, cohort.outcome.take(rows), best + 1)
        if isinstance(truth, Graded):
            scale = by_penalty[best].std() or 1
            held_out = by_penalty[best] / scale
            predictor = ScorePredictor.calibrated(LinearScore(weights[best, 0] / scale), held_out, truth)
            return Learned(predictor, held_out, held_out_rows)

        labels = cohort.labels.take(held_out_rows)
        scores = for_each_class(by_penalty[best])
        curves = fit_calibration(scores, labels.y, "rising_sigmoid")
        held_out, threshold = calibrated(curves, scores), None
        if labels.positive is not None:
            threshold = youden_threshold(held_out[:, labels.positive], labels.y == labels.positive)
        classifier = Logistic(weights[best], intercepts[best], curves)
        return Learned(ClassPredictor.of(classifier, cohort.labels.take(rows), threshold), held_out, held_out_rows)

    def _path(self, X: np.ndarray, outcome: Outcome, n_steps: int | None = None) -> tuple[np.ndarray, np.ndarray]:
        return _net_path(X, outcome, self.l1_ratio, np.array(self.penalties[:n_steps]))


def _centred_targets(outcome: Outcome) -> np.ndarray:
    return outcome.targets - outcome.targets.mean(axis=1, keepdims=True)


def _net_path(X: np.ndarray, outcome: Outcome, l1_ratio: float, penalties: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The weights as penalty × class × feature, and the intercepts as penalty × class."""
    means = X.mean(axis=0)
    centred, targets = np.asfortranarray(X - means), _centred_targets(outcome)
    largest = max(np.abs(targets @ centred).max(), np.finfo(float).eps) / (len(X) * l1_ratio)
    settings = {"l1_ratio": l1_ratio, "alphas": largest * penalties, "precompute": False, "check_input": False}
    by_class = [enet_path(centred, np.ascontiguousarray(target), **settings, **_SOLVER)[1] for target in targets]
    weights = np.transpose(by_class, (2, 0, 1))
    return weights, outcome.targets.mean(axis=1) - weights @ means
