"""The forest from scikit-learn's trees, for the sizes at which they are faster than the kernel."""

from typing import Any, NamedTuple

import numpy as np

from arise_jax.data.values import Scaling

# From bench/forest_crossover.py. By size alone, so that the device changes no forest.
_MOST_SAMPLES, _MOST_CELLS = 1024, 2**17


def suits_kernel(n_samples: int, n_features: int) -> bool:
    return n_samples <= _MOST_SAMPLES and n_samples * n_features <= _MOST_CELLS


class HostForest(NamedTuple):
    scaling: Scaling
    trees: list[Any]

    @classmethod
    def grow(
        cls, X: np.ndarray, y: np.ndarray, weights: np.ndarray, n_tried: int, rng: np.random.Generator
    ) -> "HostForest":
        """`weights` is samples × trees."""
        from sklearn.tree import DecisionTreeClassifier

        scaling, state = Scaling.of(X), np.random.RandomState(rng.integers(2**32))
        values = _single(scaling, X)
        trees = (DecisionTreeClassifier(max_features=n_tried, random_state=state) for _ in weights.T)
        return cls(scaling, [tree.fit(values, y, own) for tree, own in zip(trees, weights.T, strict=True)])

    def votes(self, queries: np.ndarray) -> np.ndarray:
        values = _single(self.scaling, queries)
        calls = np.array([tree.predict(values, check_input=False) for tree in self.trees])
        return (calls[..., None] == self.trees[0].classes_).mean(axis=0)


def _single(scaling: Scaling, X: np.ndarray) -> np.ndarray:
    """The trees work in float32, in which a large offset would swallow the differences."""
    return np.clip(scaling.apply(X), -1e30, 1e30).astype(np.float32)
