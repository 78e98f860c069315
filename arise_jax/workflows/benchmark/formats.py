"""What the files of a benchmark's folder hold."""

from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, Field, FiniteFloat, JsonValue, NonNegativeInt, PositiveInt, ValidationError

from arise_jax.data.outcomes.metrics import METRICS
from arise_jax.support.errors import InputError

BENCHMARK_FORMAT = 1
MANIFEST = "benchmark.json"
RESULTS = "results.parquet"
"""The table that is written last, so that its presence says that the run has ended."""

_FOLD = {"dataset": "string", "repeat": "int32", "fold": "int32"}
_METRICS = dict.fromkeys(METRICS, "float64")
TABLES = {
    "splits.parquet": _FOLD | {"row": "int32", "sample": "string"},
    "folds.parquet": _FOLD | {"seed": "int64", "versions": "string"},
    "paths.parquet": _FOLD | {"selector": "string", "step": "int32", "column": "int64", "feature": "string"},
    "failures.parquet": _FOLD | {"selector": "string", "cause": "string"},
    RESULTS: _FOLD | {"selector": "string", "budget": "int32", "classifier": "string"} | _METRICS,
}

_Metrics = Annotated[list[FiniteFloat], Field(min_length=len(METRICS), max_length=len(METRICS))]


class StoredFold(BaseModel):
    """By selector: its path and its budget × classifier × metric scores, or else why it failed."""

    seed: int
    test: list[NonNegativeInt]
    versions: dict[str, str]
    paths: dict[str, list[NonNegativeInt]]
    scores: dict[str, list[list[_Metrics]]]
    failures: dict[str, str]


class _Version(BaseModel):
    format_version: PositiveInt


class _StoredDataset(BaseModel, extra="allow"):
    n_samples: PositiveInt
    n_features: PositiveInt


class _Configuration(BaseModel, extra="allow"):
    datasets: dict[str, _StoredDataset]
    selectors: dict[str, JsonValue]
    classifiers: dict[str, JsonValue]
    budgets: list[PositiveInt]


class _Manifest(_Version):
    versions: dict[str, str]
    configuration: _Configuration


def read_manifest(folder: Path) -> dict[str, Any]:
    try:
        text = (folder / MANIFEST).read_bytes()
        found = _Version.model_validate_json(text).format_version
        if found > BENCHMARK_FORMAT:
            raise InputError(
                f"{folder} has format {found}, and this release reads up to {BENCHMARK_FORMAT}. Upgrade arise-jax."
            )
        return _Manifest.model_validate_json(text).model_dump()
    except (FileNotFoundError, ValidationError) as error:
        raise InputError(f"{folder} is not a benchmark's folder: it has no readable {MANIFEST}.") from error
