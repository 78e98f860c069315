"""A finished benchmark: its tables, the paper's summaries of them, and the writing of those with their figures."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pydantic import BaseModel, JsonValue, PositiveInt, ValidationError

from arise_jax.data.outcomes.scores import METRICS
from arise_jax.evaluation.statistics import (
    falling_ranks,
    friedman_test,
    jaccard_stability,
    nogueira_stability,
    sign_tests,
)
from arise_jax.report.benchmark import plot_atlas, plot_stability, plot_violins
from arise_jax.report.style import FIGURE_FORMATS, figure_files
from arise_jax.support.messages import InputError, counted, import_extra
from arise_jax.support.writing import to_tsv
from arise_jax.workflows.folders import OwnedFolder, Results, claimed
from arise_jax.workflows.report_files import write_all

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
_SCORES = [*METRICS, "composite"]
_NAMED = {"dataset": "datasets", "selector": "selectors", "classifier": "classifiers"}
_TABLES = ("overall", "by_dataset", "by_budget", "conditions", "stability", "friedman")
_FIGURES = (*(f"violins_{metric}" for metric in METRICS), "atlas", "jaccard")
_FILES = (
    *(f"{name}.tsv" for name in (*_TABLES, "sign_tests")),
    *(f"{name}.{ending}" for name in _FIGURES for ending in FIGURE_FORMATS),
)
_PDF_DATE = re.compile(rb"/CreationDate \(D:[^)]*\)")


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


@dataclass(frozen=True, repr=False)
class BenchmarkResult:
    """The tables of a benchmark's folder. A mean that would need a failed fold is NaN.

    Attributes
    ----------
    results : DataFrame
        The three metrics of each data set, repeat, fold, selector, budget and classifier.
    paths : DataFrame
        Each selector's features in each fold, step by step.
    splits : DataFrame
        The samples that each fold held out.
    folds : DataFrame
        Each fold's seed, and the versions of the libraries that ran it.
    failures : DataFrame
        The cause, for each selector that failed in a fold.
    manifest : dict
        The format's version, and the configuration.
    """

    results: pd.DataFrame
    paths: pd.DataFrame
    splits: pd.DataFrame
    folds: pd.DataFrame
    failures: pd.DataFrame
    manifest: dict[str, Any]

    def conditions(self) -> pd.DataFrame:
        """The mean over the folds, for each data set, selector, budget and classifier."""
        means = _mean(self.results, ["dataset", "selector", "budget", "classifier"], list(METRICS))
        return means.assign(composite=means.mean(axis=1, skipna=False))

    def by_dataset(self) -> pd.DataFrame:
        """The mean over budgets and classifiers. The composite is the mean of the three metrics."""
        return _mean(self.conditions(), ["dataset", "selector"], _SCORES)

    def by_budget(self) -> pd.DataFrame:
        """The mean over the classifiers, for each data set, selector and budget."""
        return _mean(self.conditions(), ["dataset", "selector", "budget"], _SCORES)

    def overall(self) -> pd.DataFrame:
        """Each selector's mean scores and mean ranks over the data sets, best first."""
        ranks = {f"{score}_rank": falling_ranks(self._table(score)).mean(skipna=False) for score in _SCORES}
        means = _mean(self.by_dataset(), ["selector"], _SCORES).assign(**ranks)
        return means.sort_values("composite", ascending=False, kind="stable")

    def friedman(self) -> pd.DataFrame:
        """Friedman's test of each metric. The data sets are its units, so with few of them it is exploratory."""
        tests = [friedman_test(self._table(metric)) for metric in METRICS]
        return pd.DataFrame(tests, pd.Index(METRICS, name="metric"), ["statistic", "p"]).assign(note=self.caveat)

    def sign_tests(self, reference: str | None = None) -> pd.DataFrame:
        """`reference`, by default the first selector, against each other one; Holm-adjusted within each metric."""
        reference = next(iter(self.manifest["configuration"]["selectors"])) if reference is None else reference
        tests = pd.concat({metric: sign_tests(self._table(metric), reference) for metric in METRICS}, names=["metric"])
        return tests.assign(reference=reference, note=self.caveat)

    def stability(self) -> pd.DataFrame:
        """The Jaccard and Nogueira stability of the panels over all folds, at each budget."""
        configuration, rows = self.manifest["configuration"], {}
        failed = set(zip(self.failures["dataset"], self.failures["selector"], strict=True))
        for (dataset, selector), steps in self.paths.groupby(["dataset", "selector"], observed=True):
            paths = [columns.tolist() for _, columns in steps.groupby(["repeat", "fold"])["column"]]
            for budget in [] if (dataset, selector) in failed else configuration["budgets"]:
                panels, n_features = [path[:budget] for path in paths], configuration["datasets"][dataset]["n_features"]
                rows[dataset, selector, budget] = jaccard_stability(panels), nogueira_stability(panels, n_features)
        index = self.by_budget().index
        return pd.DataFrame([rows.get(key, (np.nan, np.nan)) for key in index], index, ["jaccard", "nogueira"])

    @property
    def caveat(self) -> str:
        count = len(self.manifest["configuration"]["datasets"])
        return (
            f"Exploratory: the units are data sets, and with {count} no sign test can go below P = "
            f"{min(1, 2.0 ** (1 - count)):.3g}."
        )

    def describe_failures(self) -> str:
        groups = self.failures.groupby(["dataset", "selector"], observed=True)["cause"]
        lines = [f"{key[1]} on {key[0]}, {counted(len(causes), 'fold')}: {causes.iloc[0]}" for key, causes in groups]
        return "Some folds failed, and every mean that needs them is NaN. " + " | ".join(lines) if lines else ""

    def _table(self, score: str) -> pd.DataFrame:
        table = self.by_dataset()[score].unstack("selector")
        return table.set_axis(pd.Index(table.columns.tolist(), name="selector"), axis=1)


