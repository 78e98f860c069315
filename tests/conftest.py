import os
import signal

import jax
import pytest

os.environ["MPLBACKEND"] = "Agg"
# A shell's background job ignores Ctrl-C, and would pass that on to the tests that send it.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session", autouse=True)
def _scratch_compilation_cache(tmp_path_factory):
    """Subprocesses and parallel workers share compiled kernels, and nothing is written to the user's own cache."""
    root = tmp_path_factory.getbasetemp()
    folder = (root.parent if "PYTEST_XDIST_WORKER" in os.environ else root) / "kernels"
    folder = os.environ.setdefault("JAX_COMPILATION_CACHE_DIR", str(folder))
    os.environ["JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS"] = "0"
    jax.config.update("jax_compilation_cache_dir", folder)
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
