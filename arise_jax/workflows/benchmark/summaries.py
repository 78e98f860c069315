"""Writing a benchmark's summaries and figures."""

from pathlib import Path

from arise_jax.compute.atomic import written_atomically
from arise_jax.data.metrics import METRICS
from arise_jax.io.tables import to_tsv
from arise_jax.report.benchmark import plot_atlas, plot_stability, plot_violins
from arise_jax.report.style import save_figure
from arise_jax.workflows.benchmark.result import BenchmarkResult


def write_summaries(result: BenchmarkResult, folder: str | Path, *, reference: str | None = None) -> None:
    """Write each summary as TSV and each figure as PDF and PNG, replacing files of the same names.

    `reference` is the selector of the sign tests and the atlas; by default the first.
    """
    folder = Path(folder)
    names = ["overall", "by_dataset", "by_budget", "conditions", "stability", "friedman"]
    tables = {"sign_tests": result.sign_tests(reference)} | {name: getattr(result, name)() for name in names}
    folder.mkdir(parents=True, exist_ok=True)
    for name, table in tables.items():
        with written_atomically(folder / f"{name}.tsv") as file:
            file.write(to_tsv(table.reset_index()).encode())
    for metric in METRICS:
        save_figure(plot_violins(tables["conditions"], metric), folder / f"violins_{metric}")
    save_figure(plot_atlas(tables["conditions"], reference), folder / "atlas")
    save_figure(plot_stability(tables["stability"]), folder / "jaccard")
