"""Does a threshold that aims at a specificity keep its word, in the study's estimate and on new samples?

    python -m bench.specificity [--draws 20] [--aim 0.9] [--no-estimate]

Each draw simulates 200 features, of which ten carry the signal, and builds a panel of ten. "estimate" is the study's
own specificity, from one repeat of five folds or from its sites. "new" is that of the final model on 1,200 new samples,
which with sites come from 20 new sites and are standardised if the model asks for it. "spread" is the standard
deviation of "new" between the draws.
"""

import argparse
import warnings
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from arise_jax.compute.runtime import Runtime
from arise_jax.data.cohort import Cohort
from arise_jax.data.splits import OuterFold, Split
from arise_jax.evaluation.running.jobs import Job, run_jobs
from arise_jax.workflows.study.jobs import Design
from arise_jax.workflows.study.methods import chosen_selector, study_methods
from arise_jax.workflows.study.tables import HeldOut

N_FEATURES = 200


class Scenario(NamedTuple):
    n_samples: int
    strength: float
    """The shift of each marker in the cases, in standard deviations."""
    cases: float = 0.5
    mean_count: float | None = None
    """With one, the values are the logarithms of counts."""
    n_sites: int = 1
    site_effect: float = 0.0
    """The standard deviation of each feature's shift at a site."""


SCENARIOS = {
    "40, noise": Scenario(40, 0),
    "40, weak": Scenario(40, 0.7),
    "40, strong": Scenario(40, 1.5),
    "100, weak": Scenario(100, 0.6),
    "100, strong": Scenario(100, 1.2),
    "100, a fifth cases": Scenario(100, 0.9, cases=0.2),
    "100, sparse counts": Scenario(100, 1.2, mean_count=0.1),
    "400, weak": Scenario(400, 0.4),
    "4 sites that agree": Scenario(120, 0.8, mean_count=50, n_sites=4),
    "4 sites, small shifts": Scenario(120, 0.8, mean_count=50, n_sites=4, site_effect=0.5),
    "4 sites, large shifts": Scenario(120, 0.8, mean_count=50, n_sites=4, site_effect=2),
    "4 sites, strong": Scenario(120, 1.5, mean_count=50, n_sites=4, site_effect=1),
}


def simulate(
    scenario: Scenario, n: int, n_sites: int, rng: np.random.Generator
) -> tuple[pd.DataFrame, np.ndarray, np.ndarray]:
    sites = np.arange(n) % n_sites
    y = (np.arange(n) < scenario.cases * n).astype(int)
    X = rng.normal(size=(n, N_FEATURES)) + scenario.site_effect * rng.normal(size=(n_sites, N_FEATURES))[sites]
    X[:, :10] += scenario.strength * y[:, None]
    if scenario.mean_count is not None:
        X = np.log2(rng.poisson(scenario.mean_count * 2**X) + 1)
    return pd.DataFrame(X).add_prefix("f"), y, sites.astype(str).astype(object)


def one_draw(scenario: Scenario, classifier: str, aim: float, seed: int, *, estimates: bool = True) -> dict[str, float]:
    rng, has_sites = np.random.default_rng(seed), scenario.n_sites > 1
    X, y, sites = simulate(scenario, scenario.n_samples, scenario.n_sites, rng)
    cohort = replace(Cohort.of(X, y), sites=sites if has_sites else None)
    folds = Design(5, 1, 0, seed).outer_folds(cohort)
    selector = chosen_selector("auto", 10, cohort)
    procedure = study_methods(cohort, folds, selector, classifier, compare=False, specificity=aim).for_calls
    everything = OuterFold(0, 0, Split.without_test(cohort.all_rows), seed)
    with Runtime() as runtime:
        jobs = [Job("", "", procedure, fold) for fold in [everything, *folds * estimates]]
        final, *records = run_jobs(cohort, jobs, runtime)

    X, y, sites = simulate(scenario, 1200, 20 if has_sites else 1, rng)
    calls = final.model.predict(X, sites=sites, standardise=final.model.standardises_sites, accept="off-scale")
    is_called = calls["predicted"].to_numpy() == 1
    estimate = HeldOut(cohort, folds, records).scores.at["specificity", "estimate"] if estimates else np.nan
    return {"estimate": estimate, "new": 1 - is_called[y == 0].mean(), "sensitivity": is_called[y == 1].mean()}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--draws", type=int, default=20)
    parser.add_argument("--aim", type=float, default=0.9)
    parser.add_argument("--estimate", action=argparse.BooleanOptionalAction, default=True)
    given = parser.parse_args()
    warnings.simplefilter("ignore")
    rows = {}
    for classifier in ("discriminant", "logistic"):
        for name, scenario in SCENARIOS.items():
            draws = pd.DataFrame(
                one_draw(scenario, classifier, given.aim, seed, estimates=given.estimate) for seed in range(given.draws)
            )
            rows[classifier, name] = {**draws.mean(), "spread": draws["new"].std()}
    print(pd.DataFrame(rows).T.round(3).to_string(na_rep=""))
