"""The permutation test of the method auto: its time beside scikit-learn's, and its P values on noise.

    python -m bench.permutation time SET.npz [--shuffles 999]
    python -m bench.permutation noise [--studies 200]

`time` runs both in this process, with 5 folds and 10 features; scikit-learn's is ANOVA and a logistic model.
`noise` runs studies of 40 × 64 normal values with 9 shuffles, and fails if P is significantly too often small.
"""

import argparse
import sys
import time
import warnings
from pathlib import Path

import numpy as np
from scipy.stats import binomtest
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import permutation_test_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from arise_jax import run_study
from bench.common import load_set, machine

QUIET = {"selector": "auto", "repeats": 1, "compare": False, "learning_curve": False, "progress": False}


def side_by_side(arguments: argparse.Namespace) -> bool:
    X, y = load_set(arguments.file)
    start = time.perf_counter()
    p = run_study(X, y, permutations=arguments.shuffles, **QUIET).p_value
    ours = time.perf_counter() - start
    print(f"auto: {ours:.0f} s, P = {p:.3g}, on {machine()}", flush=True)

    model = make_pipeline(SelectKBest(k=10), StandardScaler(), LogisticRegression())
    start = time.perf_counter()
    *_, p = permutation_test_score(model, X, y, cv=5, n_permutations=arguments.shuffles, scoring="balanced_accuracy")
    theirs = time.perf_counter() - start
    print(f"scikit-learn: {theirs:.0f} s, P = {p:.3g}. Ours takes {ours / theirs:.2f} of that.")
    return ours <= theirs / 2


def on_noise(arguments: argparse.Namespace) -> bool:
    def p_value(seed: int) -> float | None:
        X = np.random.default_rng(seed).normal(size=(40, 64))
        return run_study(X, np.arange(40) % 2, n_features=5, folds=2, permutations=9, seed=seed, **QUIET).p_value

    p, holds = np.array([p_value(seed) for seed in range(arguments.studies)]), True
    for level in (0.1, 0.3, 0.5, 0.7):
        count = int(np.sum(p <= level + 1e-9))
        print(f"P ≤ {level} in {count / len(p):.1%}")
        holds &= binomtest(count, len(p), level, alternative="greater").pvalue > 0.01
    return holds


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    commands = parser.add_subparsers(required=True)
    timing = commands.add_parser("time")
    timing.add_argument("file", type=Path)
    timing.add_argument("--shuffles", type=int, default=999)
    timing.set_defaults(check=side_by_side)
    noise = commands.add_parser("noise")
    noise.add_argument("--studies", type=int, default=200)
    noise.set_defaults(check=on_noise)
    given = parser.parse_args()
    warnings.simplefilter("ignore")
    sys.exit(int(not given.check(given)))
