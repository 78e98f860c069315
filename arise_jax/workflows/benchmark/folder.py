"""A benchmark's folder: whose it is, which folds are done, and the tables made from them."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import islice, product
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import ValidationError

from arise_jax.compute.atomic import write_json, written_atomically
from arise_jax.compute.cautions import Caution, caution
from arise_jax.data.cohort import Cohort
from arise_jax.data.metrics import METRICS, classification_metrics
from arise_jax.errors import InputError
from arise_jax.evaluation.fingerprint import Fingerprint, describe_data
from arise_jax.evaluation.folds import OuterFold
from arise_jax.evaluation.jobs import FoldRecord, Job
from arise_jax.evaluation.runner import Store
from arise_jax.evaluation.worker import current_versions
from arise_jax.extras import import_extra
from arise_jax.workflows.benchmark.formats import FORMAT_VERSION, MANIFEST, TABLES, StoredFold, read_manifest
from arise_jax.workflows.folders import claimed, contents

_ROWS_PER_GROUP = 2**15


@contextmanager
def open_folder(path: Path, cohorts: Mapping[str, Cohort], settings: Mapping[str, object]) -> Iterator["Folder"]:
    """Start a new run, resume the same one, or refuse."""
    import_extra("pyarrow.parquet", "benchmark")
    fingerprint = Fingerprint.of({"datasets": {name: describe_data(one) for name, one in cohorts.items()}, **settings})
    # Once before the lock, which should not be left in a stranger's folder.
    _require_ours(path, fingerprint)
    with claimed(path):
        _require_ours(path, fingerprint)
        if not (path / MANIFEST).exists():
            manifest = {
                "format_version": FORMAT_VERSION,
                "versions": current_versions(),
                "configuration": fingerprint.with_defaults,
            }
            write_json(path / MANIFEST, manifest, indent=2)
        (path / "folds").mkdir(exist_ok=True)
        yield Folder(path, cohorts, fingerprint.with_defaults)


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


class Folder(Store):
    def __init__(self, path: Path, cohorts: Mapping[str, Cohort], configuration: Mapping[str, Any]) -> None:
        self._path = path
        self._cohorts = cohorts
        self._selectors: list[str] = list(configuration["selectors"])
        self._classifiers: list[str] = list(configuration["classifiers"])
        self._budgets: list[int] = configuration["budgets"]
        self._cautions_given: set[Caution] = set()

    def has(self, jobs: Sequence[Job]) -> bool:
        """A fold with a failure is tried again: the cause may have been the machine. So is a damaged one."""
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
                stored.scores[job.method] = classification_metrics(
                    truth.y, record.prefix_calls, truth.n_classes
                ).tolist()
            else:
                stored.failures[job.method] = record.failure
        (self._path / "results.parquet").unlink(missing_ok=True)
        write_json(self._file(dataset, fold), stored.model_dump())

        for one in (one for record in records for one in record.cautions):
            if one not in self._cautions_given:
                self._cautions_given.add(one)
                caution(*one)

    def write_tables(self, folds: Mapping[str, Sequence[OuterFold]]) -> None:
        """Rows are streamed, so memory does not grow with them."""
        arrow, parquet = import_extra("pyarrow", "benchmark"), import_extra("pyarrow.parquet", "benchmark")
        for table, columns in TABLES.items():
            schema = arrow.schema(columns.items())
            rows = (
                (dataset, fold.repeat, fold.number, *rest)
                for dataset in folds
                for fold in folds[dataset]
                for rest in self._rows(table, self._read(dataset, fold), self._cohorts[dataset])
            )
            with (
                written_atomically(self._path / f"{table}.parquet") as file,
                parquet.ParquetWriter(file, schema) as writer,
            ):
                for group in _in_groups(rows):
                    writer.write_table(arrow.table(list(zip(*group, strict=True)), schema=schema))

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

    def _file(self, dataset: str, fold: OuterFold) -> Path:
        # By number, since a data set's name may be no valid file name.
        return self._path / "folds" / f"{list(self._cohorts).index(dataset)}-{fold.repeat}-{fold.number}.json"

    def _read(self, dataset: str, fold: OuterFold) -> StoredFold:
        stored = StoredFold.model_validate_json(self._file(dataset, fold).read_bytes())
        if (stored.seed, stored.test) != (fold.seed, fold.split.test.tolist()):
            raise InputError(
                f"{self._path} holds other splits of {dataset!r}, made with {stored.versions}. "
                "Resume with those versions, or choose a new folder."
            )
        return stored


def _in_groups(rows: Iterator[tuple[object, ...]]) -> Iterator[list[tuple[object, ...]]]:
    return iter(lambda: list(islice(rows, _ROWS_PER_GROUP)), [])
