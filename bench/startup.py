"""Time `arise-jax select` as a whole process: with an empty compilation cache, again, and on data of another shape.

python -m bench.startup SET.npz
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd

from bench.common import load_set, machine


def seconds(cache: Path, *arguments: str) -> float:
    environment, start = os.environ | {"JAX_COMPILATION_CACHE_DIR": str(cache)}, time.perf_counter()
    subprocess.run([sys.executable, "-m", "arise_jax", *arguments], env=environment, check=True, capture_output=True)
    return time.perf_counter() - start


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("set", type=Path)
    X, y = load_set(parser.parse_args().set)
    table = pd.DataFrame(X).add_prefix("f").assign(label=y)
    print(f"Seconds, on {machine()}")
    with tempfile.TemporaryDirectory() as scratch:
        cache, file = Path(scratch, "cache"), Path(scratch, "table.csv")
        print(f"--help: {min(seconds(cache, '--help') for _ in range(3)):.2f}")
        for name, part, runs in [("first", table, 1), ("again", table, 3), ("new shape", table.iloc[2:, 1000:], 1)]:
            part.to_csv(file, index=False)
            times = sorted(seconds(cache, "select", str(file), "--label", "label") for _ in range(runs))
            print(f"{name}: {times[runs // 2]:.2f}")
