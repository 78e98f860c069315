"""A threshold for a wanted specificity."""

import numpy as np
from scipy.special import expit, logit, ndtri

from arise_jax.data.outcomes.classes import Classes
from arise_jax.kernels.ties import TOLERANCE

_LEAST, _MOST = np.finfo(float).tiny, 1 - np.finfo(float).eps
_FEWEST_IN_TIE = 3


def threshold_for(specificity: float, held_out: np.ndarray, truth: Classes) -> float:
    """The probability that a new negative stays under that often, judged by the held-out negatives."""
    negatives = log_odds(held_out[truth.y != truth.positive, truth.positive])
    # A new negative is equally likely to land in each of the n + 1 gaps between them, which is Weibull's rule.
    cleared = np.quantile(negatives, specificity, method="weibull")
    # Beyond the highest of them, the tail is taken to be normal.
    beyond = ndtri(min(specificity, _MOST)) - ndtri(len(negatives) / (len(negatives) + 1))
    return _just_above(float(expit(cleared + max(0, beyond) * negatives.std())))


def clear_of_ties(threshold: float, specificity: float, own_negatives: np.ndarray) -> float:
    """The threshold, raised if need be above a probability that many of the model's own negatives share.

    With sparse counts most negatives may have one probability, and a threshold a hair under it would call them all.
    """
    needed = float(np.quantile(own_negatives, specificity, method="inverted_cdf"))
    values, counts = np.unique(own_negatives[own_negatives <= needed], return_counts=True)
    return max([threshold, *map(_just_above, values[counts >= _FEWEST_IN_TIE].tolist())])


def log_odds(probabilities: np.ndarray) -> np.ndarray:
    return logit(np.clip(probabilities, _LEAST, _MOST))


def _just_above(probability: float) -> float:
    return min(1.0, probability * (1 + TOLERANCE) + float(_LEAST))
