"""What happens to a batch of jobs in the process that runs it."""

import functools
import os
import socket
from collections.abc import Mapping
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field
from importlib.metadata import version
from platform import python_version
from typing import NamedTuple, TypeAlias

from arise_jax import __version__
from arise_jax.compute.cache import enable_compilation_cache
from arise_jax.compute.runtime import Runtime
from arise_jax.data.cohort import Cohort
from arise_jax.evaluation.running.jobs import FoldRecord, Job, run_jobs
from arise_jax.support.cautions import Caution, collecting
from arise_jax.support.errors import current_spellings, options_spelled
from arise_jax.support.threads import single_threaded_libraries

Batch: TypeAlias = list[Job]
"""The jobs of a few places of one data set."""


class Finished(NamedTuple):
    batch: Batch
    records: list[FoldRecord]
    versions: dict[str, str]


def _this_process() -> tuple[str, int]:
    return socket.gethostname(), os.getpid()


@dataclass(frozen=True)
class Placement:
    """Where and how each batch runs. None of it changes a result."""

    device: str | None = None
    batch_size: int | None = None
    memory_gb: float = 1.0
    single_threaded: bool = False
    """Whether BLAS gets one thread, as in a worker. It matters where probabilities are reported to every digit."""
    caller: tuple[str, int] = field(default_factory=_this_process)
    spellings: Mapping[str, str] = field(default_factory=current_spellings)


def run_batch(cohort: Cohort, batch: Batch, placement: Placement) -> Finished:
    if placement.caller != _this_process():
        # This setting must not reach the user's own process.
        with suppress(OSError):
            enable_compilation_cache()
    # What is said while the jobs' requests are served together belongs to them all.
    of_all: list[Caution] = []
    with (
        options_spelled(placement.spellings),
        collecting(of_all),
        single_threaded_libraries() if placement.single_threaded else nullcontext(),
        Runtime(placement.device, placement.batch_size) as runtime,
    ):
        records = run_jobs(cohort, batch, runtime)
    for record in records:
        record.cautions = list(dict.fromkeys([*record.cautions, *of_all]))
    return Finished(batch, records, current_versions())


_installed_version = functools.cache(version)


def current_versions() -> dict[str, str]:
    libraries = {name: _installed_version(name) for name in ("jax", "numpy", "scipy", "scikit-learn")}
    return {"arise-jax": __version__, "python": python_version(), **libraries}
