"""The expected number of false markers in a panel of 10, beside the true number.

    python -m bench.false_markers [--studies 30]

Each study has 100 samples in two classes, and 1,000 features in blocks of 10 with a correlation of 0.5. A marker is
shifted by one standard deviation, and each is in a block of its own.
"""

import argparse

import numpy as np

from arise_jax import run_study


def expected_and_true(n_markers: int, seed: int) -> tuple[float, int]:
    rng, y, rows = np.random.default_rng(seed), np.arange(100) % 2, np.arange(100)
    X = (rng.normal(size=(100, 1000)) + np.repeat(rng.normal(size=(100, 100)), 10, axis=1)) / np.sqrt(2)
    markers = 10 * np.arange(n_markers)
    X[:, markers] += y[:, None]
    # The panel comes from all samples, so one split is enough.
    options = {"folds": [(rows[20:], rows[:20])], "compare": False, "learning_curve": False, "progress": False}
    study = run_study(X, y, selector="auto", seed=seed, **options)
    return study.expected_false, len(set(study.model.features) - {f"x{column}" for column in markers})


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--studies", type=int, default=30)
    studies = parser.parse_args().studies
    for count in (0, 5, 20):
        expected, true = np.mean([expected_and_true(count, seed) for seed in range(studies)], axis=0)
        print(f"{count} markers: {expected:.1f} expected to be false, {true:.1f} in truth", flush=True)
