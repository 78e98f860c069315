"""A benchmark's folder: whose it is, which folds are done, and the tables made from them."""

import json
from collections.abc import Iterable, Iterator, Mapping
from importlib.metadata import version
from itertools import islice, product
from pathlib import Path
from platform import python_version
from typing import Any

import numpy as np
import pandas as pd

from arise_jax import __version__
from arise_jax.compute.atomic import PARTIAL, write_json, written_atomically
from arise_jax.data.metrics import METRICS
from arise_jax.errors import InputError
from arise_jax.evaluation.folds import FoldOutcome, OuterFold
from arise_jax.extras import import_extra

FORMAT_VERSION = 1
MANIFEST = "benchmark.json"

_FOLD = {"dataset": "string", "repeat": "int32", "fold": "int32"}
TABLES = {
    "splits": _FOLD | {"row": "int32", "sample": "string"},
    "folds": _FOLD | {"seed": "int64", "versions": "string"},
    "paths": _FOLD | {"selector": "string", "step": "int32", "column": "int64", "feature": "string"},
    "failures": _FOLD | {"selector": "string", "cause": "string"},
    # Last, since its presence says that the run has ended.
    "results": _FOLD
    | {"selector": "string", "budget": "int32", "classifier": "string"}
    | dict.fromkeys(METRICS, "float64"),
}
_ROWS_PER_GROUP = 2**15


def current_versions() -> dict[str, str]:
    libraries = {name: version(name) for name in ("jax", "numpy", "scipy", "scikit-learn")}
    return {"arise-jax": __version__, "python": python_version(), **libraries}


def read_manifest(path: Path) -> dict[str, Any]:
    try:
        manifest = json.loads((path / MANIFEST).read_bytes())
        found = int(manifest["format_version"])
    except (FileNotFoundError, ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path} is not a benchmark's folder: it has no readable {MANIFEST}.") from error
    if found > FORMAT_VERSION:
        raise InputError(
            f"{path} has format {found}, and this release reads up to {FORMAT_VERSION}. Upgrade arise-jax."
        )
    return manifest


class Folder:
    """Opening it starts a new run, resumes the same one, or refuses."""

    def __init__(self, path: Path, configuration: dict[str, Any]) -> None:
        self._arrow, self._parquet = (import_extra(name, "benchmark") for name in ("pyarrow", "pyarrow.parquet"))
        self.path, self._configuration = path, configuration
        if (path / MANIFEST).exists():
            self._require_same(read_manifest(path)["configuration"])
        elif path.exists() and any(file.suffix != PARTIAL for file in path.iterdir()):
            raise InputError(f"{path} holds other files, and no benchmark. Choose a new or an empty folder.")
        else:
            path.mkdir(parents=True, exist_ok=True)
            manifest = {
                "format_version": FORMAT_VERSION,
                "versions": current_versions(),
                "configuration": configuration,
            }
            write_json(path / MANIFEST, manifest, indent=2)
        (path / "folds").mkdir(exist_ok=True)

    def is_done(self, dataset: str, fold: OuterFold) -> bool:
        """A fold with a failure is tried again: the cause may have been the machine."""
        record = self._read(dataset, fold)
        return record is not None and not record["failures"]

    def save(self, dataset: str, fold: OuterFold, outcome: FoldOutcome, versions: dict[str, str]) -> None:
        (self.path / "results.parquet").unlink(missing_ok=True)
        record = {"seed": fold.seed, "test": fold.split.test.tolist(), "versions": versions, **outcome._asdict()}
        write_json(self._file(dataset, fold), record)

    def write_tables(
        self, folds: Mapping[str, Iterable[OuterFold]], labels: Mapping[str, tuple[pd.Index, pd.Index]]
    ) -> None:
        """`labels` are each data set's samples and features. Rows are streamed, so memory does not grow with them."""
        for table, columns in TABLES.items():
            schema = self._arrow.schema(columns.items())
            rows = (
                (name, fold.repeat, fold.fold, *rest)
                for name in folds
                for fold in folds[name]
                for rest in self._rows(table, self._read(name, fold), *labels[name])
            )
            with (
                written_atomically(self.path / f"{table}.parquet") as file,
                self._parquet.ParquetWriter(file, schema) as writer,
            ):
                while group := list(islice(rows, _ROWS_PER_GROUP)):
                    writer.write_table(self._arrow.table(list(zip(*group, strict=True)), schema=schema))

    def _rows(self, table: str, record: Any, samples: pd.Index, features: pd.Index) -> Iterator[tuple[Any, ...]]:
        if table == "splits":
            yield from ((row, str(samples[row])) for row in record["test"])
        elif table == "folds":
            yield record["seed"], json.dumps(record["versions"])
        elif table == "failures":
            yield from record["failures"].items()
        elif table == "paths":
            for selector, path in record["paths"].items():
                yield from (
                    (selector, step, column, str(features[column])) for step, column in enumerate(path, start=1)
                )
        else:
            # A failed selector keeps its rows, as NaN, so that they cannot go unnoticed.
            conditions = list(product(self._configuration["budgets"], self._configuration["classifiers"]))
            for selector in self._configuration["selectors"]:
                scores = np.reshape(record["scores"].get(selector, np.full((len(conditions), 3), np.nan)), (-1, 3))
                yield from ((selector, *key, *values) for key, values in zip(conditions, scores.tolist(), strict=True))

    def _file(self, dataset: str, fold: OuterFold) -> Path:
        # By number, since a data set's name may be no valid file name.
        return (
            self.path
            / "folds"
            / f"{list(self._configuration['datasets']).index(dataset)}-{fold.repeat}-{fold.fold}.json"
        )

    def _read(self, dataset: str, fold: OuterFold) -> dict[str, Any] | None:
        try:
            record = json.loads(self._file(dataset, fold).read_bytes())
        except (FileNotFoundError, ValueError):
            return None
        if (record["seed"], record["test"]) != (fold.seed, fold.split.test.tolist()):
            raise InputError(
                f"{self.path} holds other splits of {dataset!r}, made with {record['versions']}. "
                "Resume with those versions, or choose a new folder."
            )
        return record

    def _require_same(self, stored: dict[str, Any]) -> None:
        # As text, so that the order of data sets, selectors and classifiers counts too.
        if changed := [
            key for key, new in self._configuration.items() if json.dumps(stored.get(key)) != json.dumps(new)
        ]:
            raise InputError(
                f"{self.path} holds a benchmark with other {' and '.join(changed)}; see its {MANIFEST}. "
                "Choose a new folder, or restore that configuration to resume."
            )
