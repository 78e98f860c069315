"""Check, time and profile a GPU beside this machine's CPU, and write the tables for the docs.

    python -m bench.gpu [SET.npz ...] [--out gpu.md] [--minutes 8] [--device gpu] [--features N] [--repeats N]

Needs the extra 'benchmark'. Without sets it simulates five of the sizes of the paper's. The file is written anew after
each job, the most telling first, and the run ends when its minutes are up. `--device cpu` sends the GPU's kernels to
the CPU, which tries out this script. Fails if a panel or a score differs between the devices, or if a job is left.
"""

import argparse
import gzip
import json
import os
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from unittest.mock import patch

import jax
import pandas as pd

from arise_jax import ARISESelector, PairErrorSelector, enable_compilation_cache, run_benchmark
from arise_jax.compute.devices import find_devices
from arise_jax.compute.runtime import Runtime
from bench.common import load_set, machine, simulate
from tests.accelerator import as_accelerator, most_turns, recorded_calls

PAPER_SIZES = [(102, 5_565, 4), (56, 45, 3), (40, 120, 5), (248, 12_625, 6), (127, 22_283, 3)]
OPERATIONS_SHOWN = 12

Job = Callable[[str], Any]


def fit(selector: type, X: Any, y: Any) -> Job:
    return lambda device: selector(35, device=device).fit(X, y).path_.tolist()


def benchmark(sets: dict[str, Any], repeats: int, n_jobs: int | None) -> Job:
    def run(device: str) -> Any:
        with tempfile.TemporaryDirectory() as out:
            settings = {"repeats": repeats, "device": device, "n_jobs": n_jobs, "memory_gb": 8, "progress": False}
            result = run_benchmark(sets, out, **settings)
        if len(result.failures):
            sys.exit(result.describe_failures())
        return result.paths["column"].tolist(), result.results["kappa"].tolist()

    return run


def timed(job: Job, device: str) -> tuple[Any, float]:
    start = time.perf_counter()
    return job(device), time.perf_counter() - start


def compare(job: Job, device: str) -> dict[str, Any]:
    """The CPU compiles in its first two runs."""
    expected = job("cpu")
    cpu_seconds = min(timed(job, "cpu")[1] for _ in range(2))
    with as_accelerator():
        first_found, first_seconds = timed(job, device)
        found, seconds = timed(job, device)
    peak = (find_devices(device)[0].memory_stats() or {}).get("peak_bytes_in_use", float("nan"))
    return {
        "equal": first_found == found == expected,
        "CPU, s": cpu_seconds,
        "device, s": seconds,
        "its first run, s": first_seconds,
        "its peak GB so far": peak / 1e9,
    }


def kernel_profile(job: Job, device: str) -> pd.DataFrame:
    """One launch at a time, each with its transfers."""
    seconds, launches, turns = Counter(), Counter(), Counter()
    call, one_at_a_time = Runtime._call, threading.Lock()

    def timed_call(runtime: Runtime, kernel: Callable[..., Any], *rest: Any) -> Any:
        with one_at_a_time:
            start, results = time.perf_counter(), call(runtime, kernel, *rest)
            seconds[kernel.__name__] += time.perf_counter() - start
        return results

    with as_accelerator(), patch.object(Runtime, "_call", timed_call), recorded_calls() as calls:
        job(device)
    with jax.default_device(find_devices("cpu")[0]):
        for launch in calls:
            launches[launch.kernel.__name__] += 1
            turns[launch.kernel.__name__] += most_turns(*launch)
    milliseconds = pd.Series(seconds) * 1000
    return pd.DataFrame({"ms": milliseconds, "launches": launches, "turns that wait for the host": turns})


def operation_profile(job: Job, device: str) -> pd.DataFrame:
    """XLA's own operations, by JAX's profiler."""
    with tempfile.TemporaryDirectory() as folder:
        with as_accelerator(), jax.profiler.trace(folder, create_perfetto_trace=True):
            job(device)
        [trace] = Path(folder).rglob("perfetto_trace.json.gz")
        events = json.loads(gzip.decompress(trace.read_bytes()))["traceEvents"]
    rows = [
        (f"{details.get('hlo_module', '')}: {details['hlo_op']}", event.get("dur", 0) / 1000)
        for event in events
        if "hlo_op" in (details := event.get("args", {}))
    ]
    by_operation = pd.DataFrame(rows, columns=["operation", "ms"]).groupby("operation")["ms"]
    return by_operation.agg(ms="sum", runs="size").sort_values("ms", ascending=False).head(OPERATIONS_SHOWN)


