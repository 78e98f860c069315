from functools import partial

import jax
import numpy as np
import pytest
from numpy.testing import assert_array_equal

from arise_jax.kernels import grow_forest


@pytest.mark.parametrize("seed", range(3))
def test_the_dense_form_grows_the_same_trees(seed):
    rng = np.random.default_rng(seed)
    X, y = rng.integers([2, 3, 5, 1000, 1000, 1], size=(40, 6)).astype(float), rng.integers(3, size=40)
    X[30:] = X[:10]  # nodes that no feature can split
    weights, choices = rng.poisson(1, (40, 50)) / np.bincount(y)[y, None], rng.random((40, 3, 50))
    with jax.enable_x64(True):
        in_steps, dense = (grow_forest(X, y, weights, choices, 2, n_classes=3, dense=form) for form in (False, True))
    is_split = np.asarray(in_steps.splits.node) >= 0
    assert_array_equal(dense.splits.node, in_steps.splits.node)
    assert_array_equal(dense.leaf_classes, in_steps.leaf_classes)
    assert_array_equal(np.asarray(dense.splits)[:, is_split], np.asarray(in_steps.splits)[:, is_split])


def test_forests_grow_under_a_users_own_vmap():
    rng = np.random.default_rng(0)
    X, y, weights = rng.normal(size=(40, 6)), np.arange(40) % 3, rng.poisson(1, (2, 40, 50)).astype(float)
    grow = partial(grow_forest, X, y, choices=rng.random((40, 3, 50)), n_tried=2, n_classes=3, dense=False)
    with jax.enable_x64(True):
        assert_array_equal(jax.jit(jax.vmap(grow))(weights).leaf_classes[1], grow(weights[1]).leaf_classes)
