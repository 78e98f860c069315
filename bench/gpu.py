"""Check and time a GPU beside this machine's CPU. Needs the extra 'benchmark'.

    python -m bench.gpu [SET.npz ...] [--device gpu] [--features N] [--repeats N] [--jobs N]

Without sets it simulates five of the sizes of the paper's. `--device cpu` sends the GPU's large batches to the CPU,
which tries out this script and counts the launches. Fails if a panel or a score differs between the devices.
"""

import argparse
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd

from arise_jax import ARISESelector, PairErrorSelector, enable_compilation_cache, run_benchmark
from arise_jax.compute.runtime import find_devices
from bench.common import load_set, machine, simulate
from tests.accelerator import as_accelerator, recorded_calls

PAPER_SIZES = [(56, 45, 3), (40, 120, 5), (102, 5_565, 4), (248, 12_625, 6), (127, 22_283, 3)]


def fit(selector: type, X: Any, y: Any) -> Callable[[str], Any]:
    return lambda device: selector(35, device=device).fit(X, y).path_.tolist()


def benchmark(sets: dict[str, Any], repeats: int, n_jobs: int | None) -> Callable[[str], Any]:
    def run(device: str) -> Any:
        with tempfile.TemporaryDirectory() as out:
            result = run_benchmark(sets, out, repeats=repeats, device=device, n_jobs=n_jobs, memory_gb=8)
        if len(result.failures):
            sys.exit(result.describe_failures())
        return result.paths["column"].tolist(), result.results["kappa"].tolist()

    return run


def twice(job: Callable[[str], Any], device: str) -> tuple[Any, float, float, int]:
    """The result, the seconds with and without compilation, and the number of launches in this process."""
    seconds = []
    for _ in range(2):
        with recorded_calls() as calls:
            start, result = time.perf_counter(), job(device)
            seconds.append(time.perf_counter() - start)
    return result, seconds[0], seconds[1], len(calls)


def compare(job: Callable[[str], Any], device: str) -> dict[str, Any]:
    expected, _, cpu_seconds, _ = twice(job, "cpu")
    with as_accelerator():
        found, first, seconds, launches = twice(job, device)
    peak = (find_devices(device)[0].memory_stats() or {}).get("peak_bytes_in_use", float("nan"))
    return {
        "equal": found == expected,
        "CPU s": cpu_seconds,
        "device s": seconds,
        "first s": first,
        "launches": launches,
        "peak device GB so far": peak / 1e9,
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("sets", type=Path, nargs="*")
    parser.add_argument("--device", help="by default JAX's, which is a GPU if it has one")
    parser.add_argument("--features", type=int, default=850_000, help="of the wide matrix")
    parser.add_argument("--repeats", type=int, default=1, help="of the benchmark; the paper has 50")
    parser.add_argument("--jobs", type=int, help="the benchmark's processes, which share the device")
    arguments = parser.parse_args()
    device = arguments.device or find_devices(None)[0].platform
    print(f"{find_devices(device)[0].device_kind}, beside {machine()}", flush=True)
    enable_compilation_cache()
    sets = {file.stem: load_set(file) for file in arguments.sets}
    sets = sets or {f"{n} × {p}": simulate(n, p, n_classes) for n, p, n_classes in PAPER_SIZES}
    jobs = {
        f"{kind.__name__}, {name}": fit(kind, *sets[name])
        for kind in (ARISESelector, PairErrorSelector)
        for name in sets
    }
    jobs[f"ARISESelector, 200 × {arguments.features}"] = fit(ARISESelector, *simulate(200, arguments.features, 4))
    jobs[f"Benchmark, {840 * len(sets) * arguments.repeats} assessments"] = benchmark(
        sets, arguments.repeats, arguments.jobs
    )
    table = pd.DataFrame([compare(job, device) for job in jobs.values()], list(jobs))
    print(table.round(2).to_string())
    sys.exit(int(not table["equal"].all()))
