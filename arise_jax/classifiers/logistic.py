"""The ridge logistic regression of a study, which fits thousands of them."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.optimize import minimize
from sklearn.base import BaseEstimator, ClassifierMixin

from arise_jax.classifiers.plain import for_each_class
from arise_jax.data.values import class_weights
from arise_jax.support.cautions import caution

# scikit-learn's, so that the solver stops at the same point.
_SOLVER_OPTIONS = {"maxiter": 1000, "maxls": 50, "gtol": 1e-4, "ftol": 64 * np.finfo(float).eps}


@dataclass(repr=False, eq=False)
class BalancedLogistic(ClassifierMixin, BaseEstimator):
    """scikit-learn's `LogisticRegression(class_weight="balanced")`, for finite arrays that need no checking.

    It takes the same solver through the same steps. On a panel, scikit-learn's layers of checks take four times as
    long as that does.
    """

    C: float = 1.0

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        self.classes_, codes = np.unique(y, return_inverse=True)
        n_classes = len(self.classes_)
        design = np.column_stack([X, np.ones(len(X))])
        shares = class_weights(codes)[codes] / len(X)
        targets = np.eye(n_classes)[:, codes]
        penalties = np.append(np.full(X.shape[1], 1 / (self.C * len(X))), 0)
        # With two classes, the first keeps a score of 0.
        free = slice(1 if n_classes == 2 else 0, None)
        scores = np.zeros(targets.shape)

        def loss_and_gradient(flat: np.ndarray) -> tuple[float, np.ndarray]:
            weights = flat.reshape(-1, design.shape[1])
            scores[free] = weights @ design.T
            shifted = scores - scores.max(axis=0)
            odds = np.exp(shifted)
            total = odds.sum(axis=0)
            shrinking = penalties * weights
            loss = shares @ (np.log(total) - (targets * shifted).sum(axis=0)) + np.vdot(shrinking, weights) / 2
            gradient = ((odds / total - targets) * shares)[free] @ design + shrinking
            return loss, gradient.ravel()

        start = np.zeros(len(scores[free]) * design.shape[1])
        solution = minimize(loss_and_gradient, start, jac=True, method="L-BFGS-B", options=_SOLVER_OPTIONS)
        if not solution.success:
            caution("A logistic model did not converge, so its probabilities may be off.")
        weights = solution.x.reshape(-1, design.shape[1])
        self.coef_, self.intercept_ = weights[:, :-1], weights[:, -1]
        return self

    def decision_function(self, X: np.ndarray) -> np.ndarray:
        """With two classes, one column for the second."""
        return X @ self.coef_.T + self.intercept_

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.classes_[for_each_class(self.decision_function(X)).argmax(axis=1)]
