"""How often a study's 95% intervals cover the true scores of its final model, in simulated studies.

    python -m bench.coverage [--studies N] [--repeats 5] [--method auto] [--classifier logistic] [--outcome survival]

Each has 500 features that share five latent factors, of which ten go with the outcome. The truth is the model's score
on 2,000 new patients. Fails if a score is covered less than 93% of the time.
"""

import argparse
import sys
import warnings
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from arise_jax import validate_model
from arise_jax.compute.runtime import Runtime
from arise_jax.data.cohort import Cohort
from arise_jax.data.splits import OuterFold, Split
from arise_jax.evaluation.procedure import Procedure
from arise_jax.evaluation.running.jobs import Job, run_jobs
from arise_jax.workflows.study.jobs import Design
from arise_jax.workflows.study.methods import chosen_selector, study_methods
from arise_jax.workflows.study.tables import HeldOut, final_scores


class Scenario(NamedTuple):
    draw: Callable[[int, np.random.Generator], tuple[np.ndarray, Any]]
    """The ten features' signals, and the outcome."""
    strength: float
    n_samples: int = 60


def classes(n_classes: int) -> Callable[[int, np.random.Generator], tuple[np.ndarray, Any]]:
    def draw(n: int, rng: np.random.Generator) -> tuple[np.ndarray, Any]:
        y = np.arange(n) % n_classes
        return y[:, None] == np.arange(10) % n_classes, y

    return draw


def survival(n: int, rng: np.random.Generator) -> tuple[np.ndarray, Any]:
    """About 60% have the event."""
    risk, followed = rng.normal(size=n), rng.uniform(0, 3, n)
    time = rng.exponential(np.exp(-risk))
    return risk[:, None], pd.DataFrame({"event": time <= followed, "time": np.minimum(time, followed)})


def quantity(n: int, rng: np.random.Generator) -> tuple[np.ndarray, Any]:
    y = rng.normal(size=n)
    return y[:, None], y


def skewed(n: int, rng: np.random.Generator) -> tuple[np.ndarray, Any]:
    signal, y = quantity(n, rng)
    return signal, np.exp(0.7 * y)


SCENARIOS = {
    "classes": {
        "noise": Scenario(classes(2), 0),
        "weak signal": Scenario(classes(2), 0.8),
        "three classes, strong signal": Scenario(classes(3), 1.5),
    },
    "survival": {
        "noise": Scenario(survival, 0, 100),
        "weak signal": Scenario(survival, 0.5, 100),
        "strong signal": Scenario(survival, 1, 100),
    },
    "continuous": {
        "noise": Scenario(quantity, 0),
        "weak signal": Scenario(quantity, 0.4),
        "skewed, strong signal": Scenario(skewed, 0.8),
    },
}


def simulate(scenario: Scenario, n: int, rng: np.random.Generator) -> tuple[pd.DataFrame, Any]:
    X = 0.9 * rng.normal(size=(n, 500)) + 0.44 * np.tile(rng.normal(size=(n, 5)), 100)
    signal, y = scenario.draw(n, rng)
    X[:, :10] += scenario.strength * signal
    return pd.DataFrame(X).add_prefix("f"), y


def chosen_procedure(cohort: Cohort, folds: list[OuterFold], method: str, classifier: str | None = None) -> Procedure:
    """A study's own, at ten features, without the comparison and the curve by size that are most of its work."""
    selector = chosen_selector(method, 10, cohort)
    methods = study_methods(cohort, folds, selector, classifier, compare=False)
    return replace(methods.for_calls, training=methods.alone.training)


def study_and_truth(
    scenario: Scenario, outcome: str, method: str, classifier: str | None, repeats: int, seed: int
) -> tuple[pd.DataFrame, pd.Series]:
    rng = np.random.default_rng(seed)
    (X, y), new = simulate(scenario, scenario.n_samples, rng), simulate(scenario, 2000, rng)
    cohort = Cohort.of(X, y, kind=outcome)
    folds = Design(5, repeats, 0, seed).outer_folds(cohort)
    procedure = chosen_procedure(cohort, folds, method, classifier)
    everything = OuterFold(0, 0, Split.without_test(cohort.all_rows), seed)
    with Runtime() as runtime:
        *records, final = run_jobs(cohort, [Job("", "", procedure, fold) for fold in [*folds, everything]], runtime)
    scores = final_scores(HeldOut(cohort, folds, records), final)
    return scores, validate_model(final.model, *new).scores["estimate"]


def assess(scores: pd.DataFrame, truth: pd.Series) -> pd.DataFrame:
    covered = (scores["lower"] <= truth) & (truth <= scores["upper"])
    width = scores["upper"] - scores["lower"]
    return pd.DataFrame({"estimate": scores["estimate"], "truth": truth, "covered": covered, "width": width})


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--studies", type=int, default=100)
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--method", default="auto")
    parser.add_argument("--classifier")
    parser.add_argument("--outcome", choices=SCENARIOS, default="classes")
    arguments, least = parser.parse_args(), 1.0
    warnings.simplefilter("ignore")
    for name, scenario in SCENARIOS[arguments.outcome].items():
        settings = scenario, arguments.outcome, arguments.method, arguments.classifier, arguments.repeats
        studies = (study_and_truth(*settings, seed) for seed in range(arguments.studies))
        means = pd.concat(assess(*study) for study in studies).groupby(level=0, sort=False).mean()
        print(name, means.round(3).to_string(), sep="\n", flush=True)
        least = min(least, means["covered"].min())
    sys.exit(int(least < 0.93))
