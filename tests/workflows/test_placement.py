"""Results do not depend on where the work ran, or on what interrupted it."""

import os
import signal
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from arise_jax import load_benchmark, run_benchmark
from arise_jax.workflows.benchmark.config import read_config
from tests.data import awkward
from tests.workflows.cluster import two_workers

pytestmark = [pytest.mark.xdist_group("placement"), pytest.mark.skipif(os.name != "posix", reason="needs signals")]

CONFIG = """
folds = 3
repeats = 3
budgets = [2, 5]
datasets.gaps.file = "gaps.npz"
selectors.ARISE.method = "arise"
selectors.ARISE.race_profiles = ["balanced", "pure_mi"]
selectors.pairs.method = "pair-error"
selectors.mine.import = "mine.py:random_order"
"""
# A trap is a file named after one fold's seed. The process that meets it sends itself the signal in it, once.
SELECTOR = """
import os, pathlib, numpy

def random_order(X, y, random_state):
    trap = pathlib.Path({folder!r}, f"trap-{{random_state}}")
    if trap.exists():
        number = int(trap.read_text())
        trap.unlink()
        os.kill(os.getpid(), number)
    return numpy.random.default_rng(random_state).permutation(X.shape[1])
"""


class Run:
    def __init__(self, folder):
        X, y = awkward(1, [9, 14, 13], 50)
        np.savez(folder / "gaps.npz", X=X, y=y)
        (folder / "mine.py").write_text(SELECTOR.format(folder=str(folder)))
        (folder / "config.toml").write_text(CONFIG)
        self.folder, self.arguments = folder, read_config(folder / "config.toml", print) | {"progress": False}
        self.expected = run_benchmark(out=folder / "unbroken", **self.arguments)

    def set_trap(self, number):
        trap = self.folder / f"trap-{self.expected.folds['seed'][7]}"
        trap.write_text(str(int(number)))
        return trap

    def command(self, out, *options, **environment):
        line = [sys.executable, "-m", "arise_jax", "benchmark", self.folder / "config.toml", "--out", out, *options]
        return subprocess.run(line, capture_output=True, text=True, env=os.environ | environment, check=False)

    def assert_same(self, out):
        for table in ("results", "paths", "splits", "folds", "failures"):
            found, expected = getattr(load_benchmark(out), table), getattr(self.expected, table)
            pd.testing.assert_frame_equal(found, expected, check_exact=True)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return Run(tmp_path_factory.mktemp("run"))


@pytest.mark.parametrize(("name", "status"), [("SIGKILL", -9), ("SIGINT", 130)])
def test_a_stopped_run_resumes(run, tmp_path, name, status):
    run.set_trap(getattr(signal, name))
    stopped = run.command(tmp_path)
    assert (stopped.returncode, "Traceback" in stopped.stderr) == (status, False)
    kept = {file: file.stat().st_mtime_ns for file in (tmp_path / "folds").iterdir()}
    assert len(kept) == 5
    with pytest.raises(ValueError, match="has not finished"):
        load_benchmark(tmp_path)
    run_benchmark(out=tmp_path, **run.arguments)
    assert {file: file.stat().st_mtime_ns for file in kept} == kept
    run.assert_same(tmp_path)


def test_worker_processes_with_one_lost(run, tmp_path):
    run.set_trap(signal.SIGKILL)
    with pytest.raises(ChildProcessError, match="run again to resume"):
        run_benchmark(out=tmp_path, n_jobs=2, **run.arguments)
    run_benchmark(out=tmp_path, n_jobs=2, **run.arguments)
    run.assert_same(tmp_path)


def test_four_devices(run, tmp_path):
    finished = run.command(tmp_path, "--device", "cpu:all", "--batch-size", "1", JAX_NUM_CPU_DEVICES="4")
    assert finished.returncode == 0, finished.stderr
    assert "9/9" in finished.stderr
    assert finished.stdout.startswith("selector\t")
    assert len(list((tmp_path / "summary").glob("*.pdf"))) == 5
    run.assert_same(tmp_path)


def test_a_dask_cluster_with_one_worker_killed(run, tmp_path):
    with two_workers(tmp_path) as (address, workers):
        trap = run.set_trap(signal.SIGKILL)
        run_benchmark(out=tmp_path / "out", scheduler=address, **run.arguments)
        assert not trap.exists()
        assert {worker.poll() for worker in workers} == {None, -signal.SIGKILL}
    run.assert_same(tmp_path / "out")
