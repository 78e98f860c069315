"""Running a benchmark."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd
from tqdm import tqdm

from arise_jax.classifiers.lineup import Lineup, named_classifiers
from arise_jax.compute.parameters import check_count, check_counts, check_number
from arise_jax.compute.runtime import find_devices
from arise_jax.data.dataset import Dataset
from arise_jax.data.inputs import make_dataset
from arise_jax.errors import InputError
from arise_jax.evaluation.entrants import check_entrant
from arise_jax.evaluation.folds import OuterFold, Protocol, bytes_per_fold, outer_folds
from arise_jax.selection.arise import ARISESelector
from arise_jax.selection.filters import FilterSelector
from arise_jax.workflows.benchmark.fingerprint import describe, describe_data
from arise_jax.workflows.benchmark.folder import Folder
from arise_jax.workflows.benchmark.result import BenchmarkResult, load_benchmark
from arise_jax.workflows.benchmark.workers import Batch, Work, run_locally, run_on_cluster

# A CPU gains nothing from larger batches, and an interruption would lose more.
_CPU_FOLDS, _ACCELERATOR_FOLDS = 5, 25


def paper_selectors() -> dict[str, Any]:
    """ARISE and the paper's six comparators, by name."""
    names = ["POS", "Fisher", "SNR", "Welch", "Bhattacharyya", "MI"]
    return {"ARISE": ARISESelector()} | {name: FilterSelector(name.lower()) for name in names}


def run_benchmark(
    datasets: Mapping[str, tuple[Any, ...]],
    out: str | Path,
    *,
    selectors: Mapping[str, Any] | None = None,
    classifiers: Lineup = "batched",
    budgets: Sequence[int] = (1, 5, 10, 15, 20, 25, 30, 35),
    folds: int = 5,
    repeats: int = 50,
    seed: int = 0,
    n_jobs: int | None = None,
    scheduler: Any = None,
    device: str | None = None,
    batch_size: int | None = None,
    memory_gb: float = 1.0,
    progress: bool = True,
) -> BenchmarkResult:
    """Score the prefixes of every selector's path in repeated cross-validation. The defaults are the ARISE paper's.

    Finished folds are stored in `out` at once, and the same call resumes from them.

    Parameters
    ----------
    datasets : by name, (X, y) or (X, y, groups), as a selector's `fit` takes them.
    out : a new or empty folder, or that of an earlier run with the same data and settings.
    selectors : by name; by default `paper_selectors()`. Each is one of this package's, one of scikit-learn's kind, or
        a function of X and y that returns column positions, best first. A function also gets `n_features`, `groups`
        and `random_state` if it has such parameters.
    classifiers : as for `ARISESelector`.
    budgets : the panel sizes.
    folds, repeats, seed : the cross-validation, which all selectors share. Each fold's seed also seeds its selectors.
    n_jobs : the number of worker processes on this machine, as in joblib.
    scheduler : a Dask scheduler's address, or a `Client`, to run on its workers instead.
    device, batch_size : as for `ARISESelector`, on each worker.
    memory_gb : about how much the folds of one batch may hold in a worker's memory. A batch has at least one.
    progress : whether to show a bar on standard error.

    The parameters from `n_jobs` on change no result.
    """
    protocol = _protocol(paper_selectors() if selectors is None else selectors, classifiers, budgets)
    for name, value, least in [("folds", folds, 2), ("repeats", repeats, 1), ("seed", seed, 0)]:
        check_count(name, value, least)
    check_number("memory_gb", memory_gb)
    if batch_size is not None:
        check_count("batch_size", batch_size)
    if scheduler is not None and n_jobs is not None:
        raise InputError("Give either a scheduler or a number of jobs. A cluster has its own number of workers.")
    if scheduler is None and device is not None and n_jobs in (None, 1):
        find_devices(device)
    _check_names("datasets", datasets)
    sets = {name: _BenchmarkSet.of(name, given, folds, repeats, seed) for name, given in datasets.items()}

    configuration = {"datasets": {name: describe_data(one.data, one.features) for name, one in sets.items()}}
    configuration |= describe({**vars(protocol), "folds": folds, "repeats": repeats, "seed": seed})
    folder = Folder(Path(out), configuration)
    done = [folder.is_done(name, fold) for name, one in sets.items() for fold in one]

    on_cpu = (
        device.startswith("cpu") if device else bool(scheduler or n_jobs) or find_devices(None)[0].platform == "cpu"
    )
    batches = _batches(sets, folder, memory_gb, _CPU_FOLDS if on_cpu else _ACCELERATOR_FOLDS)
    works = {name: Work(one.data, one.features, protocol, device, batch_size) for name, one in sets.items()}
    running = run_locally(works, batches, n_jobs) if scheduler is None else run_on_cluster(works, batches, scheduler)
    bar = tqdm(total=len(done), initial=sum(done), unit="fold", smoothing=0, disable=not progress)
    with closing(running), bar:
        for batch, outcomes, versions in running:
            for fold, outcome in zip(batch.folds, outcomes, strict=True):
                folder.save(batch.dataset, fold, outcome, versions)
            bar.update(len(outcomes))

    folder.write_tables(sets, {name: (one.samples, one.features) for name, one in sets.items()})
    result = load_benchmark(out)
    if len(result.failures):
        warnings.warn(result.describe_failures(), stacklevel=2)
    return result


