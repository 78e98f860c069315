"""What all plain classifiers share."""

from abc import abstractmethod

import numpy as np

from arise_jax.support.schema import PositiveVector, Stored, Vector


class Plain(Stored):
    @abstractmethod
    def scores(self, X: np.ndarray) -> np.ndarray:
        """Samples × classes: what `class_scores` gave for the estimator that this was made from."""

    @abstractmethod
    def check(self, n_features: int, n_classes: int) -> None:
        """Raise `ValueError` unless the arrays suit each other and those sizes."""


class Standardising(Plain):
    """For our own classifiers, which standardise their input themselves."""

    means: Vector
    scales: PositiveVector

    def standardised(self, X: np.ndarray) -> np.ndarray:
        return (X - self.means) / self.scales

    def check(self, n_features: int, n_classes: int) -> None:
        self.require_shapes({"means": (n_features,), "scales": (n_features,)})


def n_margins(n_classes: int) -> int:
    """Two classes have one margin, for the second."""
    return 1 if n_classes == 2 else n_classes


def for_each_class(margins: np.ndarray) -> np.ndarray:
    return np.hstack([-margins, margins]) if margins.shape[1] == 1 else margins
