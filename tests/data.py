"""Inputs that the tests share. They keep to a few shapes, because each new shape is compiled."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

SHARED = Path(__file__).resolve().parents[2] / "shared"


def shared_file(name):
    if not (SHARED / name).exists():
        pytest.skip(f"needs the public data in {SHARED.name}/{name}, which is not part of the project")
    return SHARED / name


def real_set(name):
    data = np.load(shared_file(f"data/sets/{name}.npz"))
    return data["X"], data["y"]


def planted(seed=0, n_features=50, per_class=12, shift=2.0):
    """Three classes, whose means lie `shift` apart in each marker, each time in another order."""
    y = np.repeat([0, 1, 2], per_class)
    X = np.random.default_rng(seed).normal(size=(len(y), n_features))
    for turn, column in enumerate(MARKERS):
        X[:, column] += shift * ((y + turn) % 3)
    return X, y


MARKERS = [3, 11, 17]
MARKER_NAMES = {f"g{column}" for column in MARKERS}


def graded(kind, seed=0, strength=1.0, n=39):
    """A quantity, or survival with tied times, times of 0 and censoring; the second marker falls with it."""
    rng = np.random.default_rng(seed)
    X, level = rng.normal(size=(n, 50)), rng.normal(size=n)
    X[:, MARKERS] += 2 * strength * np.outer(level, [1, -1, 1])
    X = pd.DataFrame(X).add_prefix("g")
    if kind == "continuous":
        return X, np.exp(level)
    time, followed = np.round(10 * rng.exponential(np.exp(-2 * level))), rng.integers(5, 60, n)
    return X, np.rec.fromarrays([time <= followed, np.minimum(time, followed)], names="dead,months")


def one_split(y):
    """The cheapest `folds` of a study: every fifth sample is held out."""
    rows = np.arange(len(y))
    return [(rows[rows % 5 > 0], rows[::5])]


def awkward(seed, sizes, n_features):
    """Continuous, rounded, sparse, two-valued, constant, empty and repeated columns; with gaps for odd seeds."""
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    X = rng.normal(size=(len(y), n_features)) + rng.normal(scale=0.7, size=(len(sizes), n_features))[y]
    kind = rng.choice(7, n_features, p=[0.4, 0.2, 0.15, 0.1, 0.03, 0.07, 0.05])
    kind[0] = 0
    X[:, kind == 1] = np.round(X[:, kind == 1])
    X[:, kind == 2] = np.maximum(0, np.round(2 * X[:, kind == 2] - 1))
    X[:, kind == 3] = X[:, kind == 3] > 0
    X[:, kind == 4] = 2.5
    X[:, kind == 5] = X[:, :1]
    X[:, kind == 6] = np.eye(len(y))[:, rng.integers(len(y), size=(kind == 6).sum())]
    if seed % 2:
        X[rng.random(X.shape) < 0.1] = np.nan
        X[rng.random(X.shape) < 0.01] = np.inf
        X[:, -1] = np.nan
    return X, y
