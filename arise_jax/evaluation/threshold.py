"""A threshold for a wanted specificity."""

import math

import numpy as np

from arise_jax.data.classes import Classes
from arise_jax.kernels.ties import TOLERANCE


def threshold_for(specificity: float, held_out: np.ndarray, truth: Classes) -> float:
    """Just above the held-out negative that a new one falls below that often, or else above them all."""
    negatives = np.sort(held_out[truth.y != truth.positive, truth.positive])
    # A new negative is equally likely to land in each of the n + 1 gaps between them.
    rank = min(len(negatives), math.ceil(specificity * (len(negatives) + 1) - TOLERANCE))
    highest_cleared = float(negatives[max(rank, 1) - 1])
    return min(1.0, highest_cleared * (1 + TOLERANCE) + np.finfo(float).tiny.item())
