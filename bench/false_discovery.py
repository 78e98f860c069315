"""Whether a batch or covariate that knows the labels can make useless features look like markers.

    python -m bench.false_discovery chance FILE.npz… [--draws 10] [--folds 5] [--method arise] [--classifier apdhe]
    python -m bench.false_discovery level [--studies 200]

Labels are random. The age is 50 + 10·N(0, 1) + 15·label, and the batch equals the label in 80% of samples.

`chance` gives the mean balanced accuracy on each file's features, and fails if one is over 0.05 from 0.5.
`level` gives how often the permutation test, with 19 shuffles, has P ≤ 0.05 in simulated studies of 60 samples and 64
sparse counts, half of which follow the term. It fails if that is significantly more than 5%.
"""

import argparse
import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy.stats import binomtest

from arise_jax import APDHEClassifier, PairErrorSelector, StudyResult, run_study
from arise_jax.ensemble import default_candidates
from arise_jax.selection.methods import make_selector
from bench.common import load_set

TERMS = ("age", "batch")


def linked_labels(n: int, term: str, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The labels, and the term."""
    y = rng.permutation(np.arange(n) % 2)
    if term == "age":
        return y, 50 + 10 * rng.normal(size=n) + 15 * y
    return y, np.where(rng.random(n) < 0.8, y, 1 - y)


def adjusted_study(X: np.ndarray, y: np.ndarray, term: str, values: np.ndarray, **options: object) -> StudyResult:
    adjusting = {"covariates": pd.DataFrame({"age": values})} if term == "age" else {"batch": values}
    with warnings.catch_warnings(action="ignore"):
        return run_study(X, y, repeats=1, compare=False, progress=False, **adjusting, **options)


def quick_ensemble() -> APDHEClassifier:
    """The default pool with 10 trees to a forest, and 2 folds."""
    pool = default_candidates()
    for name in ("random_forest", "extra_trees", "boosting"):
        pool[name][0].set_params(n_estimators=10)
    return APDHEClassifier(pool, cv=2)


def accuracy(file: Path, term: str, method: str, classifier: str | None, folds: int, seed: int) -> float:
    X, _ = load_set(file)
    y, values = linked_labels(len(X), term, np.random.default_rng(seed))
    learner = quick_ensemble() if classifier == "apdhe" else classifier
    options = {"selector": make_selector(method), "classifier": learner, "folds": folds, "seed": seed}
    return adjusted_study(X, y, term, values, **options).balanced_accuracy


def p_value(term: str, seed: int) -> float | None:
    rng = np.random.default_rng(seed)
    y, values = linked_labels(60, term, rng)
    effect = np.outer((values - values.mean()) / values.std(), np.arange(64) % 2)
    X = rng.poisson(np.exp(rng.normal(size=(60, 64)) + effect - 1))
    return adjusted_study(
        X, y, term, values, selector=PairErrorSelector(5), folds=2, permutations=19, seed=seed
    ).p_value


def stays_at_chance(arguments: argparse.Namespace, parallel: Parallel) -> bool:
    means = []
    for file in arguments.files:
        for term in TERMS:
            settings = file, term, arguments.method, arguments.classifier, arguments.folds
            found = parallel(delayed(accuracy)(*settings, seed) for seed in range(arguments.draws))
            means.append(np.mean(found))
            print(f"{file.stem}, {term}: {means[-1]:.3f} ± {pd.Series(found).sem():.3f}", flush=True)
    return max(abs(mean - 0.5) for mean in means) <= 0.05


def holds_its_level(arguments: argparse.Namespace, parallel: Parallel) -> bool:
    holds = True
    for term in TERMS:
        p = np.array(parallel(delayed(p_value)(term, seed) for seed in range(arguments.studies)))
        shares = ", ".join(f"P ≤ {level} in {np.mean(p <= level + 1e-9):.1%}" for level in (0.05, 0.1, 0.25, 0.5))
        print(f"{term}: {shares}", flush=True)
        holds &= binomtest(int(np.sum(p <= 0.05 + 1e-9)), len(p), 0.05, alternative="greater").pvalue > 0.025
    return holds


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--jobs", type=int, default=-1)
    commands = parser.add_subparsers(required=True)
    chance = commands.add_parser("chance")
    chance.add_argument("files", type=Path, nargs="+")
    chance.add_argument("--draws", type=int, default=10)
    chance.add_argument("--folds", type=int, default=5)
    chance.add_argument("--method", default="pair-error")
    chance.add_argument("--classifier")
    chance.set_defaults(check=stays_at_chance)
    level = commands.add_parser("level")
    level.add_argument("--studies", type=int, default=200)
    level.set_defaults(check=holds_its_level)
    given = parser.parse_args()
    sys.exit(int(not given.check(given, Parallel(given.jobs))))