@dataclass(frozen=True)
class _BenchmarkSet:
    """A checked data set. Iterating makes its folds anew, so that none need be kept."""

    data: Dataset
    samples: pd.Index
    features: pd.Index
    n_folds: int
    repeats: int
    seed: int

    @classmethod
    def of(cls, name: str, given: Any, n_folds: int, repeats: int, seed: int) -> "_BenchmarkSet":
        try:
            if not isinstance(given, tuple | list) or len(given) not in (2, 3):
                raise InputError("Give it as (X, y) or (X, y, groups).")
            data, X = make_dataset(*given), given[0]
            named = isinstance(X, pd.DataFrame)
            samples = X.index if named else pd.RangeIndex(data.n_samples)
            features = X.columns if named else pd.Index([f"x{column}" for column in range(data.n_features)])
            made = cls(data, samples, features, n_folds, repeats, seed)
            sum(1 for _ in made)  # a split that cannot be made should fail before the folder exists
        except ValueError as error:
            raise InputError(f"Data set {name!r}: {error}") from error
        return made

    def __iter__(self) -> Iterator[OuterFold]:
        for repeat in range(self.repeats):
            yield from outer_folds(self.data, self.n_folds, repeat, self.seed)


def _protocol(selectors: Mapping[str, Any], classifiers: Lineup, budgets: Sequence[int]) -> Protocol:
    _check_names("selectors", selectors)
    for name, selector in selectors.items():
        check_entrant(name, selector)
    check_counts("budgets", budgets)
    return Protocol(dict(selectors), named_classifiers(classifiers), sorted({int(budget) for budget in budgets}))


def _check_names(argument: str, named: Any) -> None:
    if not isinstance(named, Mapping) or not named or not all(isinstance(name, str) for name in named):
        raise InputError(f"{argument} must be a dict with at least one entry, whose keys are names.")


def _batches(sets: Mapping[str, _BenchmarkSet], folder: Folder, memory_gb: float, most: int) -> Iterator[Batch]:
    """The data sets take turns, which makes the time so far a fair guide to the time remaining."""

    def unfinished(name: str) -> Iterator[OuterFold]:
        return (fold for fold in sets[name] if not folder.is_done(name, fold))

    sizes = {name: max(1, min(most, int(memory_gb * 1e9 / bytes_per_fold(one.data)))) for name, one in sets.items()}
    waiting = {name: unfinished(name) for name in sets}
    while turn := [(name, folds) for name in sets if (folds := list(islice(waiting[name], most)))]:
        for name, folds in turn:
            yield from (Batch(name, folds[start : start + sizes[name]]) for start in range(0, len(folds), sizes[name]))
