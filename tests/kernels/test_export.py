import jax

from arise_jax import ARISESelector, ForestClassifier, MLPClassifier, PairErrorSelector
from arise_jax.core import runtime
from tests.data import planted


def test_every_kernel_lowers_for_cuda_without_host_callbacks(monkeypatch):
    """Each call of a real fit is lowered as a GPU would get it: batched, and sorting for itself."""
    calls, call = {}, runtime.Runtime._call

    def record(self, kernel, batch, size, static):
        calls[kernel] = batch[0], static
        return call(self, kernel, batch, size, static)

    X, y = planted()
    on_cpu = ARISESelector().fit(X, y)
    monkeypatch.setattr(runtime.Runtime, "_call", record)
    monkeypatch.setattr(runtime.Runtime, "sorting_order", lambda *_: None)
    assert ARISESelector(batch_size=1).fit(X, y).race_cells_.equals(on_cpu.race_cells_)
    ForestClassifier().fit(X, y).predict(X)
    PairErrorSelector().fit(X, y)
    MLPClassifier().fit(X, y).predict(X)
    assert len(calls) == 12
    for kernel, (arguments, static) in calls.items():
        with jax.enable_x64(True):
            shapes = jax.tree.map(lambda leaf: jax.ShapeDtypeStruct((4, *leaf.shape), leaf.dtype), arguments)
            batched = jax.jit(
                jax.vmap(lambda *one, kernel=kernel, static=static: jax.tree.leaves(kernel(*one, **static)))
            )
            exported = jax.export.export(batched, platforms=["cuda"])(*shapes)
        assert exported.platforms == ("cuda",)
        assert "custom_call" not in exported.mlir_module()
