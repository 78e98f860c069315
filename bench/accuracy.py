"""Pair error, ARISE and six peers on public data, in 5 × 3 shared folds. Needs the extra 'peers'.

    python -m bench.accuracy FOLDER_OF_NPZ --out FOLDER [--sets untouched] [--selectors NAME ...]

Each selector has its own benchmark folder, so that one can be run again without the slow peers.
"""

import argparse
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import arise_jax
from bench import peers
from bench.common import load_set

SETS = {
    "development": """hccframe nutrimouse su yeoh_desouto2526 sorlie gastric_nmr chiaretti_all_bcell tcga_breast_mrna
        tcga_breast_protein hmp_16s_bodysite alon cervical_mirna_counts cachexia alzheimer_csf_proteomics west
        kostic_crc_16s""",
    "untouched": "skf_lymphoma skf_nci9 tcga_breast_mirna nutrimouse_lipid subramanian skf_arcene chowdary",
}
PEERS = {
    "ANOVA F": peers.anova,
    "mRMR": peers.mrmr,
    "ReliefF": peers.relieff,
    "Forest importance": peers.forest_importance,
    "L1 logistic": peers.l1_logistic,
    "SVM-RFE": peers.svm_rfe,
}
OURS = {"Pair error": "PairErrorSelector", "ARISE": "ARISESelector"}


def load_sets(folder: Path, which: str) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    """Without the classes of fewer samples than folds."""
    sets = {}
    for name in SETS[which].split():
        X, y = load_set(folder / f"{name}.npz")
        usable = pd.Series(y).groupby(y).transform("size").to_numpy() >= 5
        sets[name] = X[usable], y[usable]
    return sets


def run(name: str, sets: dict[str, Any], out: Path, n_jobs: int | None) -> arise_jax.BenchmarkResult:
    selector = PEERS[name] if name in PEERS else getattr(arise_jax, OURS[name])()
    return arise_jax.run_benchmark(sets, out / name, selectors={name: selector}, repeats=3, n_jobs=n_jobs)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--sets", choices=SETS, default="development")
    parser.add_argument("--selectors", nargs="+", choices=[*OURS, *PEERS], default=[*OURS, *PEERS])
    parser.add_argument("--jobs", type=int)
    arguments = parser.parse_args()
    sets, out = load_sets(arguments.data, arguments.sets), arguments.out / arguments.sets
    results = {name: run(name, sets, out, arguments.jobs) for name in arguments.selectors}
