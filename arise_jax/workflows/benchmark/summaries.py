"""Writing a benchmark's summaries and figures."""

import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from arise_jax.data.outcomes.metrics import METRICS
from arise_jax.report.benchmark import plot_atlas, plot_stability, plot_violins
from arise_jax.report.style import FIGURE_FORMATS, figure_files
from arise_jax.support.errors import InputError
from arise_jax.support.writing import to_tsv
from arise_jax.workflows.benchmark.result import BenchmarkResult, load_benchmark
from arise_jax.workflows.folders import OwnedFolder, Results, claimed
from arise_jax.workflows.report_files import write_all

_TABLES = ("overall", "by_dataset", "by_budget", "conditions", "stability", "friedman")
_FIGURES = (*(f"violins_{metric}" for metric in METRICS), "atlas", "jaccard")
_FILES = (
    *(f"{name}.tsv" for name in (*_TABLES, "sign_tests")),
    *(f"{name}.{ending}" for name in _FIGURES for ending in FIGURE_FORMATS),
)
_PDF_DATE = re.compile(rb"/CreationDate \(D:[^)]*\)")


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
