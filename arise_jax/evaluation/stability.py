"""How alike the panels of different folds are."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from arise_jax.errors import InputError


def jaccard_stability(panels: Sequence[Collection[Any]]) -> float:
    """The mean, over all pairs of panels, of the features in both over the features in either.

    >>> jaccard_stability([["a", "b", "c"], ["b", "c", "d"]])
    0.5
    """
    chosen = _membership(panels)
    sizes, total = chosen.sum(axis=1), 0.0
    for number in range(1, len(panels)):
        shared = chosen[:number] @ chosen[[number]].toarray()[0]
        total += (shared / (sizes[:number] + sizes[number] - shared)).sum()
    return float(total / (len(panels) * (len(panels) - 1) / 2))


def nogueira_stability(panels: Sequence[Collection[Any]], n_features: int) -> float:
    """1 for identical panels, and 0 on average for random ones (Nogueira, Sechidis and Brown, JMLR 2018).

    It is 1 − the mean variance of a feature's being chosen, over that of a random choice of as many among
    `n_features`. It is NaN if every panel holds all features.
    """
    frequency = _membership(panels).mean(axis=0)
    if len(frequency) > n_features:
        raise InputError(f"The panels name {len(frequency)} features, but n_features is {n_features}.")
    variance = (frequency * (1 - frequency)).sum() * len(panels) / (len(panels) - 1)
    by_chance = frequency.sum() * (1 - frequency.sum() / n_features)
    return float(1 - variance / by_chance) if by_chance > 1e-9 else np.nan


def _membership(panels: Sequence[Collection[Any]]) -> Any:
    sets = [list(dict.fromkeys(panel)) for panel in panels]
    if len(sets) < 2 or not all(sets):
        raise InputError("Stability needs at least two panels, none of them empty.")
    features = pd.factorize(pd.Series([feature for panel in sets for feature in panel]))[0]
    return sparse.csr_array((np.ones(len(features)), features, np.cumsum([0, *map(len, sets)])))
