import subprocess
import sys
from contextlib import contextmanager

ON_THIS_MACHINE = {
    "host": "127.0.0.1",
    "dashboard_address": None,
    "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"},
}


@contextmanager
def two_workers(folder):
    """A Dask scheduler's address on this machine, and its workers' processes. A killed one is not restarted."""
    from distributed import LocalCluster

    with LocalCluster(n_workers=0, **ON_THIS_MACHINE) as cluster:
        line = [sys.executable, "-m", "distributed.cli.dask_worker", cluster.scheduler_address, "--nthreads=1"]
        line += ["--no-nanny", "--no-dashboard", "--host=127.0.0.1", "--dashboard-address=127.0.0.1:0"]
        workers = [subprocess.Popen([*line, f"--local-directory={folder}"], cwd=folder) for _ in range(2)]
        try:
            cluster.wait_for_workers(2, timeout=120)
            yield cluster.scheduler_address, workers
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()
