"""Forests and boosting: a sum over trees of the values in the leaf that a sample reaches."""

from typing import Literal

import numpy as np

from arise_jax.classifiers.plain import Plain, for_each_class, n_margins
from arise_jax.support.schema import Matrix, Positions, Vector

LEAF = -1


class Trees(Plain):
    """The nodes of all trees in one list. A sample goes left if its feature is at most the threshold."""

    kind: Literal["trees"] = "trees"
    roots: Positions
    left: Positions
    right: Positions
    features: Positions
    thresholds: Vector
    values: Matrix
    """What each leaf adds to `start`."""
    start: Vector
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
        n_nodes = len(self.left)
        width = n_margins(n_classes) if len(self.start) == 1 else n_classes
        self.require_shapes(dict.fromkeys(["right", "features", "thresholds"], (n_nodes,)))
        self.require_shapes({"values": (n_nodes, width), "start": (width,)})
        check_nodes(self.left, self.right, self.features, n_features)
        if not len(self.roots) or self.roots.min() < 0 or self.roots.max() >= n_nodes:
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
