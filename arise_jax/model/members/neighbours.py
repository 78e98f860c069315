"""Nearest neighbours, whose whole model is the training set."""

from typing import Literal

import numpy as np
from pydantic import PositiveInt
from sklearn.neighbors import KNeighborsClassifier

from arise_jax.classifiers.knn import KNNClassifier
from arise_jax.classifiers.plain import Plain
from arise_jax.support.schema import Matrix, Positions, Positive


class _TrainingSet(Plain):
    samples: Matrix
    labels: Positions
    n_neighbors: PositiveInt

    def check(self, n_features: int, n_classes: int) -> None:
        self.require_shapes({"samples": (len(self.labels), n_features)})
        if set(self.labels.tolist()) != set(range(n_classes)):
            raise ValueError("labels must hold each class's position, and no other")


class Neighbours(_TrainingSet):
    """As scikit-learn's."""

    kind: Literal["neighbours"] = "neighbours"
    weights: Literal["uniform", "distance"]
    p: Positive
    # These two decide only which of several equally distant samples is taken.
    algorithm: Literal["auto", "ball_tree", "kd_tree", "brute"]
    leaf_size: PositiveInt

    def scores(self, X: np.ndarray) -> np.ndarray:
        settings = self.model_dump(include={"n_neighbors", "weights", "p", "algorithm", "leaf_size"})
        return KNeighborsClassifier(**settings).fit(self.samples, self.labels).predict_proba(X)

    def check(self, n_features: int, n_classes: int) -> None:
        super().check(n_features, n_classes)
        if self.n_neighbors > len(self.samples):
            raise ValueError("n_neighbors exceeds the number of samples")


class BalancedNeighbours(_TrainingSet):
    """As our `KNNClassifier`."""

    kind: Literal["balanced_neighbours"] = "balanced_neighbours"

    def scores(self, X: np.ndarray) -> np.ndarray:
        return KNNClassifier(self.n_neighbors, device="cpu").fit(self.samples, self.labels).predict_proba(X)
