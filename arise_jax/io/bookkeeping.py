"""Numbers that describe the samples rather than measure them. In a file sorted by class they would win."""

import re
from collections.abc import Sequence

import numpy as np

from arise_jax.io import vocabulary

_ANY_NAME = re.compile(
    "|".join(
        pattern.pattern
        for pattern in (vocabulary.ID, vocabulary.BOOKKEEPING, vocabulary.BOOKKEEPING_OR_GENE, vocabulary.CLASS)
    ),
    re.IGNORECASE,
)
_FEWEST_TO_COUNT = 6


def is_bookkeeping(names: Sequence[str], values: np.ndarray) -> np.ndarray:
    """For each column of `values`, which has a row for each sample."""
    found = counts_up(values)
    for column in np.flatnonzero(vocabulary.are(_ANY_NAME, names)).tolist():
        name = names[column]
        if vocabulary.BOOKKEEPING_OR_GENE.fullmatch(name):
            found[column] |= _numbers_runs(values[:, column])
        elif vocabulary.CLASS.fullmatch(name):
            found[column] |= _codes_classes(values[:, column])
        else:
            found[column] = True
    return found


def counts_up(values: np.ndarray) -> np.ndarray:
    if len(values) < _FEWEST_TO_COUNT:
        return np.zeros(values.shape[1], bool)
    found = values[1] - values[0] == 1
    found[found] = (np.diff(values[:, found], axis=0) == 1).all(axis=0)
    return found


def _distinct_whole(values: np.ndarray) -> np.ndarray | None:
    distinct = np.unique(values[np.isfinite(values)])
    return distinct if len(distinct) and (distinct % 1 == 0).all() else None


def _numbers_runs(values: np.ndarray) -> bool:
    """The fly has genes called run and row. Their counts, unlike the numbers of runs, are scattered."""
    distinct = _distinct_whole(values)
    if distinct is None:
        return False
    is_sorted = len(values) >= _FEWEST_TO_COUNT and (np.diff(values) >= 0).all()
    are_neighbours = distinct[0] >= 1 and (np.diff(distinct) == 1).all()
    return bool(is_sorted or are_neighbours)


def _codes_classes(values: np.ndarray) -> bool:
    distinct = _distinct_whole(values)
    return distinct is not None and len(distinct) < len(values) and np.abs(distinct).max() <= len(values)