def load_benchmark(folder: str | Path) -> BenchmarkResult:
    """Read the folder of a benchmark that has run to its end."""
    folder, parquet = Path(folder), import_extra("pyarrow.parquet", "benchmark")
    manifest = read_manifest(folder)
    if not (folder / RESULTS).exists():
        raise InputError(f"The benchmark in {folder} has not finished. Run it again with the same settings to resume.")
    tables = {}
    for name, columns in TABLES.items():
        texts = [column for column, kind in columns.items() if kind == "string"]
        table = parquet.read_table(folder / name, read_dictionary=texts).to_pandas()
        # In the configuration's order, which the summaries and figures then keep.
        for column in _NAMED.keys() & columns.keys():
            table[column] = table[column].cat.set_categories(list(manifest["configuration"][_NAMED[column]]))
        tables[Path(name).stem] = table
    return BenchmarkResult(**tables, manifest=manifest)


def _mean(table: pd.DataFrame, keys: list[str], scores: list[str]) -> pd.DataFrame:
    groups = table.groupby(keys, observed=True)[scores]
    return groups.mean().where(groups.count().eq(groups.size(), axis=0))


def write_summaries(
    result: BenchmarkResult,
    folder: str | Path,
    *,
    reference: str | None = None,
    input_files: Sequence[str | Path] = (),
) -> None:
    """Write each summary as TSV and each figure as PDF and PNG.

    They replace the summaries that were written there before, but never a file that you made or changed.

    Parameters
    ----------
    result : BenchmarkResult
        From `run_benchmark` or `load_benchmark`.
    folder : str or Path
        Where to write them. Other files in it stay.
    reference : str, optional
        The selector of the sign tests and the atlas; by default the first.
    input_files : list of str or Path
        The files that the data came from, which are never replaced.
    """
    files = _summary_files(result, reference)
    with claimed(Path(folder), input_files) as owned:
        _recognise(owned, files)
        with owned.replacing(Results.SUMMARIES) as draft:
            write_all(draft, files)


def require_room_for_summaries(benchmark: Path, folder: Path, input_files: Sequence[str | Path]) -> None:
    """Stop before a benchmark runs, if its summaries could not be written to `folder` afterwards."""
    if not folder.exists():
        return
    with claimed(folder, input_files) as owned:
        if any(map(owned.is_unknown, _FILES)):
            with suppress(InputError):  # no benchmark has finished there, so the files are not its summaries
                _recognise(owned, _summary_files(load_benchmark(benchmark), reference=None))
        owned.require_free(_FILES, Results.SUMMARIES)


def _summary_files(result: BenchmarkResult, reference: str | None) -> dict[str, bytes]:
    tables = {"sign_tests": result.sign_tests(reference)} | {name: getattr(result, name)() for name in _TABLES}
    figures = {f"violins_{metric}": figure_files(plot_violins(tables["conditions"], metric)) for metric in METRICS}
    figures["atlas"] = figure_files(plot_atlas(tables["conditions"], reference))
    figures["jaccard"] = figure_files(plot_stability(tables["stability"]))
    files = {f"{name}.tsv": to_tsv(table.reset_index()).encode() for name, table in tables.items()}
    for name, by_ending in figures.items():
        files |= {f"{name}.{ending}": content for ending, content in by_ending.items()}
    return files


def _recognise(folder: OwnedFolder, files: dict[str, bytes]) -> None:
    def has_same_bytes_but_date(name: str) -> bool:
        return _PDF_DATE.sub(b"", (folder.path / name).read_bytes()) == _PDF_DATE.sub(b"", files[name])

    folder.adopt(files, Results.SUMMARIES, has_same_bytes_but_date)
