"""Where batches of jobs run: here, in joblib's processes, or on a Dask cluster."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Generator, Iterable, Iterator, Mapping
from concurrent.futures import BrokenExecutor
from contextlib import ExitStack, closing, contextmanager
from itertools import islice
from typing import TYPE_CHECKING, TypeAlias

import joblib

from arise_jax.compute.devices import find_devices, names_cpu, worker_options
from arise_jax.data.cohort import Cohort
from arise_jax.evaluation.running.jobs import FoldRecord
from arise_jax.evaluation.running.worker import Batch, Finished, Placement, run_batch
from arise_jax.selection.footprint import score_bytes, search_bytes
from arise_jax.support.errors import InputError, blamed_on_input, cause, import_extra, option
from arise_jax.support.parameters import check_count, check_jobs, check_number

if TYPE_CHECKING:
    from distributed import Client, Future

Scheduler: TypeAlias = "str | Client | None"

_PLACES_ON_ACCELERATOR = 25
# The paper's seven selectors keep about this many scored training sets for each outer fold.
_SETS_PER_PLACE = 20
# And this many numbers for each training sample wait in the arguments of its forests.
_FOREST_NUMBERS = 70 * 600
# A training set and its inner folds, each adjusted by itself.
_ADJUSTED_COPIES = 4

_LOST = (
    "A worker process was lost, perhaps for want of memory. Folds in the output folder are kept: run again to resume."
)


class Executor(ABC):
    """It holds the cohorts, by the names that jobs give, so that a cluster is sent each only once."""

    def __init__(self, cohorts: Mapping[str, Cohort], placement: Placement, *, is_remote: bool) -> None:
        self.cohorts = cohorts
        self.placement = placement
        if placement.device is not None:
            self._on_cpu = names_cpu(placement.device)
        else:
            # Asking JAX would make the caller claim a GPU that only the workers need.
            self._on_cpu = is_remote or find_devices(None)[0].platform == "cpu"

    @abstractmethod
    def finish(self, batches: Iterable[Batch]) -> Generator[Finished, None, None]:
        """Each batch as soon as it is done, in any order."""

    def places_per_batch(self, dataset: str, most_on_cpu: int, n_searches: int | None) -> int:
        most = most_on_cpu if self._on_cpu else max(most_on_cpu, _PLACES_ON_ACCELERATOR)
        affordable = int(self.placement.memory_gb * 1e9 / _bytes_per_place(self.cohorts[dataset], n_searches))
        return max(1, min(most, affordable))


def check_placement(placement: Placement, n_jobs: int | None, scheduler: Scheduler) -> None:
    """All that can be checked without starting a worker."""
    check_number("memory_gb", placement.memory_gb)
    if placement.batch_size is not None:
        check_count("batch_size", placement.batch_size)
    check_jobs(n_jobs)
    if scheduler is None:
        if placement.device is not None and n_jobs in (None, 1):
            find_devices(placement.device)
        return
    if n_jobs is not None:
        raise InputError("Give either a scheduler or a number of jobs. A cluster has its own number of workers.")
    if not isinstance(scheduler, str | import_extra("distributed", "dask").Client):
        raise InputError(f"{option('scheduler')} must be a Dask scheduler's address or a Client, not {scheduler!r}.")


@contextmanager
def open_executor(
    cohorts: Mapping[str, Cohort], placement: Placement, n_jobs: int | None, scheduler: Scheduler
) -> Iterator[Executor]:
    if scheduler is None:
        yield _LocalExecutor(cohorts, placement, n_jobs)
        return
    with ExitStack() as stack:
        if isinstance(scheduler, str):
            with blamed_on_input(f"{option('scheduler', scheduler)} is not an address: "):
                client = import_extra("distributed", "dask").Client(scheduler, set_as_default=False)
            stack.enter_context(closing(client))
        else:
            client = scheduler
        yield stack.enter_context(closing(_ClusterExecutor(cohorts, placement, client)))


def _bytes_per_place(cohort: Cohort, n_searches: int | None) -> int:
    is_used_as_given = cohort.nuisance.empty and cohort.assay.is_plain and cohort.sites is None
    adjusted_copy = 0 if is_used_as_given else 8 * cohort.n_features * cohort.n_samples
    if n_searches is not None:
        return n_searches * (adjusted_copy + search_bytes(cohort))
    forests = 8 * _FOREST_NUMBERS * cohort.n_samples
    return _ADJUSTED_COPIES * adjusted_copy + _SETS_PER_PLACE * score_bytes(cohort) + forests


class _LocalExecutor(Executor):
    def __init__(self, cohorts: Mapping[str, Cohort], placement: Placement, n_jobs: int | None) -> None:
        super().__init__(cohorts, placement, is_remote=n_jobs not in (None, 1))
        self._n_jobs = n_jobs

    def finish(self, batches: Iterable[Batch]) -> Generator[Finished, None, None]:
        options = worker_options(self.placement.device)
        parallel = joblib.Parallel(self._n_jobs, return_as="generator_unordered", batch_size=1, **options)
        calls = (joblib.delayed(run_batch)(self.cohorts[batch[0].dataset], batch, self.placement) for batch in batches)
        try:
            yield from parallel(calls)
        except BrokenExecutor as error:
            raise ChildProcessError(_LOST) from error


class _ClusterExecutor(Executor):
    def __init__(self, cohorts: Mapping[str, Cohort], placement: Placement, client: "Client") -> None:
        super().__init__(cohorts, placement, is_remote=True)
        self._client = client
        self._distributed = import_extra("distributed", "dask")
        # As tasks and not scattered, so that the scheduler can make them again when their worker is lost.
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            self._sent = {name: client.submit(_itself, cohort, pure=False) for name, cohort in cohorts.items()}

    def finish(self, batches: Iterable[Batch]) -> Generator[Finished, None, None]:
        waiting = iter(batches)
        running: dict[Future, Batch] = {}
        try:
            while True:
                # Enough to keep every worker busy, however many have joined by now.
                room = max(2, 2 * sum(self._client.nthreads().values())) - len(running)
                for batch in islice(waiting, max(0, room)):
                    cohort = self._sent[batch[0].dataset]
                    running[self._client.submit(run_batch, cohort, batch, self.placement, pure=False)] = batch
                if not running:
                    return
                done = next(self._distributed.as_completed(list(running), loop=self._client.loop))
                yield self._result(done, running.pop(done))
        finally:
            self._client.cancel(list(running))

    def close(self) -> None:
        self._client.cancel(list(self._sent.values()))

    def _result(self, done: "Future", batch: Batch) -> Finished:
        try:
            return done.result()
        except self._distributed.KilledWorker as error:
            # Dask has tried the batch on several workers, and lost each.
            if not all(isinstance(error, job.tolerated) for job in batch):
                raise ChildProcessError(_LOST) from error
            return Finished(batch, [FoldRecord(failure=cause(error)) for _ in batch], {})


def _itself(cohort: Cohort) -> Cohort:
    return cohort
