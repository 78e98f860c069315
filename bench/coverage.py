"""How often a study's 95% intervals cover the true scores of its final model, in simulated studies.

    python -m bench.coverage [--studies N] [--method auto]

Each has 60 samples and 500 features that share five latent factors, of which ten features are shifted by class. The
truth is the model's score on 3,000 new patients. Fails if a score is covered less than 90% of the time.
"""

import argparse
import sys

import numpy as np
import pandas as pd

from arise_jax import StudyResult, run_study
from arise_jax.data.classes import Classes
from arise_jax.evaluation import influence

SCENARIOS = {"noise": (2, 0.0), "weak signal": (2, 0.8), "three classes, strong signal": (3, 1.5)}


def simulate(n: int, n_classes: int, shift: float, rng: np.random.Generator) -> tuple[pd.DataFrame, np.ndarray]:
    y = np.arange(n) % n_classes
    X = 0.9 * rng.normal(size=(n, 500)) + 0.44 * np.tile(rng.normal(size=(n, 5)), 100)
    X[:, :10] += shift * (y[:, None] == np.arange(10) % n_classes)
    return pd.DataFrame(X).add_prefix("f"), y


def study_and_truth(n_classes: int, shift: float, method: str, seed: int) -> tuple[StudyResult, pd.Series]:
    rng = np.random.default_rng(seed)
    (X, y), (new, truth) = simulate(60, n_classes, shift, rng), simulate(3000, n_classes, shift, rng)
    study = run_study(X, y, selector=method, compare=False, learning_curve=False, seed=seed, progress=False)
    table = study.model.predict(new)
    given = Classes.of(truth, truth), table.iloc[:, 1:].to_numpy(), table["predicted"].to_numpy()
    return study, pd.Series({name: getattr(influence, name)(*given).value for name in study.scores.index})


def assess(scores: pd.DataFrame, truth: pd.Series) -> pd.DataFrame:
    covered = (scores["lower"] <= truth) & (truth <= scores["upper"])
    width = scores["upper"] - scores["lower"]
    return pd.DataFrame({"estimate": scores["estimate"], "truth": truth, "covered": covered, "width": width})


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--studies", type=int, default=50)
    parser.add_argument("--method", default="pair-error")
    arguments, least = parser.parse_args(), 1.0
    for name, scenario in SCENARIOS.items():
        studies = (study_and_truth(*scenario, arguments.method, seed) for seed in range(arguments.studies))
        means = pd.concat(assess(study.scores, truth) for study, truth in studies).groupby(level=0, sort=False).mean()
        print(name, means.round(3).to_string(), sep="\n", flush=True)
        least = min(least, means["covered"].min())
    sys.exit(int(least < 0.9))
