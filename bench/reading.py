"""Time and peak memory of reading a text matrix of beta values, beside pyarrow's CSV reader.

python bench/reading.py FOLDER [--features 850000] [--samples 200]

The file is written to FOLDER once. Each reader runs in a process of its own, and memory is counted after its imports.
"""

import argparse
import resource
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import psutil
import pyarrow as pa
from common import machine
from pyarrow import csv

ROWS_AT_ONCE = 20_000


def write_matrix(file: Path, n_features: int, n_samples: int) -> None:
    """Six decimals, with one value in a thousand missing."""
    random = np.random.default_rng(0)
    names = [f"{'case' if sample % 2 else 'control'}_{sample}" for sample in range(n_samples)]
    with file.open("wb") as out:
        out.write(("\t".join(["ID_REF", *names]) + "\n").encode())
        for start in range(0, n_features, ROWS_AT_ONCE):
            probes = [f"cg{row:08d}" for row in range(start, min(start + ROWS_AT_ONCE, n_features))]
            values = random.random((n_samples, len(probes))).round(6)
            columns = [pa.array(column, mask=random.random(len(probes)) < 0.001) for column in values]
            options = csv.WriteOptions(include_header=False, delimiter="\t", quoting_style="none")
            csv.write_csv(pa.table([probes, *columns], ["ID_REF", *names]), out, options)


def measure(reader: str, file: Path, n_bytes: int) -> None:
    from arise_jax import read_data

    before = psutil.Process().memory_info().rss
    wall, processor = time.perf_counter(), time.process_time()
    if reader == "read_data":
        read_data(file, label_pattern="(case|control)")
    else:
        table = csv.read_csv(file, parse_options=csv.ParseOptions(delimiter="\t"))
        if reader == "pyarrow, to a matrix":
            table.drop_columns("ID_REF").to_pandas().to_numpy()
    wall, processor = time.perf_counter() - wall, time.process_time() - processor
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    print(
        f"{reader:<22}{wall:6.1f} s, {processor:6.1f} s of CPU; {(peak - before) / n_bytes:.2f} times the float64 size "
        f"({peak / n_bytes:.2f} with the imports)"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--features", type=int, default=850_000)
    parser.add_argument("--samples", type=int, default=200)
    parser.add_argument("--step", help=argparse.SUPPRESS)
    given = parser.parse_args()
    file = given.folder / f"betas_{given.features}x{given.samples}.tsv"
    if given.step == "write":
        write_matrix(file, given.features, given.samples)
    elif given.step:
        measure(given.step, file, 8 * given.features * given.samples)
    else:
        print(f"{machine()}, pyarrow {pa.__version__}; {given.features:,} × {given.samples}", flush=True)
        steps = ["pyarrow", "pyarrow, to a matrix", "read_data"]
        for step in steps if file.exists() else ["write", *steps]:
            subprocess.run([sys.executable, *sys.argv, "--step", step], check=True)


if __name__ == "__main__":
    main()
