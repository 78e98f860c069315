"""Gaps that go with the outcome. In a few features they may mean undetected, and in most a poor sample."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import stats

from arise_jax.data.audit.links import uneven_missing
from arise_jax.data.cohort import Cohort
from arise_jax.support.findings import Action, Code, Finding
from arise_jax.support.messages import counted, option, some

_SUSPICIOUS_P, _CLEARLY_MORE = 0.01, 0.3


def uneven_gaps(cohort: Cohort) -> Iterator[Finding]:
    is_uneven = np.zeros(cohort.n_features, bool)
    for columns in cohort.assay.blocks.values() or [np.arange(cohort.n_features)]:
        own = _are_uneven(np.isnan(cohort.of_columns(columns)), cohort)
        is_uneven[columns] = own & (own.mean() <= 0.5)
    if is_uneven.any():
        names = tuple(map(str, cohort.features[is_uneven]))
        found = f"The missing values of {counted(len(names), 'feature')} fall unevenly on the outcome: {some(names)}."
        ways = (
            "They may mean undetected, and a marker is then lost, since a missing value counts as a typical one. If "
            f"so, write <LOD in those cells, or among Ct values Undetermined, and do not give {option('missing')} for "
            "them."
        )
        yield Finding(Code.UNEVEN_MISSING, Action.DOUBTED, found, ways, features=names)
        cohort = replace(cohort, X=np.where(is_uneven, 0, cohort.X))
    yield from uneven_missing(cohort)


def _are_uneven(is_gap: np.ndarray, cohort: Cohort) -> np.ndarray:
    """Which features have clearly more gaps in one band, by Fisher's test, in which a patient counts once in a band."""
    is_first = ~pd.MultiIndex.from_arrays([cohort.outcome.bands, cohort.patients]).duplicated()
    is_gap, bands = is_gap[is_first], cohort.outcome.bands[is_first]
    n_gaps, is_uneven = is_gap.sum(axis=0), np.zeros(is_gap.shape[1], bool)
    for band in np.unique(bands):
        size, n_own = (bands == band).sum(), is_gap[bands == band].sum(axis=0)
        is_more = n_own / size - (n_gaps - n_own) / max(1, len(bands) - size) >= _CLEARLY_MORE
        p_values = stats.hypergeom.sf(n_own[is_more] - 1, len(bands), n_gaps[is_more], size)
        is_uneven[is_more] |= p_values * np.count_nonzero(n_gaps) * len(np.unique(bands)) < _SUSPICIOUS_P
    return is_uneven
