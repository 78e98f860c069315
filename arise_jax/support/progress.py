"""Long fits announce their phases on the logger 'arise_jax', at level INFO."""

import logging
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from tqdm import tqdm

logger = logging.getLogger("arise_jax")


@contextmanager
def phase(name: str) -> Iterator[None]:
    """Log a phase's start, and at level DEBUG its duration, which the record carries as `phase` and `seconds`."""
    logger.info("%s", name)
    start = time.perf_counter()
    yield
    seconds = time.perf_counter() - start
    logger.debug("%s took %.3f s", name, seconds, extra={"phase": name, "seconds": seconds})


@contextmanager
def counting_folds(total: int, done: int, *, shown: bool) -> Iterator[Callable[[], object]]:
    """Gives the function that counts one more as done. A terminal gets a bar, and a log a line for each tenth."""
    if not shown or sys.stderr.isatty():
        with tqdm(total=total, initial=done, unit="fold", smoothing=0, disable=not shown) as bar:
            yield bar.update
        return

    def count() -> None:
        nonlocal done
        done += 1
        if 10 * done // total > 10 * (done - 1) // total:
            print(f"{done}/{total} folds done.", file=sys.stderr, flush=True)

    if done:
        print(f"{done}/{total} folds were done before.", file=sys.stderr, flush=True)
    yield count
