from functools import partial

import jax
import numpy as np
import pytest

from arise_jax import ARISESelector, ForestClassifier, MLPClassifier, PairErrorSelector
from arise_jax.classifiers.forest import _grow_and_vote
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
