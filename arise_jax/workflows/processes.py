"""Settings for our own worker processes, which must not reach the user's process."""

import os
import socket
from contextlib import suppress

from arise_jax.compute.cache import enable_compilation_cache

Process = tuple[str, int]


def this_process() -> Process:
    return socket.gethostname(), os.getpid()


def prepare_worker(caller: Process) -> None:
    if caller != this_process():
        # Otherwise the first worker takes most of a GPU that several share.
        os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
        with suppress(OSError):
            enable_compilation_cache()
