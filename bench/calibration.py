"""Whether a final model's predictions for new patients can be taken at their word, in simulated studies.

    python -m bench.calibration {survival,intervals,risk} [--studies N]

Each study selects ten of 500 features, as in `bench.coverage`, and its model predicts 1,000 new patients.
- survival: the mean predicted survival less the study's Kaplan–Meier curve, at the times of its events. It fails if
  the size of that gap is over 0.03 on average.
- intervals: the share of the new values that lie within their 95% prediction intervals. It fails under 93%.
- risk: the mean predicted probability of the rarest class. It fails if that misses its frequency by over a quarter.
"""

import argparse
import sys
import warnings
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.metrics import balanced_accuracy_score

from arise_jax.compute.runtime import Runtime
from arise_jax.data.cohort import Cohort
from arise_jax.data.splits import OuterFold, Split
from arise_jax.evaluation.running.jobs import Job, run_jobs
from arise_jax.workflows.study.jobs import Design
from bench.coverage import Scenario, chosen_procedure, quantity, simulate, skewed

N_NEW = 1000
N_SITES = 4
Row = dict[str, float]


class Setting(NamedTuple):
    scenario: Scenario
    outcome: str
    n_clinical: int = 0
    has_sites: bool = False
    classifier: str | None = None


class Study(NamedTuple):
    y: Any
    new_y: Any
    predict: Callable[..., pd.DataFrame]
    """Of the new patients."""


def studied(setting: Setting, seed: int, runtime: Runtime) -> Study:
    rng, n = np.random.default_rng(seed), setting.scenario.n_samples
    (X, y), (new_X, new_y) = simulate(setting.scenario, n, rng), simulate(setting.scenario, N_NEW, rng)
    # The first clinical column is a noisy copy of a marker, and the others are noise.
    clinical, new_clinical = (
        pd.DataFrame(rng.normal(size=(len(one), setting.n_clinical))).add_prefix("c") for one in (X, new_X)
    )
    if setting.n_clinical:
        clinical["c0"] += X["f0"]
        new_clinical["c0"] += new_X["f0"]
    sites = None
    if setting.has_sites:
        shifts, sites = rng.normal(scale=0.5, size=(N_SITES, X.shape[1])), (np.arange(n) % N_SITES).astype(str)
        X, new_X = X + shifts[np.arange(n) % N_SITES], new_X + shifts[np.arange(N_NEW) % N_SITES]
    cohort = replace(Cohort.of(X, y, kind=setting.outcome), sites=sites)
    options: dict[str, Any] = {"standardise": False} if setting.has_sites else {}
    if setting.n_clinical:
        cohort, options["clinical"] = replace(cohort, clinical=clinical), new_clinical
    procedure = chosen_procedure(cohort, Design(5, 1, 0, seed).outer_folds(cohort), "auto", setting.classifier)
    everything = OuterFold(0, 0, Split.without_test(cohort.all_rows), seed)
    [final] = run_jobs(cohort, [Job("", "", procedure, everything)], runtime)
    return Study(y, new_y, partial(final.model.predict, new_X, **options))


def coarse_survival(step: float, n: int, rng: np.random.Generator) -> tuple[np.ndarray, Any]:
    """Follow-up lasts up to time 3, and both kinds of time are rounded up to whole steps."""
    risk = rng.normal(size=n)
    time, followed = rng.exponential(np.exp(-risk)), rng.uniform(0, 3, n)
    if step:
        time, followed = step * np.ceil(time / step), step * np.ceil(followed / step)
    return risk[:, None], pd.DataFrame({"event": time <= followed, "time": np.minimum(time, followed)})


def survival_settings() -> Iterator[tuple[str, Setting]]:
    steps = {"exact times": 0, "12 times": 0.25, "3 times": 1, "2 times": 1.5}
    extras = {"": (0, False), ", 5 clinical columns": (5, False), ", 4 sites": (0, True)}
    for (times, step), strength, (extra, more) in product(steps.items(), (0, 1), extras.items()):
        scenario = Scenario(partial(coarse_survival, step), strength, 100)
        yield f"{times}, {'signal' if strength else 'noise'}{extra}", Setting(scenario, "survival", *more)


