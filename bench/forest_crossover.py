"""Where the forest's kernel stops being faster than scikit-learn's trees, on simulated data in five classes.

python -m bench.forest_crossover
"""

import time
from unittest.mock import patch

import pandas as pd

from arise_jax import ForestClassifier
from arise_jax.classifiers.trials import Trial
from arise_jax.compute.runtime import Runtime
from bench.common import machine, simulate


def milliseconds(n_samples: int, n_features: int, on_host: bool) -> float:
    X, y = simulate(n_samples, n_features, 5)
    trials, times = [Trial.of(X, y, X[: n_samples // 2], seed) for seed in range(16)], []
    with patch("arise_jax.classifiers.forest.suits_kernel", return_value=not on_host), Runtime() as runtime:
        for _ in range(2):
            start = time.perf_counter()
            list(ForestClassifier().score_trials(trials, runtime))
            times.append(time.perf_counter() - start)
    return 1000 * min(times) / len(trials)


if __name__ == "__main__":
    shapes = [(64, 20), (256, 20), (512, 20), (1024, 20), (1536, 20), (128, 500), (128, 2000), (512, 500)]
    rows = [(*shape, milliseconds(*shape, False), milliseconds(*shape, True)) for shape in shapes]
    table = pd.DataFrame(rows, columns=["samples", "features", "kernel", "scikit-learn"]).round()
    print(f"Milliseconds a forest, on {machine()}\n{table.to_string(index=False)}")
