"""The features that could replace a chosen one."""

import numpy as np
from scipy import stats

from arise_jax.data.outcomes.base import Outcome
from arise_jax.data.values import DenseOrSparse, correlations_with, unit_ranks
from arise_jax.kernels.ties import best_first

# For the whole panel, with all features tried for each.
_FALSE_CORRELATION_RATE = 0.05
_LEAST_SHARE_OF_SIGNAL = 0.5
_SIGNAL_P = 0.01


def closest_features(
    X: DenseOrSparse, panel: np.ndarray, excluded: np.ndarray, n: int, outcome: Outcome | None = None
) -> list[list[tuple[int, float]]]:
    """For each of the panel's columns, the `n` outside it with the strongest correlation, and that correlation.

    With an `outcome`, only those count whose correlation is beyond chance, and that carry the column's signal.
    """
    chosen = unit_ranks(X[:, panel])
    correlations = correlations_with(chosen, X)
    if outcome is not None:
        least = _least_correlation(_FALSE_CORRELATION_RATE / correlations.size / 2, len(outcome))
        can_stand_in = (np.abs(correlations) >= least) & _carries_signal(chosen, X, np.sign(correlations), outcome)
        correlations[~can_stand_in] = np.nan
    correlations[:, np.concatenate([panel, excluded])] = np.nan

    found = []
    for correlation in correlations:
        others = np.flatnonzero(~np.isnan(correlation))
        closest = others[best_first(np.abs(correlation[others]), n)]
        found.append([(int(other), float(correlation[other])) for other in closest])
    return found


def _carries_signal(chosen: np.ndarray, X: DenseOrSparse, directions: np.ndarray, outcome: Outcome) -> np.ndarray:
    """Whether each column follows the signal of each chosen one: beyond chance, and half as closely as it does."""
    signals = outcome.basis @ (outcome.basis.T @ chosen)
    own = np.linalg.norm(signals, axis=0)
    followed = directions * correlations_with(signals / np.where(own > 0, own, np.nan), X)
    least = np.maximum(_LEAST_SHARE_OF_SIGNAL * own, _least_correlation(_SIGNAL_P, len(outcome)))
    return followed >= least[:, None]


def _least_correlation(p: float, n_samples: int) -> float:
    """The one that chance exceeds with that probability."""
    t = stats.t.isf(p, n_samples - 2)
    return float(t / np.sqrt(t**2 + n_samples - 2))
