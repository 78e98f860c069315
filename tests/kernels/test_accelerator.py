from functools import partial

import jax
import numpy as np
import pytest
from numpy.testing import assert_array_equal

from arise_jax import ARISESelector, ForestClassifier, MLPClassifier, PairErrorSelector
from arise_jax.classifiers.forest import _grow_and_vote
from arise_jax.kernels import grow_forest
from tests.accelerator import as_accelerator, most_turns, recorded_calls
from tests.data import planted

pytestmark = pytest.mark.xdist_group("accelerator")


@pytest.fixture
def guard():
    # Through the configuration, since JAX's context would not reach the threads that call the kernels.
    before = jax.config.jax_transfer_guard
    yield partial(jax.config.update, "jax_transfer_guard")
    jax.config.update("jax_transfer_guard", before)


def test_a_fit_is_a_few_launches_with_explicit_transfers_and_the_cpus_result(guard):
    """And fewer than 200 turns of loops, at su's size and with weak markers, which make deep trees."""
    X, y = np.random.default_rng(0).normal(size=(102, 60)), np.arange(102) % 4
    X[:, :40] += 0.7 * (y[:, None] == np.arange(40) % 4)
    on_cpu, pairs_on_cpu = ARISESelector().fit(X, y), PairErrorSelector().fit(X, y)
    guard("disallow")
    with pytest.raises(Exception, match="Disallowed host-to-device"):
        PairErrorSelector(device="cpu").fit(X, y)
    with as_accelerator(), recorded_calls() as calls:
        batched = ARISESelector().fit(X, y)
    assert len(calls) <= 14
    assert batched.race_cells_.equals(on_cpu.race_cells_)
    assert batched.path_.tolist() == on_cpu.path_.tolist()
    with as_accelerator():
        assert PairErrorSelector().fit(X, y).path_.tolist() == pairs_on_cpu.path_.tolist()
    guard("allow")
    assert 20 < sum(most_turns(*call) for call in calls) < 200
    [forests] = [call for call in calls if call.kernel is _grow_and_vote]
    assert most_turns(forests.kernel, forests.batch, forests.static | {"dense": False}) > 1000


def test_every_kernel_lowers_for_cuda_without_host_callbacks():
    """Each call of a real fit is lowered as a GPU would get it: batched, and sorting for itself."""
    X, y = planted()
    with as_accelerator(), recorded_calls() as calls:
        ARISESelector(n_finalists=1, budgets=[5]).fit(X, y)
        ForestClassifier().fit(X, y).predict(X)
        PairErrorSelector().fit(X, y)
        MLPClassifier().fit(X, y).predict(X)
    kernels = {call.kernel: (call.shapes, call.static) for call in calls}
    assert len(kernels) == 14
    for kernel, (shapes, static) in kernels.items():
        with jax.enable_x64(True):
            four = jax.tree.map(lambda leaf: jax.ShapeDtypeStruct((4, *leaf.shape), leaf.dtype), shapes)
            batched = jax.jit(
                jax.vmap(lambda *one, kernel=kernel, static=static: jax.tree.leaves(kernel(*one, **static)))
            )
            exported = jax.export.export(batched, platforms=["cuda"])(*four)
        assert exported.platforms == ("cuda",)
        assert "custom_call" not in exported.mlir_module()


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
