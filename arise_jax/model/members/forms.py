"""The forms of an ensemble's members. All but the last are plain arrays."""

from typing import Annotated, Any, Literal

import numpy as np
from pydantic import PlainValidator, PositiveInt
from scipy.spatial.distance import cdist
from scipy.special import expit, softmax
from sklearn.neighbors import KNeighborsClassifier

from arise_jax.classifiers.calibration import class_scores
from arise_jax.classifiers.knn import KNNClassifier
from arise_jax.classifiers.linear import FittedDiscriminant
from arise_jax.classifiers.plain import Scorer, for_each_class
from arise_jax.support.errors import cause
from arise_jax.support.schema import (
    Label,
    Matrix,
    Positions,
    Positive,
    PositiveMatrix,
    PositiveVector,
    Vector,
    by_kind,
    n_margins,
)

LEAF = -1


class Linear(Scorer):
    kind = "linear"
    coefficients: Annotated[Matrix, "margins features"]
    intercepts: Annotated[Vector, "margins"]

    def scores(self, X: np.ndarray) -> np.ndarray:
        return for_each_class(X @ self.coefficients.T + self.intercepts)


class NaiveBayes(Scorer):
    kind = "naive_bayes"
    prior: Annotated[PositiveVector, "classes"]
    means: Annotated[Matrix, "classes features"]
    variances: Annotated[PositiveMatrix, "classes features"]

    def scores(self, X: np.ndarray) -> np.ndarray:
        deviance = (X[:, None] - self.means) ** 2 / self.variances + np.log(self.variances)
        return softmax(np.log(self.prior) - deviance.sum(axis=2) / 2, axis=1)


class _Standardising(Scorer):
    """For our own classifiers, which standardise their input themselves."""

    means: Annotated[Vector, "features"]
    scales: Annotated[PositiveVector, "features"]

    def standardised(self, X: np.ndarray) -> np.ndarray:
        return (X - self.means) / self.scales


class Network(_Standardising):
    kind = "network"
    first: Annotated[Matrix, "features units"]
    first_bias: Annotated[Vector, "units"]
    second: Annotated[Matrix, "units classes"]
    second_bias: Annotated[Vector, "classes"]

    def scores(self, X: np.ndarray) -> np.ndarray:
        hidden = np.maximum(0, self.standardised(X) @ self.first + self.first_bias)
        return softmax(hidden @ self.second + self.second_bias, axis=1)


