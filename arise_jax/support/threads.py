"""Settings of the whole process that several threads may need at once."""

import functools
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager

from threadpoolctl import ThreadpoolController


class SharedSetting:
    """Made by the first thread that holds it, and undone by the last that lets go."""

    def __init__(self, make: Callable[[], AbstractContextManager[object]]) -> None:
        self._make = make
        self._lock = threading.Lock()
        self._n_holders = 0
        self._undo = ExitStack()

    @contextmanager
    def held(self) -> Iterator[None]:
        with self._lock:
            if self._n_holders == 0:
                self._undo.enter_context(self._make())
            self._n_holders += 1
        try:
            yield
        finally:
            with self._lock:
                self._n_holders -= 1
                if self._n_holders == 0:
                    self._undo.close()


@functools.cache
def _libraries(kind: str) -> ThreadpoolController:
    return ThreadpoolController().select(user_api=kind)


ONE_BLAS_THREAD = SharedSetting(lambda: _libraries("blas").limit(limits=1))


@contextmanager
def single_threaded_libraries() -> Iterator[None]:
    """As in a worker process, so that the number of workers changes no rounding."""
    # BLAS's limit is the process's, whereas OpenMP's is this thread's own.
    with ONE_BLAS_THREAD.held(), _libraries("openmp").limit(limits=1):
        yield
