"""Do cutoffs that aim at a sensitivity or a specificity keep their word on new samples?

    python -m bench.cutoffs [--draws 50] [--aim 0.9] [--learners discriminant logistic] [--only TEXT]

Each draw simulates 200 features, of which ten carry the signal, and builds a panel of ten. Its model then predicts
1,200 new samples, which with sites come from 20 new sites and are standardised if the model asks for it. The table has
the mean sensitivity and specificity with that aim alone; the same two with both aims, where they may be higher because
cutoffs that cross are merged; and the larger standard deviation of the first two between the draws.
"""

import argparse
import warnings
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.naive_bayes import GaussianNB

from arise_jax.compute.runtime import Runtime
from arise_jax.data.cohort import Cohort
from arise_jax.data.splits import OuterFold, Split
from arise_jax.ensemble.apdhe import APDHEClassifier
from arise_jax.evaluation.running.jobs import Job, run_jobs
from arise_jax.model.cutoffs import Aims
from arise_jax.workflows.study.methods import chosen_selector, study_methods

N_FEATURES = 200
LEARNERS = {
    "discriminant": "discriminant",
    "logistic": "logistic",
    "bayes": GaussianNB(),
    "trees": ExtraTreesClassifier(30),
    "ensemble": APDHEClassifier(candidates={"bayes": GaussianNB(), "lda": LinearDiscriminantAnalysis()}),
}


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
    age_effect: float | None = None
    """With one, age is a clinical predictor, and is higher in the cases by so many standard deviations."""


SCENARIOS = {
    "40, noise": Scenario(40, 0),
    "40, weak": Scenario(40, 0.7),
    "40, strong": Scenario(40, 1.5),
    "100, weak": Scenario(100, 0.6),
    "100, strong": Scenario(100, 1.2),
    "100, a fifth cases": Scenario(100, 0.9, cases=0.2),
    "100, sparse counts": Scenario(100, 1.2, mean_count=0.1),
    "400, weak": Scenario(400, 0.4),
    "100, with age": Scenario(100, 0.6, age_effect=1),
    "4 sites that agree": Scenario(120, 0.8, mean_count=50, n_sites=4),
    "4 sites, small shifts": Scenario(120, 0.8, mean_count=50, n_sites=4, site_effect=0.5),
    "4 sites, large shifts": Scenario(120, 0.8, mean_count=50, n_sites=4, site_effect=2),
    "4 sites, strong": Scenario(120, 1.5, mean_count=50, n_sites=4, site_effect=1),
}


def simulate(
    scenario: Scenario, n: int, n_sites: int, rng: np.random.Generator
) -> tuple[pd.DataFrame, np.ndarray, np.ndarray, pd.DataFrame]:
    """The values, the labels, the sites and the clinical predictors."""
    sites = np.arange(n) % n_sites
    y = (np.arange(n) < scenario.cases * n).astype(int)
    X = rng.normal(size=(n, N_FEATURES)) + scenario.site_effect * rng.normal(size=(n_sites, N_FEATURES))[sites]
    X[:, :10] += scenario.strength * y[:, None]
    if scenario.mean_count is not None:
        X = np.log2(rng.poisson(scenario.mean_count * 2**X) + 1)
    clinical = {} if scenario.age_effect is None else {"age": rng.normal(size=n) + scenario.age_effect * y}
    return pd.DataFrame(X).add_prefix("f"), y, sites.astype(str).astype(object), pd.DataFrame(clinical)


def one_draw(scenario: Scenario, learner: str, all_aims: list[Aims], seed: int) -> list[Aims]:
    """For each of the aims, the shares of new cases that are not ruled out, and of new controls not ruled in."""
    rng, has_sites = np.random.default_rng(seed), scenario.n_sites > 1
    X, y, sites, clinical = simulate(scenario, scenario.n_samples, scenario.n_sites, rng)
    cohort = replace(Cohort.of(X, y), sites=sites if has_sites else None, clinical=clinical)
    selector, everything = (
        chosen_selector("auto", 10, cohort),
        OuterFold(0, 0, Split.without_test(cohort.all_rows), seed),
    )
    procedures = [study_methods(cohort, [], selector, LEARNERS[learner], False, aims).alone for aims in all_aims]
    with Runtime() as runtime:
        records = run_jobs(cohort, [Job("", "", procedure, everything) for procedure in procedures], runtime)

    X, y, sites, clinical = simulate(scenario, 1200, 20 if has_sites else 1, rng)
    reached = []
    for model in (record.model for record in records):
        given = {"sites": sites, "clinical": None if clinical.empty else clinical, "accept": "off-scale"}
        table = model.predict(X[model.required_features], standardise=model.standardises_sites, **given)
        is_ruled_in = table["predicted"] == 1
        is_kept = table["band"] != "rule out" if "band" in table else is_ruled_in
        reached.append(Aims(is_kept[y == 1].mean(), 1 - is_ruled_in[y == 0].mean()))
    return reached


def summary(scenario: Scenario, learner: str, aim: float, n_draws: int) -> dict[str, float]:
    all_aims = [Aims(sensitivity=aim), Aims(specificity=aim), Aims(aim, aim)]
    draws = np.array([one_draw(scenario, learner, all_aims, seed) for seed in range(n_draws)])
    alone = np.array([draws[:, 0, 0], draws[:, 1, 1]])
    names = "sensitivity", "specificity", "both: sensitivity", "both: specificity", "spread"
    return dict(zip(names, [*alone.mean(axis=1), *draws[:, 2].mean(axis=0), alone.std(axis=1).max()], strict=True))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--draws", type=int, default=50)
    parser.add_argument("--aim", type=float, default=0.9)
    parser.add_argument("--learners", nargs="+", choices=LEARNERS, default=["discriminant", "logistic"])
    parser.add_argument("--only", nargs="+", default=[""], help="the scenarios whose names hold one of these texts")
    given = parser.parse_args()
    warnings.simplefilter("ignore")
    rows = {
        (learner, name): summary(scenario, learner, given.aim, given.draws)
        for learner in given.learners
        for name, scenario in SCENARIOS.items()
        if any(text in name for text in given.only)
    }
    print(pd.DataFrame(rows).T.round(3).to_string())
