"""The inputs of the reports' tests, with names as awkward as users' names get."""

import numpy as np
import pandas as pd

N = 120
QUICK = {"selector": "auto", "n_features": 5, "folds": 3, "repeats": 1, "compare": False, "learning_curve": False}
HOSTILE = "=<script>alert(1)</script>$\\x$"
LINEAGE = (
    "k__Bacteria|p__Fusobacteria|c__Fusobacteriia|o__Fusobacteriales|f__Fusobacteriaceae|g__Fusobacterium|"
    "s__Fusobacterium_nucleatum"
)
KINDS = ["classes", "survival", "continuous", "validation"]


def cohort(seed):
    """The first five features follow a hidden risk, and so does each outcome."""
    rng = np.random.default_rng(seed)
    risk = rng.normal(size=N)
    X = pd.DataFrame(rng.normal(size=(N, 50)) + risk[:, None] * (np.arange(50) < 5)).add_prefix("g")
    X = X.rename(columns={"g0": HOSTILE, "g1": LINEAGE, "g2": "W" * 150}).mask(rng.random(X.shape) < 0.01)
    times, ends = rng.exponential(10 * np.exp(-risk)), rng.uniform(5, 30, N)
    outcomes = {
        "classes": pd.Series(np.where(risk > 0, HOSTILE, "_control"), name="<i>status</i>"),
        "survival": pd.DataFrame({"died": times < ends, "months": np.minimum(times, ends)}),
        "continuous": pd.Series(np.exp(risk), name="level"),
    }
    return X, outcomes
