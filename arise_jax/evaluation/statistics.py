"""Comparing selectors over data sets. Each function takes a table of data sets × selectors, where higher is better."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from arise_jax.compute.ties import levels
from arise_jax.errors import InputError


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
