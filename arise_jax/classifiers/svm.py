"""The support vector classifier, on scikit-learn's libsvm."""

from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import expit
from sklearn import config_context
from sklearn.svm import SVC

from arise_jax.classifiers.base import PanelClassifier, Trial
from arise_jax.core.dataset import class_weights, standardise
from arise_jax.core.parameters import check_number
from arise_jax.core.runtime import Runtime

# Only Platt scaling, which is off, needs random numbers. Making a generator takes longer than a small fit.
_UNUSED = np.random.RandomState(0)


class _Margins(NamedTuple):
    """Each pair's scaled margin is kernel @ coefficients + intercepts, and is positive for its first class."""

    coefficients: np.ndarray
    intercepts: np.ndarray
    firsts: np.ndarray
    seconds: np.ndarray

    def scores(self, kernel: np.ndarray) -> np.ndarray:
        for_first = expit(kernel @ self.coefficients + self.intercepts)
        return (for_first @ self.firsts + (1 - for_first) @ self.seconds) / len(self.intercepts)


class SVMClassifier(PanelClassifier):
    """One RBF support vector machine for each pair of classes, on standardised features.

    A pair's margin is divided by its standard deviation in training. Its logistic goes to one class's score, and the
    remainder to the other's.

    Parameters
    ----------
    C : the cost of a violated margin, before it is multiplied by the class weight.
    gamma : the kernel's coefficient; by default 1 over the number of features.
    tol : the solver's tolerance.

    Examples
    --------
    >>> SVMClassifier().fit([[0], [1], [8], [9]], ["low", "low", "high", "high"]).predict([[2], [7]]).tolist()
    ['low', 'high']
    """

    def __init__(self, C: float = 1.0, *, gamma: float | None = None, tol: float = 1e-3) -> None:
        self.C = C
        self.gamma = gamma
        self.tol = tol

    def score_trials(self, trials: Sequence[Trial], runtime: Runtime) -> Iterator[np.ndarray]:
        self._check_parameters()
        for trial in trials:
            train, test = standardise(trial.train, trial.test)
            yield self._solve(train, trial.y).scores(self._kernel(test, train))

    def _check_parameters(self) -> None:
        check_number("C", self.C)
        check_number("tol", self.tol)
        if self.gamma is not None:
            check_number("gamma", self.gamma)

    def _fit(self, X: np.ndarray, y: np.ndarray) -> None:
        self._train = X
        self._margins = self._solve(standardise(X, X)[0], y)

    def _scores(self, X: np.ndarray) -> np.ndarray:
        train, test = standardise(self._train, X)
        return self._margins.scores(self._kernel(test, train))

    def _kernel(self, rows: np.ndarray, train: np.ndarray) -> np.ndarray:
        return np.exp(-(self.gamma or 1 / train.shape[1]) * cdist(rows, train, "sqeuclidean"))

    def _solve(self, train: np.ndarray, y: np.ndarray) -> _Margins:
        kernel, weights = self._kernel(train, train), class_weights(y)
        # On tiny data scikit-learn's checks take longer than the solver, and ours have been made.
        with config_context(assume_finite=True, skip_parameter_validation=True):
            svc = SVC(kernel="precomputed", C=self.C, tol=self.tol, random_state=_UNUSED).fit(kernel, y, weights[y])
        a, b = np.array(list(combinations(range(len(weights)), 2))).T
        in_first, in_second = y[:, None] == a, y[:, None] == b

        # dual_coef_ has a row for each class but the vector's own. With two classes its signs are reversed.
        sign = -1 if len(weights) == 2 else 1
        dual = np.zeros((len(y), len(weights) - 1))
        dual[svc.support_] = sign * svc.dual_coef_.T
        coefficients, intercepts = in_first * dual[:, b - 1] + in_second * dual[:, a], sign * svc.intercept_

        margins, in_pair = kernel @ coefficients + intercepts, in_first | in_second
        spread = margins.std(axis=0, ddof=1, where=in_pair)
        reversed_ = margins.mean(axis=0, where=in_first) < margins.mean(axis=0, where=in_second)
        scale = np.where(reversed_, -1, 1) / np.where(spread < 1e-8, 1, spread)
        identity = np.eye(len(weights))
        return _Margins(coefficients * scale, intercepts * scale, identity[a], identity[b])
