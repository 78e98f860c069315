"""Running on the CPU in the way that a GPU would be used."""

from contextlib import contextmanager
from unittest.mock import patch

import jax

from arise_jax.compute.runtime import Runtime


@contextmanager
def as_accelerator(budget=2**26):
    """Wide blocks, large batches, explicit transfers, and kernels that sort for themselves. No-op on a GPU."""
    start = Runtime.__init__

    def start_as_accelerator(self, *arguments):
        start(self, *arguments)
        if self.on_cpu:
            self.on_cpu, self.budget = False, budget

    with patch.object(Runtime, "__init__", start_as_accelerator):
        yield


@contextmanager
def recorded_calls():
    """The kernel, shapes and static arguments of each launch, which is also one transfer each way and one wait."""
    calls, call = [], Runtime._call

    def record(self, kernel, batch, size, static):
        calls.append(
            (kernel, jax.tree.map(lambda leaf: jax.ShapeDtypeStruct(leaf.shape, leaf.dtype), batch[0]), static)
        )
        return call(self, kernel, batch, size, static)

    with patch.object(Runtime, "_call", record):
        yield calls
