from functools import partial

import jax
import pytest

from arise_jax import ARISESelector, ForestClassifier, MLPClassifier, PairErrorSelector
from tests.accelerator import as_accelerator, recorded_calls
from tests.data import planted

pytestmark = pytest.mark.xdist_group("accelerator")


@pytest.fixture
def guard():
    # Through the configuration, since JAX's context would not reach the threads that call the kernels.
    before = jax.config.jax_transfer_guard
    yield partial(jax.config.update, "jax_transfer_guard")
    jax.config.update("jax_transfer_guard", before)


def test_a_fit_is_nine_launches_with_explicit_transfers_and_the_cpus_result(guard):
    X, y = planted()
    on_cpu, pairs_on_cpu = ARISESelector().fit(X, y), PairErrorSelector().fit(X, y)
    guard("disallow")
    with pytest.raises(Exception, match="Disallowed host-to-device"):
        PairErrorSelector(device="cpu").fit(X, y)
    with as_accelerator(), recorded_calls() as calls:
        batched = ARISESelector().fit(X, y)
    assert len(calls) == 9
    assert batched.race_cells_.equals(on_cpu.race_cells_)
    assert batched.path_.tolist() == on_cpu.path_.tolist()
    with as_accelerator():
        assert PairErrorSelector().fit(X, y).path_.tolist() == pairs_on_cpu.path_.tolist()


def test_every_kernel_lowers_for_cuda_without_host_callbacks():
    """Each call of a real fit is lowered as a GPU would get it: batched, and sorting for itself."""
    X, y = planted()
    with as_accelerator(), recorded_calls() as calls:
        ARISESelector().fit(X, y)
        ForestClassifier().fit(X, y).predict(X)
        PairErrorSelector().fit(X, y)
        MLPClassifier().fit(X, y).predict(X)
    kernels = {kernel: (shapes, static) for kernel, shapes, static in calls}
    assert len(kernels) == 13
    for kernel, (shapes, static) in kernels.items():
        with jax.enable_x64(True):
            four = jax.tree.map(lambda leaf: jax.ShapeDtypeStruct((4, *leaf.shape), leaf.dtype), shapes)
            batched = jax.jit(
                jax.vmap(lambda *one, kernel=kernel, static=static: jax.tree.leaves(kernel(*one, **static)))
            )
            exported = jax.export.export(batched, platforms=["cuda"])(*four)
        assert exported.platforms == ("cuda",)
        assert "custom_call" not in exported.mlir_module()
