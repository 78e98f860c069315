"""Naming the cells of a study's matrix that are probably no measurements."""

from collections.abc import Iterator

import numpy as np

from arise_jax.data.cohort import Cohort
from arise_jax.data.extremes import CODES, Limits, name_cells

# If more features than this have far values, those are the nature of the data, as in raw counts and intensities.
_USUAL_SHARE, _USUAL_COUNT = 0.005, 3


def wild_cells(as_given: Cohort, transformed: Cohort) -> Iterator[str]:
    is_code = np.isin(as_given.X, CODES)
    # Without the codes, so that they stand out however many samples have them.
    measured = np.where(is_code, np.nan, transformed.X)
    limits = Limits.of(measured)
    is_far = limits.exceeded_by(transformed.X) & (limits.upper > limits.lower)

    n_with_far_values = (is_far & ~is_code).any(axis=0).sum()
    if n_with_far_values > max(_USUAL_COUNT, _USUAL_SHARE * as_given.n_features):
        # Then only a code beyond every measurement of any feature is suspect.
        wild = is_code & _beyond_all(transformed.X, measured, margin=0)
    else:
        wild = is_far & (is_code | _beyond_all(transformed.X, np.where(is_far, np.nan, measured), margin=0.5))
    if wild.any():
        yield (
            "Some values lie far from the rest of their feature: "
            f"{name_cells(wild, as_given.X, as_given.samples, as_given.features)}. If they stand for missing values, "
            "mark them as missing. The model limits their weight, but they can still cost a feature its place."
        )


def _beyond_all(values: np.ndarray, others: np.ndarray, margin: float) -> np.ndarray:
    """Which values lie outside the range of the others, of whatever feature, by over that share of it."""
    lowest, highest = np.fmin.reduce(others, axis=None), np.fmax.reduce(others, axis=None)
    return (values < lowest - margin * (highest - lowest)) | (values > highest + margin * (highest - lowest))
