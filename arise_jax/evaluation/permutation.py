"""Shuffling labels in the ways that the study's design allows."""

from collections import defaultdict

import numpy as np
import pandas as pd

from arise_jax.kernels.ties import TOLERANCE


def shuffled_labels(
    y: np.ndarray, groups: np.ndarray | None, batch: np.ndarray | None, rng: np.random.Generator
) -> np.ndarray:
    """Within each patient whose labels vary, and otherwise between whole patients; always within batches."""
    patients = np.arange(len(y)) if groups is None else pd.factorize(groups)[0]
    batches = np.zeros(len(y), int) if batch is None else pd.factorize(batch)[0]
    shuffled, exchangeable = y.copy(), defaultdict(list)
    for rows in (np.flatnonzero(patients == patient) for patient in range(patients.max() + 1)):
        if len(set(y[rows])) == 1:
            exchangeable[frozenset(batches[rows])].append(rows)
            continue
        for within in (rows[batches[rows] == one] for one in np.unique(batches[rows])):
            shuffled[within] = rng.permutation(y[within])
    for peers in exchangeable.values():
        for rows, label in zip(peers, rng.permutation([y[rows[0]] for rows in peers]), strict=True):
            shuffled[rows] = label
    return shuffled


def permutation_p(observed: float, shuffled: np.ndarray) -> float:
    """(1 + b)/(1 + N), where b shuffles did as well. One that could not be scored counts among them."""
    return (1 + int((~(shuffled < observed - TOLERANCE)).sum())) / (1 + len(shuffled))
