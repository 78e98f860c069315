"""The memory of one process that fits ARISE on many different shapes. It should level off.

python -m bench.shapes [--fits N]
"""

import argparse

import numpy as np
import psutil

from arise_jax import ARISESelector
from bench.common import machine, simulate

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--fits", type=int, default=200)
    rng, process = np.random.default_rng(0), psutil.Process()
    print(f"On {machine()}\nfits\tGB\tmemory maps")
    for count in range(1, parser.parse_args().fits + 1):
        n_samples, n_features, n_classes = rng.integers([30, 20, 2], [200, 2000, 7])
        ARISESelector().fit(*simulate(n_samples, n_features, n_classes))
        if count % 20 == 0:
            print(f"{count}\t{process.memory_info().rss / 1e9:.2f}\t{len(process.memory_maps(False))}", flush=True)