def markdown(table: pd.DataFrame) -> str:
    cells = table.round(2)
    rows = [["", *cells.columns], ["---"] * (cells.shape[1] + 1), *cells.itertuples()]
    return "\n".join(f"| {' | '.join(map(str, row))} |" for row in rows)


@dataclass
class Findings:
    file: Path
    heading: str
    waiting: list[str]
    compared: dict[str, dict[str, Any]] = field(default_factory=dict)
    profiles: dict[str, pd.DataFrame] = field(default_factory=dict)

    def write(self) -> None:
        parts = [self.heading, markdown(pd.DataFrame.from_dict(self.compared, orient="index"))]
        parts += [f"{title}:\n\n{markdown(table)}" for title, table in self.profiles.items()]
        if self.waiting:
            parts.append(f"Not finished: {'; '.join(self.waiting)}.")
        self.file.write_text("\n\n".join(parts) + "\n", encoding="utf-8")


def list_jobs(arguments: argparse.Namespace) -> Iterator[tuple[str, Job]]:
    sets = {file.stem: load_set(file) for file in arguments.sets}
    sets = sets or {f"{n} × {p:,}": simulate(n, p, n_classes) for n, p, n_classes in PAPER_SIZES}
    for name, (X, y) in sets.items():
        yield f"ARISE, {name}", fit(ARISESelector, X, y)
        yield f"Pair error, {name}", fit(PairErrorSelector, X, y)
    first = dict([next(iter(sets.items()))])
    yield f"Benchmark, {840 * arguments.repeats:,} assessments", benchmark(first, arguments.repeats, arguments.jobs)
    yield f"ARISE, 200 × {arguments.features:,}", fit(ARISESelector, *simulate(200, arguments.features, 4))


def end_in_time(minutes: float, findings: Findings) -> None:
    """A compilation cannot be interrupted, so a thread ends the process."""

    def end() -> None:
        print(f"Out of time. What is finished is in {findings.file}.", file=sys.stderr, flush=True)
        os._exit(1)

    timer = threading.Timer(60 * minutes, end)
    timer.daemon = True
    timer.start()


def main(arguments: argparse.Namespace) -> int:
    device = arguments.device or find_devices(None)[0].platform
    if arguments.device is None and device == "cpu":
        sys.exit("JAX finds no GPU. Install the extra 'cuda12' or 'cuda13', or try this script with --device cpu.")
    jobs = dict(list_jobs(arguments))
    findings = Findings(arguments.out, f"{find_devices(device)[0].device_kind}, beside {machine()}.", list(jobs))
    findings.write()
    # A little is left for the imports and the simulation, which came before.
    end_in_time(0.96 * arguments.minutes, findings)
    for name, job in jobs.items():
        findings.compared[name] = compare(job, device)
        if not findings.profiles:
            findings.profiles[f"The kernels of {name}"] = kernel_profile(job, device)
            findings.profiles["Their slowest operations"] = operation_profile(job, device)
        findings.waiting.remove(name)
        findings.write()
        print(name, findings.compared[name], file=sys.stderr, flush=True)
    print(arguments.out.read_text(encoding="utf-8"))
    return int(not all(row["equal"] for row in findings.compared.values()))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("sets", type=Path, nargs="*")
    parser.add_argument("--out", type=Path, default=Path("gpu.md"))
    parser.add_argument("--minutes", type=float, default=8)
    parser.add_argument("--device", help="by default JAX's first GPU")
    parser.add_argument("--features", type=int, default=850_000, help="of the wide matrix")
    parser.add_argument("--repeats", type=int, default=1, help="of the benchmark; the paper has 50")
    parser.add_argument("--jobs", type=int, help="the benchmark's processes, which share the device")
    given = parser.parse_args()
    # An empty cache, so that first runs include compiling.
    with tempfile.TemporaryDirectory() as cache:
        enable_compilation_cache(cache)
        sys.exit(main(given))
