"""The support vector classifier, on scikit-learn's libsvm."""

from collections.abc import Iterator, Sequence
from itertools import chain, groupby
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import expit
from sklearn import config_context
from sklearn.svm import SVC

from arise_jax.classifiers.base import PanelClassifier, Trial
from arise_jax.compute.parameters import check_number
from arise_jax.compute.runtime import Runtime
from arise_jax.data.values import class_weights, standardise

# Only Platt scaling, which is off, needs random numbers. Making a generator takes longer than a small fit.
_UNUSED = np.random.RandomState(0)
# A kernel value at which the solver is done with a pair of unrelated classes after one step.
_FAR_APART = -1e9
# Those pairs, and the joint kernel, grow with the square of these.
_JOINT_CLASSES, _JOINT_SAMPLES = 32, 512
_THREADED_SAMPLES = 128


class _Margins(NamedTuple):
    """Each pair's scaled margin is kernel @ coefficients + intercepts, and is positive for its first class."""

    coefficients: np.ndarray
    intercepts: np.ndarray
    firsts: np.ndarray
    seconds: np.ndarray

    def scores(self, kernel: np.ndarray) -> np.ndarray:
        for_first = expit(kernel @ self.coefficients + self.intercepts)
        return (for_first @ self.firsts + (1 - for_first) @ self.seconds) / len(self.firsts)


class SVMClassifier(PanelClassifier):
    """One RBF support vector machine for each pair of classes, on standardised features.

    A pair's margin is divided by its standard deviation in training. Its logistic goes to one class's score, and the
    remainder to the other's.

    Parameters
    ----------
    C : float, default 1.0
        The cost of a violated margin, before it is multiplied by the class weight.
    gamma : float, optional
        The kernel's coefficient; by default 1 over the number of features.
    tol : float, default 1e-3
        The solver's tolerance.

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
        # Small problems spend their time in the interpreter, where threads only wait for each other.
        run = runtime.map_on_host if len(trials[0].y) >= _THREADED_SAMPLES else map
        return chain.from_iterable(run(self._joint_scores, _joint_trials(trials)))

    def _joint_scores(self, trials: Sequence[Trial]) -> np.ndarray:
        trains, tests = zip(*(trial.standardised for trial in trials), strict=True)
        return self._solve(trains, trials[0].y).scores(np.stack(list(map(self._kernel, tests, trains))))

    def _check_parameters(self) -> None:
        check_number("C", self.C)
        check_number("tol", self.tol)
        if self.gamma is not None:
            check_number("gamma", self.gamma)

    def _fit(self, X: np.ndarray, y: np.ndarray) -> None:
        self._train = X
        self._margins = self._solve([standardise(X, X)[0]], y)

    def _scores(self, X: np.ndarray) -> np.ndarray:
        train, test = standardise(self._train, X)
        return self._margins.scores(self._kernel(test, train))[0]

    def _kernel(self, rows: np.ndarray, train: np.ndarray) -> np.ndarray:
        return np.exp(-(self.gamma or 1 / train.shape[1]) * cdist(rows, train, "sqeuclidean"))

    def _solve(self, trains: Sequence[np.ndarray], y: np.ndarray) -> _Margins:
        """The machines of several panels of the same samples, with the panels on the first axis."""
        kernels, weights = np.stack([self._kernel(train, train) for train in trains]), class_weights(y)
        a, b = np.triu_indices(len(weights), 1)
        in_first, in_second = y[:, None] == a, y[:, None] == b
        svc = SVC(kernel="precomputed", C=self.C, tol=self.tol, random_state=_UNUSED)
        dual, intercepts = _fit_together(svc, kernels, y, weights)
        coefficients = in_first * dual[..., b - 1] + in_second * dual[..., a]

        margins = kernels @ coefficients + intercepts
        spread = margins.std(axis=1, ddof=1, where=in_first | in_second, keepdims=True)
        first, second = (margins.mean(axis=1, where=side, keepdims=True) for side in (in_first, in_second))
        scale = np.where(first < second, -1, 1) / np.where(spread < 1e-8, 1, spread)
        identity = np.eye(len(weights))
        return _Margins(coefficients * scale, intercepts * scale, identity[a], identity[b])


def _joint_trials(trials: Sequence[Trial]) -> Iterator[list[Trial]]:
    for _, same_samples in groupby(trials, lambda trial: (trial.y.tobytes(), len(trial.test))):
        panels = list(same_samples)
        size = max(1, min(_JOINT_CLASSES // (panels[0].y.max() + 1), _JOINT_SAMPLES // len(panels[0].y)))
        yield from (panels[start : start + size] for start in range(0, len(panels), size))


def _fit_together(svc: SVC, kernels: np.ndarray, y: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each kernel's dual coefficients, sample × other class, and its intercepts, 1 × pair.

    On tiny data scikit-learn's checks take ten times as long as the solver. So each kernel gets classes of its own in
    one joint problem. libsvm solves every pair of classes by itself, so the results are those of separate fits.
    """
    (count, n, _), n_classes, each = kernels.shape, len(weights), np.arange(len(kernels))
    joint = np.full((count, n, count, n), _FAR_APART)
    joint[each, :, each] = kernels
    with config_context(assume_finite=True, skip_parameter_validation=True):
        svc.fit(joint.reshape(count * n, -1), (y + n_classes * each[:, None]).ravel(), np.tile(weights[y], count))

    # dual_coef_ has a row for each class but the vector's own. With two classes in all, its signs are reversed.
    sign = -1 if len(svc.classes_) == 2 else 1
    dual = np.zeros((count * n, count * n_classes))
    dual[svc.support_, :-1] = sign * svc.dual_coef_.T
    a, b = np.triu_indices(count * n_classes, 1)
    intercepts = sign * svc.intercept_[a // n_classes == b // n_classes]
    return dual.reshape(count, n, count, n_classes)[each, :, each, :-1], intercepts.reshape(count, 1, -1)
