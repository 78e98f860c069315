"""How often a study's 95% interval covers the true accuracy of its final model, in simulated studies.

    python -m bench.coverage [--studies N] [--method arise]

Each has 60 samples and 500 features that share five latent factors, of which ten features are shifted by class. The
truth is the model's balanced accuracy on 3,000 new patients. Fails if a scenario is covered less than 90% of the time.
"""

import argparse
import sys

import numpy as np
import pandas as pd

from arise_jax import run_study
from arise_jax.selection.methods import make_selector

SCENARIOS = {"noise": (2, 0.0), "weak signal": (2, 0.8), "three classes, strong signal": (3, 1.5)}


def simulate(n: int, n_classes: int, shift: float, rng: np.random.Generator) -> tuple[pd.DataFrame, np.ndarray]:
    y = np.arange(n) % n_classes
    X = 0.9 * rng.normal(size=(n, 500)) + 0.44 * np.tile(rng.normal(size=(n, 5)), 100)
    X[:, :10] += shift * (y[:, None] == np.arange(10) % n_classes)
    return pd.DataFrame(X).add_prefix("f"), y


def one_study(n_classes: int, shift: float, method: str, seed: int) -> dict[str, float]:
    rng = np.random.default_rng(seed)
    (X, y), (new, truth) = simulate(60, n_classes, shift, rng), simulate(3000, n_classes, shift, rng)
    study = run_study(X, y, selector=make_selector(method), compare=False, seed=seed, progress=False)
    (lower, upper), true = study.interval, (study.model.predict(new)["predicted"] == truth).mean()
    return {
        "estimate": study.balanced_accuracy,
        "truth": true,
        "covered": lower <= true <= upper,
        "width": upper - lower,
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--studies", type=int, default=50)
    parser.add_argument("--method", default="pair-error")
    arguments, means = parser.parse_args(), {}
    for name, scenario in SCENARIOS.items():
        means[name] = pd.DataFrame(
            [one_study(*scenario, arguments.method, seed) for seed in range(arguments.studies)]
        ).mean()
        print(name, means[name].round(3).to_dict(), flush=True)
    sys.exit(int(min(mean["covered"] for mean in means.values()) < 0.9))