class SupportVectors(_Standardising):
    """A machine for each pair of classes, whose margin is positive for the pair's first class."""

    kind = "svm"
    holds_samples = True
    vectors: Annotated[Matrix, "vectors features"]
    gamma: Positive | None
    """Of the RBF kernel; None for the linear one."""
    coefficients: Annotated[Matrix, "vectors pairs"]
    intercepts: Annotated[Vector, "pairs"]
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
        self.require_axes(features=n_features, pairs=n_classes * (n_classes - 1) // 2)


class _AmongSamples(Scorer):
    """Nearest neighbours, whose whole model is the training set."""

    holds_samples = True
    samples: Annotated[Matrix, "samples features"]
    labels: Annotated[Positions, "samples"]
    n_neighbors: PositiveInt

    def check(self, n_features: int, n_classes: int) -> None:
        super().check(n_features, n_classes)
        if set(self.labels.tolist()) != set(range(n_classes)):
            raise ValueError("labels must hold each class's position, and no other")


class Neighbours(_AmongSamples):
    """As scikit-learn's."""

    kind = "neighbours"
    weights: Literal["uniform", "distance"]
    p: Positive
    # These two decide only which of several equally distant samples is taken.
    algorithm: Literal["auto", "ball_tree", "kd_tree", "brute"]
    leaf_size: PositiveInt

    def scores(self, X: np.ndarray) -> np.ndarray:
        settings = {name: getattr(self, name) for name in ("n_neighbors", "weights", "p", "algorithm", "leaf_size")}
        return KNeighborsClassifier(**settings).fit(self.samples, self.labels).predict_proba(X)

    def check(self, n_features: int, n_classes: int) -> None:
        super().check(n_features, n_classes)
        if self.n_neighbors > len(self.samples):
            raise ValueError("n_neighbors exceeds the number of samples")


class BalancedNeighbours(_AmongSamples):
    """As our `KNNClassifier`."""

    kind = "balanced_neighbours"

    def scores(self, X: np.ndarray) -> np.ndarray:
        return KNNClassifier(self.n_neighbors, device="cpu").fit(self.samples, self.labels).predict_proba(X)


class Trees(Scorer):
    """Forests and boosting: a sum over trees of the values in the leaf that a sample reaches.

    The nodes of all trees are in one list. A sample goes left if its feature is at most the threshold.
    """

    kind = "trees"
    # Their thresholds lie between neighbouring samples, and they have a leaf for every few of them.
    holds_samples = True
    roots: Positions
    left: Annotated[Positions, "nodes"]
    right: Annotated[Positions, "nodes"]
    features: Annotated[Positions, "nodes"]
    thresholds: Annotated[Vector, "nodes"]
    values: Annotated[Matrix, "nodes scores"]
    """What each leaf adds to `start`."""
    start: Annotated[Vector, "scores"]
    single_precision: bool
    """Whether values are rounded to float32 first, as scikit-learn's trees do."""

    def scores(self, X: np.ndarray) -> np.ndarray:
        X = np.clip(X, -1e38, 1e38).astype(np.float32) if self.single_precision else X
        nodes = np.tile(self.roots, (len(X), 1))
        while (self.left[nodes] != LEAF).any():
            goes_left = np.take_along_axis(X, self.features[nodes], axis=1) <= self.thresholds[nodes]
            children = np.where(goes_left, self.left[nodes], self.right[nodes])
            nodes = np.where(children == LEAF, nodes, children)
        return for_each_class(self.start + self.values[nodes].sum(axis=1))

    def check(self, n_features: int, n_classes: int) -> None:
        self.require_axes(scores=n_margins(n_classes) if len(self.start) == 1 else n_classes)
        check_nodes(self.left, self.right, self.features, n_features)
        if not len(self.roots) or self.roots.min() < 0 or self.roots.max() >= len(self.left):
            raise ValueError("roots must name some of the nodes")
        if self.features.max() >= n_features:
            raise ValueError("a leaf names a feature that is not there")


def check_nodes(left: np.ndarray, right: np.ndarray, features: np.ndarray, n_features: int) -> None:
    """Children must follow their parents, so that every walk stays within the arrays and ends."""
    parents = np.flatnonzero((left != LEAF) | (right != LEAF))
    for children in (left[parents], right[parents]):
        if ((children <= parents) | (children >= len(left))).any():
            raise ValueError("a tree has a node whose child does not follow it")
    if ((features[parents] < 0) | (features[parents] >= n_features)).any():
        raise ValueError("a tree splits on a feature that is not there")


class Foreign(Scorer):
    """An estimator that has no plain form. A file holds only its name, and the object goes to a file of skops."""

    kind = "skops"
    holds_samples = True
    estimator: Annotated[Any, PlainValidator(lambda name, info: info.context.estimators[name])]
    classes: Annotated[list[Label], "classes"]

    def scores(self, X: np.ndarray) -> np.ndarray:
        # A copy, since some estimators work in place.
        return class_scores(self.estimator, X.copy(), np.array(self.classes))

    def check(self, n_features: int, n_classes: int) -> None:
        super().check(n_features, n_classes)
        try:
            self.scores(np.zeros((1, n_features)))
        except Exception as error:  # a user's classifier may raise anything
            raise ValueError(f"the estimator fails with {cause(error)}") from error


AnyScorer = Annotated[
    Scorer,
    by_kind(
        Linear, NaiveBayes, Network, SupportVectors, Neighbours, BalancedNeighbours, Trees, FittedDiscriminant, Foreign
    ),
]
