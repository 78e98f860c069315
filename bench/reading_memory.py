"""Time and peak memory of reading files that hold far more than their table.

python bench/reading_memory.py FOLDER [CASE ...] [--most-gib 3]

The files are written to FOLDER once, and take under 30 MB. Each is read in a process of its own, which is ended if it
passes that much memory. Memory is counted after the imports.
"""

import argparse
import gzip
import multiprocessing
import resource
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import openpyxl
import psutil
import pyarrow as pa
from common import machine
from pyarrow import parquet

from arise_jax import InputError, read_data

MIB = 2**20
ROWS = [["sample", "group", *(f"g{number}" for number in range(12))]]
ROWS += [[f"S{row}", "ab"[row % 2], *np.random.default_rng(row).random(12).round(4).tolist()] for row in range(20)]
TABLE = "".join(",".join(map(str, row)) + "\n" for row in ROWS).encode()


def followed_by(filler: bytes, n_mib: int) -> Callable[[Path], None]:
    def write(file: Path) -> None:
        # A gzip file may be a series of gzip files.
        file.write_bytes(gzip.compress(TABLE) + n_mib * gzip.compress(filler * (MIB // len(filler))))

    return write


def with_stray_cell(address: str) -> Callable[[Path], None]:
    def write(file: Path) -> None:
        book = openpyxl.Workbook()
        for row in ROWS:
            book.active.append(row)
        book.active[address] = "checked"
        book.save(file)

    return write


def long_parquet(n_samples: int, n_unused: int) -> Callable[[Path], None]:
    def write(file: Path) -> None:
        genes = pa.array([f"g{number}" for number in range(10_000)])
        unused = {f"score_{number}": np.zeros(len(genes)) for number in range(n_unused)}
        tables = []
        for sample in range(n_samples):
            about = {"sample": pa.repeat(f"S{sample}", len(genes)), "group": pa.repeat("ab"[sample % 2], len(genes))}
            values = np.random.default_rng(sample).random(len(genes)).round(3)
            tables.append(pa.table({**about, "gene": genes, "value": values, **unused}))
        parquet.write_table(pa.concat_tables(tables), file)

    return write


CASES = {
    "empty_lines_8MiB.csv.gz": followed_by(b"\n", 8),
    "empty_lines_64MiB.csv.gz": followed_by(b"\n", 64),
    "empty_cells_64MiB.csv.gz": followed_by(b",,,,,,,,,,,,,\r\n", 64),
    "empty_lines_6GiB.csv.gz": followed_by(b"\n", 6 * 1024),
    "one_line_3GiB.csv.gz": followed_by(b"x", 3 * 1024),
    "cell_in_last_row.xlsx": with_stray_cell("A1048576"),
    "cell_in_last_corner.xlsx": with_stray_cell("XFD1048576"),
    "long_200000x64.parquet": long_parquet(20, 60),
    "long_1000000x304.parquet": long_parquet(100, 300),
}


def measure(file: Path) -> None:
    before, start = psutil.Process().memory_info().rss, time.process_time()
    try:
        X = read_data(file, "group", measure="value" if file.suffix == ".parquet" else None).X
        result = f"read {X.shape[0]} × {X.shape[1]}"
    except (InputError, MemoryError) as error:
        result = f"refused: {str(error)[:90]}"
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    print(f"{file.name:<28}{time.process_time() - start:6.1f} s {max(0, peak - before) / MIB:6.0f} MiB  {result}")


def watched(target: Callable[..., None], file: Path, most_bytes: float) -> None:
    # A forked process has the imports already.
    process = multiprocessing.get_context("fork").Process(target=target, args=[file])
    process.start()
    watch = psutil.Process(process.pid)
    while process.is_alive():
        if watch.memory_info().rss > most_bytes:
            print(f"{file.name:<28}passed {most_bytes / 2**30:g} GiB")
            process.kill()
            process.join()
            return
        process.join(0.02)
    if process.exitcode:
        print(f"{file.name:<28}crashed")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(CASES))
    parser.add_argument("--most-gib", type=float, default=3)
    given = parser.parse_args()
    given.folder.mkdir(parents=True, exist_ok=True)
    sys.stdout.reconfigure(line_buffering=True)
    print(machine())
    for name in given.cases or CASES:
        file = given.folder / name
        if not file.exists():
            watched(CASES[name], file, given.most_gib * 2**30)
        watched(measure, file, given.most_gib * 2**30)


if __name__ == "__main__":
    main()
