"""Whether a covariate's effect is removed, whatever its shape, and what that costs.

    python -m bench.covariates chance [--draws 10] [--outcome classes] [--classifier logistic] [--markers 3]
    python -m bench.covariates steadiness [--draws 5]
    python -m bench.covariates level [--studies 100] [--outcome classes]

The covariate's effect is added to half of 200 features, and drives the outcome. It is a step at the age of 52, a U
around that age, or a straight line in a log-normal covariate. The values are dense, sparse counts, or three levels.

`chance` gives the mean score of new samples, less that of chance. It fails if one is over 0.04, unless real markers
were added. `steadiness` gives how far the predictions move with 0.1 year more of age, or with values that are 0.1%
higher. `level` gives how often 19 shuffles give P ≤ 0.05, and fails if that is significantly more than 5%.
"""

import argparse
import sys
import warnings
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit
from scipy.stats import binomtest
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeClassifier

from arise_jax import APDHEClassifier, StudyResult, run_study

SHAPES = ["step", "U", "skewed"]
VALUES = ["dense", "sparse", "levels"]
N_NEW = 400


class Simulated(NamedTuple):
    X: pd.DataFrame
    y: Any
    covariates: pd.DataFrame


def covariate_and_effect(shape: str, n: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    if shape == "skewed":
        covariate = rng.lognormal(size=n)
        return covariate, 0.8 * covariate
    age = rng.normal(52, 10, n)
    return age, 2.5 * expit((age - 52) / 2) if shape == "step" else 0.9 * ((age - 52) / 10) ** 2


def outcome_of(kind: str, risk: np.ndarray, rng: np.random.Generator) -> Any:
    if kind == "classes":
        return (rng.random(len(risk)) < expit(1.5 * risk)).astype(int)
    if kind == "continuous":
        return risk + rng.normal(size=len(risk))
    time, censoring = rng.exponential(np.exp(-risk.clip(max=8))), rng.exponential(3, len(risk))
    return pd.DataFrame({"time": np.minimum(time, censoring), "event": time <= censoring})


def simulate(
    shape: str, values: str, kind: str, n: int, seed: int, n_features: int = 200, n_markers: int = 0
) -> Simulated:
    rng = np.random.default_rng([seed, SHAPES.index(shape), VALUES.index(values)])
    covariate, effect = covariate_and_effect(shape, n, rng)
    effect = effect - np.median(effect)
    latent = rng.normal(size=(n, n_features))
    y = outcome_of(kind, effect + 0.7 * latent[:, :n_markers].sum(axis=1), rng)
    latent[:, :n_markers] *= 2
    latent[:, ::2] += effect[:, None]
    if values == "sparse":
        latent = np.log2(rng.poisson(np.exp(latent.clip(max=12) - 1.5)) + 1)
    if values == "levels":
        latent = np.clip(np.round(latent), -1, 1)
    return Simulated(pd.DataFrame(latent).add_prefix("g"), y, pd.DataFrame({"age": covariate}))


def study(data: Simulated, kind: str, classifier: str | None, **options: Any) -> StudyResult:
    pool = {"tree": DecisionTreeClassifier(max_depth=3), "bayes": GaussianNB()}
    learner = APDHEClassifier(pool, cv=2, inner_cv=2) if classifier == "trees" else classifier
    usual = {"selector": "auto", "repeats": 1, "compare": False, "learning_curve": False, "progress": False}
    usual["accept"] = ["repeats"]  # every simulated sample is a patient of its own
    return run_study(data.X, data.y, outcome=kind, covariates=data.covariates, classifier=learner, **usual | options)


def stays_at_chance(arguments: argparse.Namespace) -> bool:
    means = []
    for n, shape, values in product(arguments.samples, arguments.shapes, arguments.values):
        excesses = []
        for seed in range(arguments.draws):
            data = simulate(shape, values, arguments.outcome, n + N_NEW, seed, n_markers=arguments.markers)
            split = np.arange(n), np.arange(n, n + N_NEW)
            result = study(data, arguments.outcome, arguments.classifier, folds=[split], seed=seed)
            excesses.append(result.estimate - result.chance)
        means.append(np.mean(excesses))
        print(f"{n} samples, {shape}, {values}: {means[-1]:+.3f} ± {pd.Series(excesses).sem():.3f}", flush=True)
    return arguments.markers > 0 or np.abs(means).max() <= 0.04


def is_steady(arguments: argparse.Namespace) -> bool:
    rows = []
    for values, seed in product(arguments.values, range(arguments.draws)):
        data = simulate("step", values, "classes", 100, seed, n_markers=3)
        model = study(data, "classes", arguments.classifier, folds=2, seed=seed).model
        X, _, covariates = simulate("step", values, "classes", N_NEW, seed + 1000)
        before = model.predict(X, covariates=covariates)
        changed = {"age": (X, covariates + 0.1), "values": (X * 1.001, covariates)}
        for name, (other_X, other_covariates) in changed.items():
            after = model.predict(other_X, covariates=other_covariates)
            flipped = (after["predicted"] != before["predicted"]).mean()
            rows.append((values, name, flipped, (after["p_1"] - before["p_1"]).abs().max()))
    table = pd.DataFrame(rows, columns=["values", "changed", "calls flipped", "largest move"])
    summary = table.groupby(["values", "changed"]).agg({"calls flipped": "mean", "largest move": "max"})
    print(summary.round(4))
    return summary["largest move"].max() <= 0.05


def holds_its_level(arguments: argparse.Namespace) -> bool:
    holds = True
    for shape in arguments.shapes:
        p, n_false = np.zeros((2, arguments.studies))
        for seed in range(arguments.studies):
            values = arguments.values[seed % len(arguments.values)]
            data = simulate(shape, values, arguments.outcome, 100, seed, n_features=64)
            result = study(data, arguments.outcome, arguments.classifier, folds=2, permutations=19, seed=seed)
            p[seed], n_false[seed] = result.p_value, result.panel["chance_false"].sum()
        shares = ", ".join(f"P ≤ {level} in {np.mean(p <= level + 1e-9):.0%}" for level in (0.05, 0.1, 0.25, 0.5))
        print(f"{shape}: {shares}; {n_false.mean():.1f} of 10 markers are thought false", flush=True)
        holds &= binomtest(int(np.sum(p <= 0.05 + 1e-9)), len(p), 0.05, alternative="greater").pvalue > 0.01
    return holds


if __name__ == "__main__":
    checks = {"chance": stays_at_chance, "steadiness": is_steady, "level": holds_its_level}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("check", choices=checks)
    parser.add_argument("--outcome", choices=["classes", "survival", "continuous"], default="classes")
    parser.add_argument("--classifier", choices=["logistic", "trees"])
    parser.add_argument("--shapes", nargs="+", choices=SHAPES, default=SHAPES)
    parser.add_argument("--values", nargs="+", choices=VALUES, default=VALUES)
    parser.add_argument("--samples", nargs="+", type=int, default=[100, 300])
    parser.add_argument("--markers", type=int, default=0)
    parser.add_argument("--draws", type=int, default=10)
    parser.add_argument("--studies", type=int, default=100)
    given = parser.parse_args()
    warnings.simplefilter("ignore")
    sys.exit(int(not checks[given.check](given)))
