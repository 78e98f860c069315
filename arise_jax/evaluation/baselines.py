"""The orders of features with which a study compares a selector: at random, by a lasso, and all of them."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
import pandas as pd

from arise_jax.data.outcomes.base import Outcome
from arise_jax.data.values import Scaling
from arise_jax.kernels.ties import best_first
from arise_jax.learners.elastic_net import centred_targets, net_path
from arise_jax.selection.constraints import Constraints

RANDOM_PANELS, LASSO, ELASTIC_NET = "Random panels", "Lasso", "Elastic net, all features"
"""The baselines' names in the tables."""

# Penalties are shares of the least that keeps every feature out.
_LASSO_PENALTIES = np.geomspace(0.95, 0.1, 12)
_LASSO_CANDIDATES = 300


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
        strengths = np.abs(centred_targets(outcome) @ values)
        # Only a feature that is among a class's strongest can enter this early.
        candidates = np.unique([best_first(row, _LASSO_CANDIDATES) for row in strengths])
        coefficients, _ = net_path(values[:, candidates], outcome, 1.0, _LASSO_PENALTIES)
        weights = np.abs(coefficients).max(axis=1)
        entry = np.where(weights.any(axis=0), (weights > 0).argmax(axis=0), len(weights))
        weight_at_entry = weights[np.minimum(entry, len(weights) - 1), np.arange(len(candidates))]
        entered = candidates[np.lexsort([-strengths.max(axis=0)[candidates], -weight_at_entry, entry])]
        return allowed[pd.unique(np.concatenate([entered, np.argsort(-strengths.max(axis=0), kind="stable")]))]
