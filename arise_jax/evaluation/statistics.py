"""Comparing selectors over data sets, and how alike the panels of different folds are."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse, stats

from arise_jax.kernels.ties import levels
from arise_jax.support.messages import InputError


def falling_ranks(table: pd.DataFrame) -> pd.DataFrame:
    """Each row's ranks, from 1 for the best and averaged over ties. A row with a gap has no ranks."""
    ranks = [np.nan * row if np.isnan(row).any() else stats.rankdata(levels(-row)) for row in table.to_numpy(float)]
    return pd.DataFrame(ranks, table.index, table.columns)


def friedman_test(table: pd.DataFrame) -> tuple[float, float]:
    """Friedman's statistic, corrected for ties, and its asymptotic P value.

    Both are NaN with fewer than two data sets or three selectors, with a gap, or if nothing differs.
    """
    ranks = falling_ranks(table).to_numpy()
    if len(ranks) < 2 or ranks.shape[1] < 3 or not np.ptp(ranks) > 0:
        return np.nan, np.nan
    result = stats.friedmanchisquare(*ranks.T)
    return float(result.statistic), float(result.pvalue)


def sign_tests(table: pd.DataFrame, reference: str) -> pd.DataFrame:
    """Exact two-sided sign tests of `reference` against each other selector, and Holm's adjustment over them.

    Wins are the reference's. Ties are left out of a test, and a gap makes it NaN.
    """
    if reference not in table.columns:
        raise InputError(f"The reference {reference!r} is not a selector. Use one of {table.columns.tolist()}.")
    rows = {}
    for other in table.columns.drop(reference):
        ranks = falling_ranks(table[[reference, other]])[reference]
        wins, ties, losses = (int((ranks == rank).sum()) for rank in (1, 1.5, 2))
        p = stats.binomtest(wins, wins + losses).pvalue if wins + losses else 1.0
        rows[other] = wins, ties, losses, np.nan if ranks.isna().any() else p
    tests = pd.DataFrame(list(rows.values()), pd.Index(list(rows), name="selector"), ["wins", "ties", "losses", "p"])
    return tests.assign(p_holm=holm(tests["p"]))


def holm(p_values: Any) -> np.ndarray:
    """Holm's adjusted P values. A NaN stays NaN, and still counts as one of the tests.

    >>> holm([0.01, 0.04, 0.03]).tolist()
    [0.03, 0.06, 0.06]
    """
    p = np.asarray(p_values, dtype=np.float64)
    order, adjusted = np.argsort(p), np.empty(len(p))
    adjusted[order] = np.minimum(1, np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1)))
    return adjusted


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
