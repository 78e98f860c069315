"""Shuffling the outcome in the ways that the study's design allows."""

from collections import defaultdict

import numpy as np
import pandas as pd

from arise_jax.data.cohort import Cohort
from arise_jax.kernels.ties import TOLERANCE


def shuffled_rows(cohort: Cohort, rng: np.random.Generator) -> np.ndarray:
    """For each sample, the sample whose outcome it takes."""
    sources = cohort.all_rows
    for pool in _pools(cohort):
        givers = rng.permutation([unit[0] for unit in pool])
        for unit, giver in zip(pool, givers, strict=True):
            sources[unit] = giver
    return sources


def permutation_p(observed: float, shuffled: np.ndarray) -> float:
    """(1 + b)/(1 + N), where b shuffles did as well. One that could not be scored counts among them."""
    return (1 + int((~(shuffled < observed - TOLERANCE)).sum())) / (1 + len(shuffled))


def _pools(cohort: Cohort) -> list[list[np.ndarray]]:
    """Lists of units that may exchange their outcomes, where a unit is some rows with one outcome.

    The units are the samples of a patient whose outcome varies, and otherwise whole patients; always of one batch.
    """
    patients, outcome = cohort.patients, cohort.outcome.values
    batches = np.zeros(cohort.n_samples, int) if cohort.batches is None else pd.factorize(cohort.batches)[0]
    within_patients, between_patients = [], defaultdict(list)
    for patient in range(patients.max() + 1):
        rows = np.flatnonzero(patients == patient)
        if (outcome[rows] == outcome[rows[0]]).all():
            between_patients[frozenset(batches[rows])].append(rows)
            continue
        for batch in np.unique(batches[rows]):
            within_patients.append([np.array([row]) for row in rows[batches[rows] == batch]])
    return [*within_patients, *between_patients.values()]
