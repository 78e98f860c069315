"""Noise whose dilution goes with the class: the accuracy of a study without and with normalisation.

Run `python bench/dilution.py [SEEDS]`. There is no marker, so anything above 0.5 is the dilution.
"""

import sys
import warnings

import numpy as np
import pandas as pd

from arise_jax import run_study

N_SAMPLES, N_FEATURES, LIMIT = 60, 100, 150.0
FORMS = {
    "amounts": lambda X: X,
    "logarithms": np.log2,
    "zeros below a limit": lambda X: X.mask(X < LIMIT, 0),
    "gaps below a limit": lambda X: X.mask(X < LIMIT),
    "a floor at a limit": lambda X: X.clip(lower=LIMIT),
    "log2(x + 1) with zeros": lambda X: np.log2(X.mask(X < LIMIT, 0) + 1),
    "sparse counts": lambda X: pd.DataFrame(np.random.default_rng(0).poisson(X / 300), columns=X.columns),
}


def noise(seed: int) -> tuple[pd.DataFrame, np.ndarray]:
    """The cases are four times as strong as the controls."""
    rng, y = np.random.default_rng(seed), np.arange(N_SAMPLES) % 2
    logarithms = rng.uniform(6, 14, N_FEATURES) + rng.normal(0, 0.6, (N_SAMPLES, N_FEATURES))
    return pd.DataFrame(2 ** (logarithms + rng.normal(2 * y - 1, 0.6)[:, None])).add_prefix("m"), y


def main(n_seeds: int = 10) -> None:
    warnings.simplefilter("ignore", UserWarning)
    quick = {"selector": "auto", "n_features": 5, "folds": 3, "repeats": 1, "compare": False, "learning_curve": False}
    for name, form in FORMS.items():
        for method in ["none", "median", "pqn"] if name == "amounts" else ["median", "pqn"]:
            cases = map(noise, range(n_seeds))
            scores = [run_study(form(X), y, normalise=method, progress=False, **quick).estimate for X, y in cases]
            print(f"{name:24}{method:8}{np.mean(scores):.3f} ± {np.std(scores, ddof=1) / np.sqrt(n_seeds):.3f}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