def survival_gaps(study: Study) -> Row:
    curve = stats.ecdf(stats.CensoredData.right_censored(study.y["time"], ~study.y["event"])).sf
    times, n_events = np.unique(study.y["time"][study.y["event"]], return_counts=True)
    table = study.predict(times=times.tolist())
    gaps = table[[f"survival_at_{time:.10g}" for time in times]].mean().to_numpy() - curve.evaluate(times)
    size = np.average(np.abs(gaps), weights=n_events)
    return {"gap": np.average(gaps, weights=n_events), "size": size, "largest": np.abs(gaps).max()}


def floored(n: int, rng: np.random.Generator) -> tuple[np.ndarray, Any]:
    """Whole numbers, of which about 40% are 0."""
    signal, y = quantity(n, rng)
    return signal, np.maximum(0, np.round(2 * y + 1))


def interval_settings() -> Iterator[tuple[str, Setting]]:
    kinds = {"noise": (quantity, 0), "weak signal": (quantity, 0.4), "skewed": (skewed, 0.8), "tied": (floored, 0.8)}
    for (name, kind), n_clinical in product(kinds.items(), (0, 5, 10)):
        yield f"{name}, {n_clinical} clinical columns", Setting(Scenario(*kind, 40), "continuous", n_clinical)


def interval_coverage(study: Study) -> Row:
    table = study.predict()
    covered = (table["lower"] <= study.new_y) & (study.new_y <= table["upper"])
    error = (table["predicted"] - study.new_y).abs().mean()
    return {"covered": covered.mean(), "width": (table["upper"] - table["lower"]).mean(), "error": error}


def uneven_classes(shares: tuple[float, ...], n: int, rng: np.random.Generator) -> tuple[np.ndarray, Any]:
    y = rng.permutation(np.repeat(np.arange(len(shares)), np.round(n * np.array(shares)).astype(int)))
    return y[:, None] == (1 if len(shares) == 2 else np.arange(10) % len(shares)), y


def risk_settings() -> Iterator[tuple[str, Setting]]:
    designs = [((0.95, 0.05), 0, 100), ((0.95, 0.05), 1, 100), ((0.95, 0.05), 1, 200), ((0.95, 0.05), 2, 100)]
    designs += [((0.6, 0.35, 0.05), 1.5, 100), ((0.5, 0.5), 0.8, 100), ((0.35, 0.33, 0.32), 1.5, 100)]
    for (shares, strength, n), classifier, n_clinical in product(designs, ("discriminant", "logistic"), (0, 5)):
        name = f"{n} samples as {shares}, shift {strength}, {classifier}, {n_clinical} clinical columns"
        scenario = Scenario(partial(uneven_classes, shares), strength, n)
        yield name, Setting(scenario, "classes", n_clinical, classifier=classifier)


def mean_risk(study: Study) -> Row:
    table, last = study.predict(), study.y.max()
    probabilities = table[[f"p_{label}" for label in range(last + 1)]].to_numpy()
    return {
        "frequency": np.mean(study.y == last),
        "risk": probabilities[:, last].mean(),
        "brier": ((probabilities - np.eye(last + 1)[study.new_y]) ** 2).sum(axis=1).mean(),
        "balanced_accuracy": balanced_accuracy_score(study.new_y, table["predicted"].astype(int)),
    }


CHECKS = {
    "survival": (survival_settings, survival_gaps, lambda means: means["size"] <= 0.03),
    "intervals": (interval_settings, interval_coverage, lambda means: means["covered"] >= 0.93),
    "risk": (risk_settings, mean_risk, lambda means: (means["risk"] / means["frequency"] - 1).abs() <= 0.25),
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("check", choices=CHECKS)
    parser.add_argument("--studies", type=int, default=40)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    settings, measure, passes = CHECKS[arguments.check]
    with Runtime() as runtime:
        rows = {
            name: pd.DataFrame(measure(studied(setting, seed, runtime)) for seed in range(arguments.studies)).mean()
            for name, setting in settings()
        }
    means = pd.DataFrame(rows).T
    print(means.round(3).to_string())
    sys.exit(int(not passes(means).all()))
