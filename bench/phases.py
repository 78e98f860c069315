"""Time each phase of an ARISE fit, beside the plain NumPy oracle with scikit-learn's trees.

    python -m bench.phases SET.npz ...

Each set runs in a new process without the compilation cache. Every fit gets other rows and another seed.
"""

import argparse
import logging
import multiprocessing
import resource
import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import Any
from unittest.mock import patch

import numpy as np
import pandas as pd

from bench.common import load_set, machine


class PhaseTimes(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self.seconds: dict[str, list[float]] = defaultdict(list)

    @classmethod
    def attached(cls) -> "PhaseTimes":
        logger, phases = logging.getLogger("arise_jax"), cls()
        logger.setLevel(logging.DEBUG)
        logger.addHandler(phases)
        return phases

    def emit(self, record: logging.LogRecord) -> None:
        if hasattr(record, "seconds"):
            self.seconds[record.phase].append(record.seconds)


def time_package(X: np.ndarray, y: np.ndarray) -> dict[str, float]:
    start = time.perf_counter()
    import jax

    from arise_jax import ARISESelector

    imports = time.perf_counter() - start
    jax.config.update("jax_enable_compilation_cache", False)
    phases, fits = PhaseTimes.attached(), []
    for seed in range(6):
        rows, start = np.random.default_rng(seed).permutation(len(y)), time.perf_counter()
        ARISESelector(35, random_state=seed).fit(X[rows], y[rows])
        fits.append(time.perf_counter() - start)
    return {
        "Imports": imports,
        "First fit": fits[0],
        "Peak memory, GB": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6,
        "Later fit": median(fits[1:]),
        **{name: median(seconds[1:]) for name, seconds in phases.seconds.items()},
    }


def time_oracle(X: np.ndarray, y: np.ndarray) -> dict[str, float]:
    from tests import oracle

    calls: dict[str, list[float]] = defaultdict(list)

    def timed(function: Callable[..., Any]) -> Callable[..., Any]:
        def call(*arguments: Any) -> Any:
            start = time.perf_counter()
            result = function(*arguments)
            calls[function.__name__].append(time.perf_counter() - start)
            return result

        return call

    with patch.object(oracle, "paths", timed(oracle.paths)), patch.object(oracle, "stage", timed(oracle.stage)):
        timed(oracle.arise)(X, y, 35)
    return {
        "Oracle: fit": calls["arise"][0],
        "Oracle: scoring and all paths": sum(calls["paths"]),
        **{f"Oracle: race, stage {number}": seconds for number, seconds in enumerate(calls["stage"], start=1)},
    }


def time_both(file: Path) -> dict[str, float]:
    X, y = load_set(file)
    return time_package(X, y) | time_oracle(X, y)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("sets", type=Path, nargs="+")
    files = parser.parse_args().sets
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        table = pd.DataFrame({file.stem: pool.apply(time_both, [file]) for file in files})
    print(f"Seconds, on {machine()}\n{table.round(3).to_string()}")
