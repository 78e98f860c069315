"""The one loop of every analysis: skip the jobs that are stored, run the others in batches, and store them."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from itertools import groupby
from typing import Protocol

from arise_jax.evaluation.running.executors import Executor
from arise_jax.evaluation.running.jobs import FoldRecord, Job, Place
from arise_jax.evaluation.running.worker import Batch


class Store(Protocol):
    """It gets the jobs of one place at a time. Only the caller's process uses it, so workers need no files."""

    def has(self, jobs: Sequence[Job]) -> bool: ...

    def save(self, jobs: Sequence[Job], records: Sequence[FoldRecord], versions: Mapping[str, str]) -> None:
        """`versions` are those of the libraries that ran the jobs."""


class MemoryStore(Store):
    def __init__(self) -> None:
        self.records: dict[Place, dict[str, FoldRecord]] = {}

    def has(self, jobs: Sequence[Job]) -> bool:
        return jobs[0].place in self.records

    def save(self, jobs: Sequence[Job], records: Sequence[FoldRecord], versions: Mapping[str, str]) -> None:
        self.records[jobs[0].place] = {job.method: record for job, record in zip(jobs, records, strict=True)}

    def record(self, job: Job) -> FoldRecord:
        return self.records[job.place][job.method]


def run(
    jobs: Iterable[Job],
    store: Store,
    executor: Executor,
    on_stored: Callable[[], object],
    *,
    places_on_cpu: int,
    n_searches: int | None = None,
) -> None:
    """The jobs of one place must follow each other. `on_stored` is called for each place that is newly stored.

    `places_on_cpu` is the most in a batch there. More keep the cores busier, but an interruption loses more.
    `n_searches` is for places that find just so many greedy paths without ARISE, and so need little memory.
    """
    waiting = (together for together in by_place(jobs) if not store.has(together))
    batches = _batches(waiting, lambda dataset: executor.places_per_batch(dataset, places_on_cpu, n_searches))
    with closing(executor.finish(batches)) as finished:
        for batch, records, versions in finished:
            remaining = iter(records)
            for together in by_place(batch):
                store.save(together, [next(remaining) for _ in together], versions)
                on_stored()


def by_place(jobs: Iterable[Job]) -> Iterator[list[Job]]:
    return (list(together) for _, together in groupby(jobs, key=lambda job: job.place))


def _batches(places: Iterable[list[Job]], n_places: Callable[[str], int]) -> Iterator[Batch]:
    """Each data set fills batches of its own."""
    filling: dict[str, list[list[Job]]] = defaultdict(list)
    for together in places:
        dataset = together[0].dataset
        filling[dataset].append(together)
        if len(filling[dataset]) == n_places(dataset):
            yield [job for place in filling.pop(dataset) for job in place]
    for rest in filling.values():
        yield [job for place in rest for job in place]
