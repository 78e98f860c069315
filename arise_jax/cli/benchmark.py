"""`arise-jax benchmark`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Exit, Option

from arise_jax.cli import options
from arise_jax.cli.console import note, prepare_jax, resumable, show_table
from arise_jax.cli.options import Text, Texts, many, one


def benchmark(
    context: Context,
    config: Annotated[Path, Argument(help="A TOML file that names the data sets and the selectors.")],
    out: Annotated[Path, one("FOLDER", "A new folder, or that of the same run, to resume it.")],
    dataset: Annotated[Texts, many("NAME", "Run only this data set.")] = None,
    data: Annotated[Path | None, one("FOLDER", "Read the paper's R files, and .npz files, from here.")] = None,
    n_jobs: options.Jobs = None,
    scheduler: options.SchedulerAddress = None,
    device: Annotated[Text, one("NAME", "cpu, gpu, gpu:1 or gpu:all, on each worker.")] = None,
    batch_size: Annotated[int | None, Option(metavar="N", min=1, help="The most tasks in one kernel call.")] = None,
    memory: Annotated[float, one("GB", "What one batch of folds may hold in memory.")] = 1.0,
) -> None:
    """Compare selectors in repeated cross-validation, as the ARISE paper does.

    Writes the results, summaries and figures to FOLDER, and prints each selector's mean scores. The same command
    resumes an interrupted run. The exit status is 1 if any fold failed.
    """
    from arise_jax.support.messages import import_extra
    from arise_jax.workflows.benchmark.config import read_config
    from arise_jax.workflows.benchmark.result import require_room_for_summaries, write_summaries
    from arise_jax.workflows.benchmark.run import run_benchmark

    import_extra("matplotlib", "benchmark").use("Agg")
    arguments = read_config(config, note, only=dataset or (), data_folder=data)
    summary, input_files = out / "summary", arguments["input_files"]
    require_room_for_summaries(out, summary, input_files)
    prepare_jax(device)
    with resumable():
        result = run_benchmark(
            out=out,
            n_jobs=n_jobs,
            scheduler=scheduler,
            device=device,
            batch_size=batch_size,
            memory_gb=memory,
            **arguments,
        )
    write_summaries(result, summary, input_files=input_files)
    note(f"Summaries, tests and figures are in {summary}. {result.caveat}")
    show_table(result.overall().iloc[:, [0, 1, 2, 3, -1]].reset_index())
    raise Exit(int(len(result.failures) > 0))
