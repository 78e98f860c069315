"""Keeping compiled kernels on disk."""

import functools
import hashlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import jax
from platformdirs import user_cache_path

from arise_jax import kernels
from arise_jax.support.writing import written_atomically

for result in (kernels.Path, kernels.PairEffects, kernels.PairErrorPath, kernels.Discriminant):
    jax.export.register_namedtuple_serialization(result, serialized_name=f"arise_jax.{result.__name__}")

_CHECKSUM_SIZE = hashlib.sha256().digest_size
_traced_folder: Path | None = None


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
