"""Long fits announce their phases on the logger 'arise_jax', at level INFO."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager

logger = logging.getLogger("arise_jax")


@contextmanager
def phase(name: str) -> Iterator[None]:
    """Log a phase's start, and at level DEBUG its duration, which the record carries as `phase` and `seconds`."""
    logger.info("%s", name)
    start = time.perf_counter()
    yield
    seconds = time.perf_counter() - start
    logger.debug("%s took %.3f s", name, seconds, extra={"phase": name, "seconds": seconds})
