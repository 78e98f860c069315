"""Each feature's chance of having no link to the outcome: its local false discovery rate."""

import numpy as np
from scipy.optimize import isotonic_regression

from arise_jax.data.cohort import Cohort
from arise_jax.data.outcomes.base import Outcome
from arise_jax.evaluation.permutation import Shuffler
from arise_jax.selection.stand_ins import unit_ranks

_SHUFFLES = 200
_COLUMNS_AT_ONCE = 4096
# Among the strongest of pure noise the ratio scatters around 1, but is cut off at 1. Alone it would flatter the panel.
_CAUTION = 2.5


def chances_of_being_false(cohort: Cohort, panel: np.ndarray, excluded: np.ndarray, seed: int) -> np.ndarray:
    """Of the features about as strong as each of the panel, the share that shuffled labels would give too.

    `cohort` holds the values as the selector got them. Shuffles keep the features' correlations and the design.
    """
    blocks = np.array_split(np.arange(cohort.n_features), -(-cohort.n_features // _COLUMNS_AT_ONCE))
    strengths = np.concatenate([_strengths(cohort.X[:, block], [cohort.outcome])[0] for block in blocks])
    strengths[excluded] = 0
    # Distinct, and from the weakest up, so that equally strong features get one chance.
    levels, level_of, n_real = np.unique(strengths.round(12), return_inverse=True, return_counts=True)

    by_shuffle = Shuffler(cohort, seed=seed).several_sources(_SHUFFLES, np.random.default_rng(seed))
    shuffled = [cohort.outcome.take(sources) for sources in by_shuffle]
    n_shuffled = np.zeros(len(levels))
    for block in blocks:
        by_chance = _strengths(cohort.X[:, np.setdiff1d(block, excluded)], shuffled).round(12)
        # Each counts for the strongest real level that it reaches.
        reached = np.searchsorted(levels, by_chance.ravel(), "right") - 1
        n_shuffled += np.bincount(reached.clip(min=0), minlength=len(levels)) / _SHUFFLES

    ratios = isotonic_regression(n_shuffled / n_real, weights=n_real, increasing=False).x
    return np.minimum(1, _CAUTION * ratios[level_of[panel]])


def _strengths(values: np.ndarray, outcomes: list[Outcome]) -> np.ndarray:
    """Outcomes × features: the share of the ranks' variance that the outcome explains, as in Kruskal–Wallis."""
    ranks, strengths = np.nan_to_num(unit_ranks(values)), np.zeros((len(outcomes), values.shape[1]))
    for directions in np.transpose([outcome.basis for outcome in outcomes], (2, 0, 1)):
        strengths += (directions @ ranks) ** 2
    return strengths
