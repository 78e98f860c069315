"""The time and peak memory of a first ARISE fit on large simulated matrices, each in a new process.

    python -m bench.scale [SAMPLESxFEATURESxCLASSES ...] [--plot PNG]

The memory is that of the whole process, with the matrix. Compilation is included, and the cache is off.
"""

import argparse
import multiprocessing
import resource
import time
from pathlib import Path

import pandas as pd

from bench.common import machine, simulate
from bench.phases import PhaseTimes

BY_FEATURES = [(200, 8_500, 4), (200, 85_000, 4), (200, 850_000, 4)]
BY_SAMPLES = [(200, 20_000, 5), (630, 20_000, 5), (2_000, 20_000, 5)]


def measure(shape: tuple[int, int, int]) -> dict[str, float]:
    import jax

    from arise_jax import ARISESelector

    jax.config.update("jax_enable_compilation_cache", False)
    (X, y), phases, start = simulate(*shape), PhaseTimes.attached(), time.perf_counter()
    path = ARISESelector(35).fit(X, y).path_
    return {
        "seconds": time.perf_counter() - start,
        "in the race": sum(seconds[0] for name, seconds in phases.seconds.items() if name.startswith("Race")),
        "peak GB": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9,
        "matrix GB": X.nbytes / 1e9,
        "true markers of 35": (path < 40).sum(),
    }


def plot(table: pd.DataFrame, file: Path) -> None:
    from arise_jax.report.style import colour, styled

    with styled() as pyplot:
        figure, axes = pyplot.subplots(1, 2, figsize=(7, 2.8), sharey=True)
        for ax, shapes, name in zip(axes, (BY_FEATURES, BY_SAMPLES), ("features", "samples"), strict=True):
            rows = table.loc[shapes].reset_index()
            ax.plot(rows[name], rows["seconds"], "o-", color=colour(0), label="whole first fit")
            ax.plot(rows[name], rows["in the race"], ".-", color=colour(1), label="the race's classifiers")
            ax.set(xscale="log", yscale="log", xlabel=name.capitalize(), ylim=(1, 100))
            ax.set_xticks(rows[name], [f"{size:,}" for size in rows[name]])
            ax.yaxis.set_major_formatter("{x:g}")  # the default is mathtext, which our style switches off
            ax.minorticks_off()
        axes[0].set(ylabel="Seconds", title="200 samples, 4 classes")
        axes[1].set(title="20,000 features, 5 classes")
        axes[0].legend(loc="upper left")
        figure.savefig(file, dpi=130)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("shapes", type=lambda text: tuple(map(int, text.split("x"))), nargs="*")
    parser.add_argument("--plot", type=Path)
    arguments = parser.parse_args()
    shapes = arguments.shapes or [*BY_FEATURES, *BY_SAMPLES, (300, 10_000, 20), (400, 2_000, 40)]
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        index = pd.MultiIndex.from_tuples(shapes, names=["samples", "features", "classes"])
        table = pd.DataFrame([pool.apply(measure, [shape]) for shape in shapes], index)
    print(f"On {machine()}\n{table.round(2).to_string()}")
    if arguments.plot:
        plot(table, arguments.plot)
