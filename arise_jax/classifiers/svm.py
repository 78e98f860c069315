"""The support vector classifier."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.svm import SVC

from arise_jax.classifiers.base import PanelClassifier
from arise_jax.classifiers.trials import Trial, TrialShape, map_panels
from arise_jax.compute.arrays import padded_size
from arise_jax.compute.runtime import Runtime
from arise_jax.data.values import class_weights, standardise
from arise_jax.kernels.neighbours import Panels
from arise_jax.kernels.portable import portable
from arise_jax.kernels.svm import Machines, SVMSettings, panel_svm_scores, pooled_votes, scaled_machines
from arise_jax.support.parameters import check_number

_MEMBER_UNIT = 8
_CELLS_WORTH_COMPILING = 2**24


@portable
def _uncompiled_scores(panels: Panels, settings: SVMSettings, *, n_members: int) -> tuple[Any, Any]:
    """Compiled, the solver takes half the time. But a short job would spend longer compiling than it saves."""
    return panel_svm_scores(panels, settings, n_members=n_members)


class _Margins(NamedTuple):
    """The scaled machines of one panel, and each pair's two classes as rows of the identity. Stored models hold it."""

    coefficients: Any
    intercepts: Any
    firsts: np.ndarray
    seconds: np.ndarray

    def scores(self, kernel: Any) -> np.ndarray:
        return np.asarray(pooled_votes(Machines(self.coefficients, self.intercepts), kernel, self.firsts.shape[1]))[0]


class SVMClassifier(PanelClassifier):
    """One RBF support vector machine for each pair of classes, on standardised features.

    A pair's margin is divided by its standard deviation in training. Its logistic goes to one class's score, and the
    remainder to the other's. `fit` uses libsvm. The many small machines of a race or a benchmark are solved together on
    the device, by the same steps.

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
        gamma = None if self.gamma is None else np.float64(self.gamma)
        settings = SVMSettings._make([np.float64(self.C), np.float64(self.tol), gamma])
        n_members = max(trial.fold.largest_pair for trial in trials)
        is_short = len(trials) * TrialShape.of(trials).train ** 2 < _CELLS_WORTH_COMPILING
        if is_short and runtime.uses_numpy:
            batches = map_panels(_uncompiled_scores, trials, runtime, settings, n_members=n_members)
        else:
            padded = padded_size(n_members, _MEMBER_UNIT)
            batches = map_panels(panel_svm_scores, trials, runtime, settings, n_members=padded)
        # A large C can take very many steps, which libsvm makes faster for one machine than a batch would.
        return (
            scores[number, : len(trial.fold.test)] if settled[number] else self._scores_by_libsvm(trial)
            for batch, (scores, settled) in batches
            for number, trial in enumerate(batch)
        )

    def _scores_by_libsvm(self, trial: Trial) -> np.ndarray:
        train, test = standardise(trial.train, trial.test)
        return self._solve(train, trial.y).scores(self._kernel(test, train))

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

    def _solve(self, train: np.ndarray, y: Any) -> _Margins:
        kernel: Any = self._kernel(train, train)
        weights = class_weights(y)
        n_classes = len(weights)
        svc = SVC(kernel="precomputed", C=self.C, tol=self.tol, random_state=0).fit(kernel, y, weights[y])

        # dual_coef_ has a row for each class but the vector's own. With two classes, its signs are reversed.
        sign = -1 if n_classes == 2 else 1
        dual = np.zeros((len(y), n_classes - 1))
        dual[svc.support_] = sign * svc.dual_coef_.T
        first, second = np.triu_indices(n_classes, 1)
        coefficients = (y[:, None] == first) * dual[:, second - 1] + (y[:, None] == second) * dual[:, first]
        machines = Machines(coefficients[None], sign * svc.intercept_[None, None])

        identity = np.eye(n_classes)
        return _Margins(*scaled_machines(machines, kernel[None], y[None], n_classes), identity[first], identity[second])
