"""A small model of each outcome and transform, with a plate of new samples as a technician might have it."""

import warnings
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pytest

from arise_jax import run_study
from arise_jax.data.undetected import with_ct_features
from arise_jax.evaluation import permutation
from arise_jax.workflows.study import methods

N, N_NEW, N_FEATURES = 90, 24, 24
QUICK = {"selector": "auto", "n_features": 4, "folds": 2, "repeats": 1, "compare": False, "learning_curve": False}
# They are alike but for letter case, or would be a formula, a wildcard, a number or code.
NAMES = {
    "g0": '=1+"x"), \\ `q` µ基',
    "g1": "a*",
    "g2": "A*",
    "g3": "7157",
    "g4": "k__Bacteria|" * 25 + "_x0041_",
}
REFERENCES = ["g20", "g21", "g22"]
BLOCKS = np.where(np.arange(N_FEATURES) % 2, "rna", "protein")
CASES = {
    "plain": ("two", "normal", {"sensitivity": 0.95, "specificity": 0.95}),
    "four classes, log": ("four", "counts", {"transform": "log"}),
    "logistic, zeros missing": (
        "four",
        "counts",
        {"transform": "log", "zeros_missing": True, "classifier": "logistic"},
    ),
    "first is positive, ratio": (
        "numbers",
        "counts",
        {"transform": "log", "reference": REFERENCES, "positive_class": 0},
    ),
    "survival, difference": ("survival", "normal", {"reference": REFERENCES}),
    "quantity, log-cpm": ("quantity", "counts", {"transform": "log-cpm"}),
    "clr": ("two", "counts", {"transform": "clr"}),
    "pqn": ("two", "counts", {"transform": "log", "normalise": "pqn"}),
    "blocks": ("two", "both", {"blocks": BLOCKS, "transform": {"rna": "log-cpm"}, "reference": ["g20", "g22"]}),
    "sites": ("two", "sites", {}),
}


class Case(NamedTuple):
    model: Any
    plate: pd.DataFrame
    """It has gaps, codes and zeros, its columns are in another order, and its last sample has no value."""

    def predicted(self, plate=None):
        plate = self.plate if plate is None else plate
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            return self.model.predict(plate.drop(columns="site"), sites=plate["site"], points=True)


def samples(kind, n, seed):
    rng = np.random.default_rng(seed)
    risk, other = rng.normal(size=(2, n))
    normal = rng.normal(size=(n, N_FEATURES))
    normal[:, :5] += 1.3 * np.column_stack([risk, -risk, risk + other, risk - other, other])
    depths = np.exp(rng.normal(0, 0.3, (n, 1)))
    counts = rng.poisson(np.exp(normal + np.r_[2, 5, 1, 4, np.full(N_FEATURES - 4, 5)]) * depths).astype(float)
    sites = np.array(["north", "=south", "2"])[np.arange(n) % 3]
    values = {
        "normal": (25 + normal + np.log(depths)).round(2),
        "counts": counts,
        "both": np.where(BLOCKS == "rna", counts, normal),
        "sites": normal + np.array([0, 6, 12])[np.arange(n) % 3, None],
    }
    X = pd.DataFrame(values[kind], [f"s{row}" for row in range(n)]).add_prefix("g").rename(columns=NAMES)
    times, ends = rng.exponential(10 * np.exp(-risk)), rng.uniform(5, 30, n)
    outcomes = {
        "two": np.where(risk > 0, '=ill "µ"', "control"),
        "numbers": (risk > 0).astype(int),
        "four": np.array(["a", "b, c", "+d", "A"])[2 * (risk > 0) + (other > 0.4)],
        "survival": pd.DataFrame({"died": times < ends, "months": np.minimum(times, ends)}, X.index),
        "quantity": np.exp(risk),
    }
    return X, outcomes, sites


def study(outcome, values, **options):
    X, outcomes, sites = samples(values, N, seed=0)
    X = with_ct_features(X, X.columns if outcome == "survival" and "reference" in options else ())
    options |= {"outcome": "continuous"} if outcome == "quantity" else {}
    options |= {"sites": sites} if values == "sites" else {}
    with warnings.catch_warnings(action="ignore", category=UserWarning), pytest.MonkeyPatch.context() as patch:
        # Only the model is needed.
        patch.setattr(methods, "_CURVE_SIZES", ())
        patch.setattr(permutation, "_SHUFFLES", 2)
        return run_study(X, outcomes[outcome], progress=False, **QUICK | options)


@cache
def case(name, n=N_NEW):
    outcome, values, options = CASES[name]
    model = study(outcome, values, **options).model
    X, _, sites = samples(values, n, seed=1)
    first, second = model.features[:2]
    X.loc["s0", first], X.loc["s1", second], X.loc["s2", first] = np.nan, -999, 0
    X.loc["s3", "g20"], X.loc["s4", "g22"], X.loc["s5", "g21"], X.loc["s6", "g23"] = np.nan, -999, 0, np.nan
    X.loc["s6", second], X.iloc[-1] = 999, np.nan
    return Case(model, X.iloc[:, ::-1].assign(site=sites))
