"""The compiled kernels that a process keeps: one for each kernel and shape, and only the most recently used."""

import functools
import threading
from collections.abc import Callable, Hashable, Mapping
from typing import Any

import jax
import numpy as np
from jax.sharding import Mesh, PartitionSpec

# More than any one job uses. Each takes megabytes, and hundreds of the 65,530 memory maps that Linux allows.
_MOST_KEPT = 40
_LOOKING_UP = threading.Lock()


def call_compiled(kernel: Callable[..., Any], mesh: Mesh | None, arguments: Any, static: Mapping[str, int]) -> Any:
    """With a mesh, the arguments hold a batch of tasks, which is spread over its devices."""
    shapes = tuple((np.shape(leaf), getattr(leaf, "dtype", None)) for leaf in jax.tree.leaves(arguments))
    with _LOOKING_UP:
        compiled = _kept(kernel, mesh, shapes, **static)
    return compiled(*arguments)


class _Compiled:
    """Threads that call it together wait for the first, rather than each compile it."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = jax.jit(function)
        self._compiling = threading.Lock()
        self._is_ready = False

    def __call__(self, *arguments: Any) -> Any:
        with self._compiling:
            if not self._is_ready:
                result = self._function(*arguments)
                self._is_ready = True
                return result
        return self._function(*arguments)


@functools.lru_cache(maxsize=_MOST_KEPT)
def _kept(kernel: Callable[..., Any], mesh: Mesh | None, shapes: Hashable, **static: int) -> _Compiled:
    """Each shape gets a function of its own, since JAX frees compiled code only with its function."""
    bound = functools.partial(kernel, **static)
    if mesh is None:
        return _Compiled(bound)
    by_task = PartitionSpec("task")
    return _Compiled(jax.shard_map(jax.vmap(bound), mesh=mesh, in_specs=by_task, out_specs=by_task, check_vma=False))
