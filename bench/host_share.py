"""The time that a batched benchmark spends outside the kernels, which no GPU shortens. Needs the extra 'benchmark'.

    python -m bench.host_share SET.npz ...

One repeat of the paper's protocol runs in one thread, after two that compile. Sorting counts as the device's
work, since a GPU sorts for itself.
"""

import argparse
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import Executor, Future
from pathlib import Path
from typing import Any
from unittest.mock import patch

from arise_jax import run_benchmark
from arise_jax.compute.runtime import Runtime
from bench.common import load_set, machine

seconds: Counter[str] = Counter()


class InThisThread(Executor):
    def __init__(self, _: int) -> None: ...

    def submit(self, function: Callable[..., Any], /, *arguments: Any, **named: Any) -> Future:
        future = Future()
        future.set_result(function(*arguments, **named))
        return future


def timed(owner: type, method: str, account: str) -> Any:
    original = getattr(owner, method)

    def call(*arguments: Any) -> Any:
        start, result = time.perf_counter(), original(*arguments)
        seconds[account] += time.perf_counter() - start
        return result

    return patch.object(owner, method, call)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("sets", type=Path, nargs="+")
    sets = {file.stem: load_set(file) for file in parser.parse_args().sets}
    with (
        patch("arise_jax.compute.runtime.ThreadPoolExecutor", InThisThread),
        timed(Runtime, "_call", "device"),
        timed(Runtime, "sorting_order", "device"),
    ):
        for seed in range(3):
            seconds.clear()
            with tempfile.TemporaryDirectory() as out:
                start = time.perf_counter()
                count = len(run_benchmark(sets, out, repeats=1, seed=seed, device="cpu", progress=False).results)
                total = time.perf_counter() - start
    seconds["host"] = total - seconds.total()
    print(f"{count} assessments in {total:.1f} s, on one of {machine()}")
    for name, spent in seconds.items():
        print(f"{name}: {spent:.1f} s, {spent / total:.0%}")
