"""The random forest classifier."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from jaxtyping import Array

from arise_jax.classifiers.base import PanelClassifier, Trial, TrialShape
from arise_jax.core.dataset import class_weights
from arise_jax.core.padding import pad
from arise_jax.core.parameters import RandomState, check_count, random_generator
from arise_jax.core.runtime import Runtime
from arise_jax.kernels.forest import Forest, forest_votes, grow_forest


class ForestClassifier(PanelClassifier):
    """Gini trees grown to purity, with class weights in the Gini index and in the leaves. Each tree casts one vote.

    Parameters
    ----------
    n_estimators : the number of trees.
    max_features : the features tried at a node, among those that vary in it: a number, "sqrt", or None for all.
    bootstrap : whether each tree gets n samples drawn with replacement, rather than all samples.
    random_state : the seed of the bootstraps and of the features tried.
    device : where the kernels run, as for `ARISESelector`.

    Examples
    --------
    >>> ForestClassifier().fit([[0], [1], [8], [9]], ["low", "low", "high", "high"]).predict([[2], [7]]).tolist()
    ['low', 'high']
    """

    def __init__(
        self,
        n_estimators: int = 120,
        *,
        max_features: int | str | None = "sqrt",
        bootstrap: bool = True,
        random_state: RandomState = 0,
        device: str | None = None,
    ) -> None:
        self.n_estimators = n_estimators
        self.max_features = max_features
        self.bootstrap = bootstrap
        self.random_state = random_state
        self.device = device

    def score_trials(self, trials: Sequence[Trial], runtime: Runtime) -> Iterator[np.ndarray]:
        self._check_parameters()
        shape = TrialShape.of(trials)

        def arguments(trial: Trial) -> tuple[Any, ...]:
            growing = self._growing_arguments(trial, shape, np.random.default_rng(trial.seed), runtime)
            return pad(trial.test, (shape.test, shape.features)), *growing

        footprint = shape.train * self.n_estimators * shape.features
        n_classes = int(trials[0].y.max()) + 1
        votes = runtime.map_brief(_grow_and_vote, arguments, trials, footprint=footprint, n_classes=n_classes)
        return (shares[: len(trial.test)] for shares, trial in zip(votes, trials, strict=True))

    def _check_parameters(self) -> None:
        check_count("n_estimators", self.n_estimators)
        if self.max_features not in ("sqrt", None):
            check_count("max_features, unless it is 'sqrt' or None,", self.max_features)

    def _fit(self, X: np.ndarray, y: np.ndarray) -> None:
        trial = Trial(X, y, X)
        with Runtime(self.device) as runtime:
            growing = self._growing_arguments(
                trial, TrialShape.of([trial]), random_generator(self.random_state), runtime
            )
            self._forest = runtime.run(_grow, *growing, n_classes=len(self.classes_))

    def _scores(self, X: np.ndarray) -> np.ndarray:
        shape = TrialShape.of([Trial(X, X, X)])
        with Runtime(self.device) as runtime:
            queries = pad(X, (shape.test, shape.features))
            return runtime.run(forest_votes, self._forest, queries, n_classes=len(self.classes_))[: len(X)].copy()

    def _n_tried(self, n_features: int) -> int:
        return (
            math.isqrt(n_features)
            if self.max_features == "sqrt"
            else min(int(self.max_features or n_features), n_features)
        )

    def _growing_arguments(
        self, trial: Trial, shape: TrialShape, rng: np.random.Generator, runtime: Runtime
    ) -> tuple[Any, ...]:
        """All randomness is drawn here, before padding, so that a forest does not depend on its batch."""
        n_samples, n_features = trial.train.shape
        n_trees, n_tried = self.n_estimators, self._n_tried(n_features)
        counts: np.ndarray = np.ones((n_samples, n_trees))
        if self.bootstrap:
            cells = rng.integers(n_samples, size=counts.shape) * n_trees + np.arange(n_trees)
            counts = np.bincount(cells.ravel(), minlength=counts.size).reshape(counts.shape)
        choices = rng.random((n_samples, n_tried, n_trees), dtype=np.float32)
        X = pad(trial.train, (shape.train, shape.features))
        return (
            X,
            pad(trial.y, (shape.train,)),
            pad(counts * class_weights(trial.y)[trial.y, None], (shape.train, n_trees)),
            pad(choices, (shape.train, self._n_tried(shape.features), n_trees)),
            np.int32(n_tried),
            runtime.sorting_order(X),
        )


def _grow(
    X: Array, y: Array, weights: Array, choices: Array, n_tried: Array, order: Array, *, n_classes: int
) -> Forest:
    return grow_forest(X, y, weights, choices, n_tried, n_classes=n_classes, order=order)


def _grow_and_vote(queries: Array, *growing: Array, n_classes: int) -> Array:
    return forest_votes(_grow(*growing, n_classes=n_classes), queries, n_classes=n_classes)
