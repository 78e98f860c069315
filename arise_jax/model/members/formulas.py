"""Classifiers that are one formula of a few arrays."""

from typing import Literal

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import expit, softmax

from arise_jax.classifiers.plain import Plain, Standardising, for_each_class, n_margins
from arise_jax.support.schema import Matrix, Positive, PositiveMatrix, PositiveVector, Vector


class Linear(Plain):
    kind: Literal["linear"] = "linear"
    coefficients: Matrix
    intercepts: Vector

    def scores(self, X: np.ndarray) -> np.ndarray:
        return for_each_class(X @ self.coefficients.T + self.intercepts)

    def check(self, n_features: int, n_classes: int) -> None:
        rows = n_margins(n_classes)
        self.require_shapes({"coefficients": (rows, n_features), "intercepts": (rows,)})


class NaiveBayes(Plain):
    kind: Literal["naive_bayes"] = "naive_bayes"
    prior: PositiveVector
    means: Matrix
    variances: PositiveMatrix

    def scores(self, X: np.ndarray) -> np.ndarray:
        deviance = (X[:, None] - self.means) ** 2 / self.variances + np.log(self.variances)
        return softmax(np.log(self.prior) - deviance.sum(axis=2) / 2, axis=1)

    def check(self, n_features: int, n_classes: int) -> None:
        table = n_classes, n_features
        self.require_shapes({"prior": (n_classes,), "means": table, "variances": table})


class Network(Standardising):
    kind: Literal["network"] = "network"
    first: Matrix
    first_bias: Vector
    second: Matrix
    second_bias: Vector

    def scores(self, X: np.ndarray) -> np.ndarray:
        hidden = np.maximum(0, self.standardised(X) @ self.first + self.first_bias)
        return softmax(hidden @ self.second + self.second_bias, axis=1)

    def check(self, n_features: int, n_classes: int) -> None:
        super().check(n_features, n_classes)
        width = len(self.first_bias)
        self.require_shapes({"first": (n_features, width), "second": (width, n_classes), "second_bias": (n_classes,)})


class SupportVectors(Standardising):
    """A machine for each pair of classes, whose margin is positive for the pair's first class."""

    kind: Literal["svm"] = "svm"
    vectors: Matrix
    gamma: Positive | None
    """Of the RBF kernel; None for the linear one."""
    coefficients: Matrix
    """Vectors × pairs."""
    intercepts: Vector
    combined_by: Literal["votes", "sigmoids"]
    """How margins become scores: as in scikit-learn's `SVC`, or as in our `SVMClassifier`."""

    def scores(self, X: np.ndarray) -> np.ndarray:
        X = self.standardised(X)
        if self.gamma is None:
            kernel = X @ self.vectors.T
        else:
            kernel = np.exp(-self.gamma * cdist(X, self.vectors, "sqeuclidean"))
        margins = kernel @ self.coefficients + self.intercepts

        n_pairs = len(self.intercepts)
        n_classes = round((1 + np.sqrt(1 + 8 * n_pairs)) / 2)
        firsts, seconds = (np.eye(n_classes)[side] for side in np.triu_indices(n_classes, 1))
        if self.combined_by == "sigmoids":
            return (expit(margins) @ firsts + expit(-margins) @ seconds) / n_pairs
        confidence = margins @ (firsts - seconds)
        if n_classes == 2:
            return confidence
        votes = (margins >= 0) @ firsts + (margins < 0) @ seconds
        # Squeezed to within ±1/3, the confidence only breaks ties.
        return votes + confidence / (3 * (np.abs(confidence) + 1))

    def check(self, n_features: int, n_classes: int) -> None:
        super().check(n_features, n_classes)
        n, n_pairs = max(1, len(self.vectors)), n_classes * (n_classes - 1) // 2
        self.require_shapes({"vectors": (n, n_features), "coefficients": (n, n_pairs), "intercepts": (n_pairs,)})
