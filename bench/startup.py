"""Time whole processes: `arise-jax select` with an empty compilation cache and again, and a script of one fit.

python -m bench.startup SET.npz ...
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import pandas as pd

from bench.common import load_set, machine

ONE_FIT = """
import os, sys
import numpy as np
from arise_jax import ARISESelector, enable_compilation_cache
enable_compilation_cache()
data = np.load(sys.argv[1])
ARISESelector(35).fit(data["X"], data["y"])
os._exit(0)  # the clock stops with the fit, as R's did
"""


def seconds(cache: Path, *arguments: str, runs: int = 1) -> float:
    def once() -> float:
        environment, start = os.environ | {"JAX_COMPILATION_CACHE_DIR": str(cache)}, time.perf_counter()
        subprocess.run([sys.executable, *arguments], env=environment, check=True, capture_output=True)
        return time.perf_counter() - start

    return median(once() for _ in range(runs))


def measure(file: Path) -> dict[str, float]:
    X, y = load_set(file)
    with tempfile.TemporaryDirectory() as scratch:
        cache, table = Path(scratch, "cache"), Path(scratch, "table.csv")
        pd.DataFrame(X).add_prefix("f").assign(label=y).to_csv(table, index=False)
        select = "-m", "arise_jax", "select", str(table), "--label", "label"
        return {
            "--help": seconds(cache, "-m", "arise_jax", "--help", runs=3),
            "select, first run ever": seconds(cache, *select),
            "select, again": seconds(cache, *select, runs=3),
            "import and fit, cached": seconds(cache, "-c", ONE_FIT, str(file), runs=3),
        }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("sets", type=Path, nargs="+")
    times = pd.DataFrame({file.stem: measure(file) for file in parser.parse_args().sets})
    print(f"Seconds, on {machine()}\n{times.round(2).to_string()}")
