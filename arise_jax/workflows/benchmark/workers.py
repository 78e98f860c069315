"""Where batches of folds run: here, in joblib's processes, or on a Dask cluster. Only the caller writes files."""

import warnings
from collections.abc import Generator, Iterable, Mapping
from concurrent.futures import BrokenExecutor
from contextlib import closing, nullcontext
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, NamedTuple

import joblib
import pandas as pd

from arise_jax.compute.runtime import Runtime
from arise_jax.data.dataset import Dataset
from arise_jax.evaluation.folds import FoldOutcome, OuterFold, Protocol, cause, score_folds
from arise_jax.extras import import_extra
from arise_jax.workflows.benchmark.folder import current_versions
from arise_jax.workflows.processes import Process, prepare_worker, this_process


@dataclass(frozen=True)
class Work:
    """What all batches of one data set share."""

    data: Dataset
    features: pd.Index
    protocol: Protocol
    device: str | None
    batch_size: int | None
    caller: Process = field(default_factory=this_process)


class Batch(NamedTuple):
    dataset: str
    folds: list[OuterFold]


class Finished(NamedTuple):
    batch: Batch
    outcomes: list[FoldOutcome]
    versions: dict[str, str]


def run_batch(work: Work, batch: Batch) -> Finished:
    prepare_worker(work.caller)
    with Runtime(work.device, work.batch_size) as runtime:
        return Finished(
            batch, score_folds(work.data, work.features, batch.folds, work.protocol, runtime), current_versions()
        )


def run_locally(
    works: Mapping[str, Work], batches: Iterable[Batch], n_jobs: int | None
) -> Generator[Finished, None, None]:
    parallel = joblib.Parallel(n_jobs, return_as="generator_unordered", batch_size=1)
    try:
        yield from parallel(joblib.delayed(run_batch)(works[batch.dataset], batch) for batch in batches)
    except BrokenExecutor as error:
        raise ChildProcessError(
            "A worker process was lost, perhaps for want of memory. Finished folds are kept: run again to resume."
        ) from error


def run_on_cluster(
    works: Mapping[str, Work], batches: Iterable[Batch], scheduler: Any
) -> Generator[Finished, None, None]:
    distributed, waiting = import_extra("distributed", "dask"), iter(batches)
    own = isinstance(scheduler, str)
    with closing(distributed.Client(scheduler, set_as_default=False)) if own else nullcontext(scheduler) as client:
        # As tasks and not scattered, so that the scheduler can make them again when their worker is lost.
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            shared = {name: client.submit(_itself, work, pure=False) for name, work in works.items()}
        running: dict[Any, Batch] = {}
        try:
            while True:
                room = max(2, 2 * sum(client.nthreads().values())) - len(running)
                for batch in islice(waiting, max(0, room)):
                    running[client.submit(run_batch, shared[batch.dataset], batch, pure=False)] = batch
                if not running:
                    return
                future = next(distributed.as_completed(list(running), loop=client.loop))
                batch = running.pop(future)
                try:
                    yield future.result()
                except distributed.KilledWorker as error:
                    failures = dict.fromkeys(works[batch.dataset].protocol.selectors, cause(error))
                    yield Finished(batch, [FoldOutcome({}, {}, failures) for _ in batch.folds], {})
        finally:
            client.cancel([*running, *shared.values()])


def _itself(work: Work) -> Work:
    return work
