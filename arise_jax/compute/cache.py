"""Keeping compiled kernels: the most recently used in the process, and all of them on disk."""

import functools
import hashlib
import threading
from collections.abc import Callable, Hashable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import jax
import numpy as np
from jax.sharding import Mesh, PartitionSpec
from platformdirs import user_cache_path

from arise_jax import kernels
from arise_jax.support.writing import written_atomically

for result in (kernels.Path, kernels.PairEffects, kernels.PairErrorPath, kernels.Discriminant):
    jax.export.register_namedtuple_serialization(result, serialized_name=f"arise_jax.{result.__name__}")

_CHECKSUM_SIZE = hashlib.sha256().digest_size
_traced_folder: Path | None = None
# More than any one job uses. Each takes megabytes, and hundreds of the 65,530 memory maps that Linux allows.
_MOST_KEPT = 40
_LOOKING_UP = threading.Lock()
# XLA would try out many forms of each operation on a GPU. That doubles the time to compile, and hardly speeds ours up.
_COMPILER_OPTIONS = {"gpu": {"xla_gpu_autotune_level": 0}}


def enable_compilation_cache(folder: str | Path | None = None) -> Path | str:
    """Keep compiled kernels on disk, so that later processes start faster.

    This sets JAX's persistent cache for the whole process, so call it before the first fit.

    Parameters
    ----------
    folder : str or Path, optional
        By default the one that JAX is already set to (`JAX_COMPILATION_CACHE_DIR`), or else `arise-jax` in the user's
        cache folder. A URL such as "gs://bucket/kernels" is passed on to JAX, which needs the package etils for it.

    Returns
    -------
    Path or str
        The folder, or the URL as it was given.
    """
    global _traced_folder
    place = folder or jax.config.jax_compilation_cache_dir or user_cache_path("arise-jax")  # type: ignore[attr-defined]
    if isinstance(place, str) and "://" in place:
        _traced_folder = None
    else:
        place = Path(place)
        place.mkdir(mode=0o700, parents=True, exist_ok=True)
        _remove_empty_entries(place)
        _traced_folder = place / "traced"
    jax.config.update("jax_compilation_cache_dir", str(place))
    # By default JAX skips whatever compiles in under a second, which is most of our kernels.
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
    return place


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
        traced = _read_entry(file)
        if traced is None:
            flat = jax.jit(lambda *leaves: kernel(*jax.tree.unflatten(tree, leaves), **static))
            traced = jax.export.export(flat, platforms=["cpu"])(*shapes).serialize()
            _write_entry(file, traced)
        return jax.export.deserialize(traced).call(*leaves)

    return call


def _read_entry(file: Path) -> bytearray | None:
    """An entry opens with the checksum of the rest. One that is damaged counts as absent."""
    try:
        content = file.read_bytes()
    except OSError:
        return None
    checksum, traced = content[:_CHECKSUM_SIZE], content[_CHECKSUM_SIZE:]
    return bytearray(traced) if hashlib.sha256(traced).digest() == checksum else None


def _write_entry(file: Path, traced: bytearray) -> None:
    with suppress(OSError):
        file.parent.mkdir(exist_ok=True)
        with written_atomically(file) as stream:
            stream.write(hashlib.sha256(traced).digest() + traced)


def _remove_empty_entries(folder: Path) -> None:
    """A kill or a full disk can leave one of JAX's own. JAX would warn of it in every run, and never replace it."""
    for file in folder.glob("jit_*-cache"):
        with suppress(OSError):
            if file.stat().st_size == 0:
                file.unlink()


@functools.cache
def _code_digest() -> str:
    """Any change to this package or to JAX makes new entries."""
    sources = [file.read_bytes() for file in sorted(Path(__file__).parents[1].rglob("*.py"))]
    return hashlib.sha256(b"".join([jax.__version__.encode(), *sources])).hexdigest()


def call_compiled(
    kernel: Callable[..., Any], platform: str, mesh: Mesh | None, arguments: Any, static: Mapping[str, int]
) -> Any:
    """With a mesh, the arguments hold a batch of tasks, which is spread over its devices."""
    shapes = tuple((np.shape(leaf), getattr(leaf, "dtype", None)) for leaf in jax.tree.leaves(arguments))
    with _LOOKING_UP:
        compiled = _kept(kernel, platform, mesh, shapes, **static)
    return compiled(*arguments)


class _Compiled:
    """Threads that call it together wait for the first, rather than each compile it."""

    def __init__(self, function: Callable[..., Any], platform: str) -> None:
        self._function = jax.jit(function, compiler_options=_COMPILER_OPTIONS.get(platform))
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
def _kept(kernel: Callable[..., Any], platform: str, mesh: Mesh | None, shapes: Hashable, **static: int) -> _Compiled:
    """Each shape gets a function of its own, since JAX frees compiled code only with its function."""
    bound = functools.partial(kernel, **static)
    if mesh is None:
        return _Compiled(bound, platform)
    by_task = PartitionSpec("task")
    spread = jax.shard_map(jax.vmap(bound), mesh=mesh, in_specs=by_task, out_specs=by_task, check_vma=False)
    return _Compiled(spread, platform)
