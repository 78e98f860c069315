"""Keeping compiled kernels on disk."""

import functools
import hashlib
import uuid
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import jax
from platformdirs import user_cache_path

from arise_jax import kernels

for result in (kernels.Path, kernels.PairEffects, kernels.PairErrorPath):
    jax.export.register_namedtuple_serialization(result, serialized_name=f"arise_jax.{result.__name__}")

_traced_folder: Path | None = None


def enable_compilation_cache(folder: str | Path | None = None) -> Path:
    """Keep compiled kernels on disk, so that later processes start faster. Returns the folder.

    This sets JAX's persistent cache for the whole process, so call it before the first fit. The default folder is the
    one that JAX is already set to (`JAX_COMPILATION_CACHE_DIR`), or else `arise-jax` in the user's cache folder.
    """
    global _traced_folder
    path = Path(folder or jax.config.jax_compilation_cache_dir or user_cache_path("arise-jax"))  # type: ignore[attr-defined]
    path.mkdir(mode=0o700, parents=True, exist_ok=True)
    jax.config.update("jax_compilation_cache_dir", str(path))
    # By default JAX skips whatever compiles in under a second, which is most of our kernels.
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
    _traced_folder = path / "traced"
    return path


@functools.cache
def traced_once(kernel: Callable[..., Any]) -> Callable[..., Any]:
    """The kernel for `jit` on the CPU, with its traced form kept too, since JAX traces a kernel to look it up."""

    @functools.wraps(kernel)
    def call(*arguments: Any, **static: int) -> Any:
        if _traced_folder is None:
            return kernel(*arguments, **static)
        leaves, tree = jax.tree.flatten(arguments)
        shapes = [jax.ShapeDtypeStruct(leaf.shape, leaf.dtype) for leaf in leaves]
        key = repr([_code_digest(), kernel.__module__, kernel.__qualname__, static, tree, shapes])
        file = _traced_folder / hashlib.sha256(key.encode()).hexdigest()
        if file.exists():
            return jax.export.deserialize(bytearray(file.read_bytes())).call(*leaves)
        flat = jax.jit(lambda *leaves: kernel(*jax.tree.unflatten(tree, leaves), **static))
        stored = jax.export.export(flat, platforms=["cpu"])(*shapes).serialize()
        with suppress(OSError):
            file.parent.mkdir(exist_ok=True)
            (draft := file.with_name(uuid.uuid4().hex)).write_bytes(stored)
            draft.replace(file)
        return jax.export.deserialize(stored).call(*leaves)

    return call


@functools.cache
def _code_digest() -> str:
    """Any change to this package or to JAX makes new entries."""
    sources = [file.read_bytes() for file in sorted(Path(__file__).parents[1].rglob("*.py"))]
    return hashlib.sha256(b"".join([jax.__version__.encode(), *sources])).hexdigest()
