"""Keeping compiled kernels on disk."""

from pathlib import Path

import jax
from platformdirs import user_cache_path


def enable_compilation_cache(folder: str | Path | None = None) -> Path:
    """Keep compiled kernels on disk, so that later processes start faster. Returns the folder.

    This sets JAX's persistent cache for the whole process, so call it before the first fit. The default folder is the
    one that JAX is already set to (`JAX_COMPILATION_CACHE_DIR`), or else `arise-jax` in the user's cache folder.
    """
    path = Path(folder or jax.config.jax_compilation_cache_dir or user_cache_path("arise-jax"))  # type: ignore[attr-defined]
    path.mkdir(mode=0o700, parents=True, exist_ok=True)
    jax.config.update("jax_compilation_cache_dir", str(path))
    # By default JAX skips whatever compiles in under a second, which is most of our kernels.
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
    return path
