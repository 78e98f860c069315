"""The features that could replace a chosen one."""

import numpy as np
from scipy.stats import rankdata

from arise_jax.compute.ties import best_first
from arise_jax.data.values import Matrix, dense, fill_gaps, finite_medians

_BLOCK = 4096


def closest_features(X: Matrix, panel: np.ndarray, excluded: np.ndarray, n: int) -> list[list[tuple[int, float]]]:
    """For each of the panel's columns, the `n` outside it with the strongest correlation, and that correlation."""
    correlations, found = _rank_correlations(X, panel), []
    correlations[:, np.r_[panel, excluded]] = np.nan
    for correlation in correlations:
        others = np.flatnonzero(~np.isnan(correlation))
        found.append(
            [(int(other), float(correlation[other])) for other in others[best_first(np.abs(correlation[others]), n)]]
        )
    return found


def _rank_correlations(X: Matrix, panel: np.ndarray) -> np.ndarray:
    """Spearman's correlation of each of the panel's columns with every column; NaN for a constant one."""
    chosen = _unit_ranks(X[:, panel])
    return np.hstack([chosen.T @ _unit_ranks(X[:, start : start + _BLOCK]) for start in range(0, X.shape[1], _BLOCK)])


def _unit_ranks(X: Matrix) -> np.ndarray:
    values = dense(X)
    ranks = rankdata(fill_gaps(values, finite_medians(values)), axis=0) - (len(values) + 1) / 2
    length = np.linalg.norm(ranks, axis=0)
    return ranks / np.where(length > 0, length, np.nan)
