"""Time a selection of 35 features by ours and by other packages, as they come. Needs the extra 'peers'.

    python -m bench.peer_speed SET.npz ...

All may use every core. Ours are timed with compilation, and then the median of five further fits. Another package is
stopped after --limit seconds. Fails unless ARISE's later fits are faster than every other package.
"""

import argparse
import multiprocessing
import sys
import time
from pathlib import Path
from queue import Empty
from statistics import median

import numpy as np
import pandas as pd
import psutil

from bench.common import load_set, machine

PEERS = ["mutual_info_classif", "mrmr_classif", "ReliefF", "Boruta"]


def time_peer(name: str, file: Path, report: "multiprocessing.Queue[float]") -> None:
    from boruta import BorutaPy
    from mrmr import mrmr_classif
    from sklearn.ensemble import RandomForestClassifier
    from sklearn.feature_selection import mutual_info_classif
    from skrebate import ReliefF

    X, y = load_set(file)
    y, forest = np.unique(y, return_inverse=True)[1], RandomForestClassifier(n_jobs=-1, max_depth=5)
    select = {
        "mutual_info_classif": lambda: mutual_info_classif(X, y, n_jobs=-1),
        "mrmr_classif": lambda: mrmr_classif(pd.DataFrame(X), pd.Series(y), 35, show_progress=False),
        "ReliefF": lambda: ReliefF(35, n_neighbors=10, categorical_features=[], n_jobs=-1).fit(X, y),
        "Boruta": lambda: BorutaPy(forest, n_estimators="auto", random_state=0).fit(X, y),
    }[name]
    report.put(start := time.perf_counter())
    select()
    report.put(time.perf_counter() - start)


def peer_seconds(name: str, file: Path, limit: float) -> float:
    """Infinite past the limit."""
    context = multiprocessing.get_context("spawn")
    (process := context.Process(target=time_peer, args=(name, file, report := context.Queue()))).start()
    report.get(timeout=120)
    try:
        return report.get(timeout=limit)
    except Empty:
        if not process.is_alive():
            sys.exit(f"{name} failed.")
        return np.inf
    finally:
        for running in [*psutil.Process(process.pid).children(recursive=True), process]:
            running.kill()


def our_seconds(file: Path) -> dict[str, float]:
    from arise_jax import ARISESelector, PairErrorSelector

    (X, y), found = load_set(file), {}
    for name, selector in {"ARISE": ARISESelector, "Pair error": PairErrorSelector}.items():
        fits = []
        for seed in range(6):
            rows, start = np.random.default_rng(seed).permutation(len(y)), time.perf_counter()
            selector(35, random_state=seed).fit(X[rows], y[rows])
            fits.append(time.perf_counter() - start)
        found |= {name: median(fits[1:]), f"{name}, first fit": fits[0]}
    return found


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("sets", type=Path, nargs="+")
    parser.add_argument("--limit", type=float, default=30)
    arguments, columns = parser.parse_args(), {}
    for file in arguments.sets:
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            columns[file.stem] = pool.apply(our_seconds, [file])
        columns[file.stem] |= {name: peer_seconds(name, file, arguments.limit) for name in PEERS}
    table = pd.DataFrame(columns)
    print(f"Seconds, on {machine()}\n{table.round(2).to_string()}")
    sys.exit(int(not (table.loc["ARISE"] < table.loc[PEERS].min()).all()))
