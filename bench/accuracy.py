"""Pair error, ARISE and six peers on public data, in 5 × 3 shared folds. Needs the extra 'peers'.

    python -m bench.accuracy FOLDER_OF_NPZ --out FOLDER [--sets untouched] [--selectors NAME ...] [--plot PNG]

Each selector has its own benchmark folder, so that one can be run again without the slow peers.
"""

import argparse
from pathlib import Path
from typing import Any

import pandas as pd

import arise_jax
from arise_jax.report.style import colour, styled
from bench import peers
from bench.accuracy_sets import SETS, load_sets

PEERS = {
    "ANOVA F": peers.anova,
    "mRMR": peers.mrmr,
    "ReliefF": peers.quick_relieff,
    "Forest importance": peers.forest_importance,
    "L1 logistic": peers.l1_logistic,
    "SVM-RFE": peers.svm_rfe,
}
OURS = {"Pair error": "PairErrorSelector", "ARISE": "ARISESelector"}


def run(name: str, sets: dict[str, Any], out: Path, n_jobs: int | None) -> arise_jax.BenchmarkResult:
    selector = PEERS[name] if name in PEERS else getattr(arise_jax, OURS[name])()
    return arise_jax.run_benchmark(sets, out / name, selectors={name: selector}, repeats=3, n_jobs=n_jobs)


def scores(result: arise_jax.BenchmarkResult) -> pd.DataFrame:
    if len(result.failures):
        raise SystemExit(result.describe_failures())
    return result.by_budget().join(result.stability()).reset_index().astype({"dataset": str, "selector": str})


def print_tables(table: pd.DataFrame) -> None:
    def means(rows: pd.DataFrame, index: str | list[str], score: str = "composite") -> pd.DataFrame:
        return rows.pivot_table(score, index, "selector", sort=False)

    multiclass = table[table["kind"] == "multiclass"]
    for title, shown in {
        "Composite, over all sizes": means(table, "kind"),
        "By set": means(table, ["kind", "dataset"]),
        "Multiclass, by size": means(multiclass, "budget"),
        "Multiclass Nogueira stability, by size": means(multiclass, "budget", "nogueira"),
    }.items():
        print(title, shown.round(3).to_string(), sep="\n", end="\n\n")


def plot_sizes(table: pd.DataFrame, file: Path) -> None:
    with styled() as pyplot:
        figure, axes = pyplot.subplots(1, 2, figsize=(8, 3.4))
        for ax, (kind, rows) in zip(axes, table.groupby("kind"), strict=True):
            for number, (name, own) in enumerate(rows.groupby("selector", sort=False)):
                curve = own.groupby("budget")["composite"].mean()
                ax.plot(curve, ".-", color=colour(number), label=name, linewidth=2 if name in OURS else 0.8)
            ax.set(title=f"{kind.capitalize()}: {rows['dataset'].nunique()} sets", xlabel="Features")
        axes[0].set_ylabel("Mean composite, held out")
        axes[0].legend()
        figure.savefig(file, dpi=130)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--sets", choices=SETS, default="development")
    parser.add_argument("--selectors", nargs="+", choices=[*OURS, *PEERS], default=[*OURS, *PEERS])
    parser.add_argument("--jobs", type=int)
    parser.add_argument("--plot", type=Path)
    arguments = parser.parse_args()
    sets, out = load_sets(arguments.data, arguments.sets), arguments.out / arguments.sets
    table = pd.concat([scores(run(name, sets, out, arguments.jobs)) for name in arguments.selectors])
    table["kind"] = table["dataset"].map(lambda name: "multiclass" if len(set(sets[name][1])) > 2 else "two classes")
    print_tables(table)
    if arguments.plot:
        plot_sizes(table, arguments.plot)
