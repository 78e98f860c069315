"""A benchmark's folder: whose it is, which folds are done, and the tables made from them."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from itertools import islice, product
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import BaseModel, Field, FiniteFloat, NonNegativeInt, ValidationError

from arise_jax.data.cohort import Cohort
from arise_jax.data.outcomes.scores import METRICS, classification_metrics
from arise_jax.data.splits import OuterFold
from arise_jax.evaluation.running.fingerprint import Fingerprint, describe_data
from arise_jax.evaluation.running.jobs import FoldRecord, Job
from arise_jax.evaluation.running.runner import Store, current_versions
from arise_jax.support.cautions import Caution, caution
from arise_jax.support.messages import InputError, import_extra
from arise_jax.support.writing import written_atomically
from arise_jax.workflows.benchmark.result import BENCHMARK_FORMAT, MANIFEST, RESULTS, TABLES, read_manifest
from arise_jax.workflows.folders import FOLDS_ARE_KEPT, OwnedFolder, Results, claimed, contents

_ROWS_PER_GROUP = 2**15
_Metrics = Annotated[list[FiniteFloat], Field(min_length=len(METRICS), max_length=len(METRICS))]


class StoredFold(BaseModel):
    """By selector: its path and its budget × classifier × metric scores, or else why it failed."""

    seed: int
    test: list[NonNegativeInt]
    versions: dict[str, str]
    paths: dict[str, list[NonNegativeInt]]
    scores: dict[str, list[list[_Metrics]]]
    failures: dict[str, str]


@contextmanager
def open_benchmark_folder(
    path: Path,
    cohorts: Mapping[str, Cohort],
    folds: Mapping[str, Sequence[OuterFold]],
    settings: Mapping[str, object],
    input_files: Sequence[str | Path],
) -> Iterator["BenchmarkFolder"]:
    """Start a new run, resume the same one, or refuse."""
    import_extra("pyarrow.parquet", "benchmark")
    fingerprint = Fingerprint({"datasets": {name: describe_data(one) for name, one in cohorts.items()}, **settings})
    with claimed(path, input_files, lambda _: _require_ours(path, fingerprint)) as owned:
        if not (path / MANIFEST).exists():
            manifest = {
                "format_version": BENCHMARK_FORMAT,
                "versions": current_versions(),
                "configuration": fingerprint.with_defaults,
            }
            owned.store(MANIFEST, json.dumps(manifest, indent=2, allow_nan=False).encode())
        folder = BenchmarkFolder(owned, cohorts, folds, fingerprint.with_defaults)
        folder.require_room_for_tables()
        yield folder


def _require_ours(path: Path, fingerprint: Fingerprint) -> None:
    if not (path / MANIFEST).exists():
        if contents(path):
            raise InputError(f"{path} holds other files, and no benchmark. Choose a new or an empty folder.")
        return
    changed = fingerprint.differences(read_manifest(path)["configuration"])
    if changed:
        raise InputError(
            f"{path} holds a benchmark with other {' and '.join(changed)}; see its {MANIFEST}. "
            "Choose a new folder, or restore that configuration to resume."
        )


class BenchmarkFolder(Store):
    """It stores each fold as a file of JSON, and makes the tables from those files."""

    def __init__(
        self,
        owned: OwnedFolder,
        cohorts: Mapping[str, Cohort],
        folds: Mapping[str, Sequence[OuterFold]],
        configuration: Mapping[str, Any],
    ) -> None:
        self._owned = owned
        self._cohorts = cohorts
        self._folds = folds
        self._selectors: list[str] = list(configuration["selectors"])
        self._classifiers: list[str] = list(configuration["classifiers"])
        self._budgets: list[int] = configuration["budgets"]
        self._cautions_given: set[Caution] = set()
        self._arrow, self._parquet = import_extra("pyarrow", "benchmark"), import_extra("pyarrow.parquet", "benchmark")
        self._schemas = {name: self._arrow.schema(columns.items()) for name, columns in TABLES.items()}

    def has(self, jobs: Sequence[Job]) -> bool:
        """A fold with a failure is tried again: the cause may have been the machine. So is a changed one."""
        try:
            stored = self._read(jobs[0].dataset, jobs[0].fold)
        except (FileNotFoundError, ValidationError):
            return False
        return not stored.failures and self._is_whole(stored, self._cohorts[jobs[0].dataset])

    def save(self, jobs: Sequence[Job], records: Sequence[FoldRecord], versions: Mapping[str, str]) -> None:
        dataset, fold = jobs[0].dataset, jobs[0].fold
        truth = self._cohorts[dataset].labels.take(fold.split.test)
        test = fold.split.test.tolist()
        stored = StoredFold(seed=fold.seed, test=test, versions=dict(versions), paths={}, scores={}, failures={})
        for job, record in zip(jobs, records, strict=True):
            if len(record.path):
                stored.paths[job.method] = record.path.tolist()
            if record.failure is None:
                metrics = classification_metrics(truth.y, record.prefix_calls, truth.n_classes)
                stored.scores[job.method] = metrics.tolist()
            else:
                stored.failures[job.method] = record.failure
        if (self._owned.path / RESULTS).exists():
            self._owned.remove(RESULTS)
        self._owned.store(self._file(dataset, fold), json.dumps(stored.model_dump(), allow_nan=False).encode())

        for one in (one for record in records for one in record.cautions):
            if one not in self._cautions_given:
                self._cautions_given.add(one)
                caution(*one)

    def require_room_for_tables(self) -> None:
        """Stop before the long work if the tables could not be written after it."""
        try:
            self._owned.adopt(TABLES, Results.TABLES, self._has_rows_of_folds)
            needed = list(TABLES)
        except (FileNotFoundError, ValidationError):
            # A fold is lacking. The tables of a run that once finished can be told from others only when it is back.
            needed = [name for name in TABLES if not (self._owned.is_unknown(name) and self._has_our_form(name))]
        self._owned.require_free(needed, Results.TABLES)

    def write_tables(self) -> None:
        """Rows are streamed, so memory does not grow with them."""
        self._owned.adopt(TABLES, Results.TABLES, self._has_rows_of_folds)
        with self._owned.replacing(Results.TABLES, last=RESULTS, reassurance=FOLDS_ARE_KEPT) as draft:
            for name, schema in self._schemas.items():
                with written_atomically(draft / name) as file, self._parquet.ParquetWriter(file, schema) as writer:
                    for piece in self._pieces(name):
                        writer.write_table(piece)

    def _has_rows_of_folds(self, name: str) -> bool:
        if not self._has_our_form(name):
            return False
        expected = self._arrow.concat_tables([self._schemas[name].empty_table(), *self._pieces(name)])
        # A fold that was computed again may have met other versions of the libraries.
        columns = [column for column in TABLES[name] if column != "versions"]
        found = self._parquet.read_table(self._owned.path / name, columns=columns)
        # In pandas, for which the NaN of a failed fold equals itself.
        return found.to_pandas().equals(expected.select(columns).to_pandas())

    def _has_our_form(self, name: str) -> bool:
        with suppress(ValueError):  # it is no Parquet file
            return self._parquet.read_schema(self._owned.path / name).equals(self._schemas[name])
        return False

    def _pieces(self, name: str) -> Iterator[Any]:
        """The rows of that file, as Arrow tables of a bounded size."""
        rows = (
            (dataset, fold.repeat, fold.number, *rest)
            for dataset, folds in self._folds.items()
            for fold in folds
            for rest in self._rows(Path(name).stem, self._read(dataset, fold), self._cohorts[dataset])
        )
        while group := list(islice(rows, _ROWS_PER_GROUP)):
            yield self._arrow.table(list(zip(*group, strict=True)), schema=self._schemas[name])

    def _rows(self, table: str, stored: StoredFold, cohort: Cohort) -> Iterator[tuple[object, ...]]:
        if table == "splits":
            samples = cohort.samples
            yield from ((row, str(samples[row])) for row in stored.test)
        elif table == "folds":
            yield stored.seed, json.dumps(stored.versions)
        elif table == "failures":
            yield from stored.failures.items()
        elif table == "paths":
            for selector, path in stored.paths.items():
                for step, column in enumerate(path, start=1):
                    yield selector, step, column, str(cohort.features[column])
        else:
            conditions = list(product(self._budgets, self._classifiers))
            # A failed selector keeps its rows, as NaN, so that they cannot go unnoticed.
            unknown = np.full((len(conditions), len(METRICS)), np.nan)
            for selector in self._selectors:
                scores = np.reshape(stored.scores.get(selector, unknown), unknown.shape).tolist()
                for condition, values in zip(conditions, scores, strict=True):
                    yield selector, *condition, *values

    def _is_whole(self, stored: StoredFold, cohort: Cohort) -> bool:
        if not set(stored.scores) == set(stored.paths) == set(self._selectors):
            return False
        shape = [len(self._classifiers)] * len(self._budgets)
        has_all_scores = all(list(map(len, scores)) == shape for scores in stored.scores.values())
        return has_all_scores and all(path and max(path) < cohort.n_features for path in stored.paths.values())

    def _file(self, dataset: str, fold: OuterFold) -> str:
        # By number, since a data set's name may be no valid file name.
        return f"folds/{list(self._cohorts).index(dataset)}-{fold.repeat}-{fold.number}.json"

    def _read(self, dataset: str, fold: OuterFold) -> StoredFold:
        stored = StoredFold.model_validate_json(self._owned.read(self._file(dataset, fold)))
        if (stored.seed, stored.test) != (fold.seed, fold.split.test.tolist()):
            raise InputError(
                f"{self._owned.path} holds other splits of {dataset!r}, made with {stored.versions}. "
                "Resume with those versions, or choose a new folder."
            )
        return stored
