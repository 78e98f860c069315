"""A first look at the samples: their principal components, their gaps, and those that lie apart."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.utils.extmath import randomized_svd

from arise_jax.data.cohort import Cohort
from arise_jax.data.preparation.learned import normalised
from arise_jax.data.values import standard_scores

_MOST_FEATURES = 5000
# Both must hold of a sample's distance from the centre: its robust z-score, and its ratio to the median.
_OUTLYING_Z, _OUTLYING_RATIO = 5, 1.5


class Overview(NamedTuple):
    samples: pd.DataFrame
    explained: list[float]
    """The share of the variance in each of the two components."""


def overview_of(cohort: Cohort) -> Overview:
    """It uses the standardised features, or evenly spaced ones of very many. Nothing fitted depends on it."""
    if cohort.assay.normalisings:
        cohort = replace(cohort, X=normalised(cohort, cohort.all_rows)[0])
    columns = np.unique(np.linspace(0, cohort.n_features - 1, _MOST_FEATURES).round().astype(int))
    values = standard_scores(cohort.columns(columns, cohort.all_rows))
    components, explained = _two_components(values)
    distances = np.linalg.norm(values, axis=1)
    usual, spread = np.median(distances), stats.median_abs_deviation(distances, scale="normal")
    known = {"patient": cohort.groups, "batch": cohort.batches, "site": cohort.sites}
    table = {
        **cohort.outcome.columns,
        **{name: column for name, column in known.items() if column is not None},
        "pc1": components[:, 0],
        "pc2": components[:, 1],
        "missing": np.isnan(cohort.X).mean(axis=1),
        "outlying": distances > max(usual + _OUTLYING_Z * spread, _OUTLYING_RATIO * usual),
    }
    return Overview(pd.DataFrame(table, cohort.samples.to_flat_index().rename("sample")), explained)


def _two_components(values: np.ndarray) -> tuple[np.ndarray, list[float]]:
    # Two blank columns, so that even one feature has two components.
    padded = np.pad(values, [(0, 0), (0, 2)])
    left, singular, _ = randomized_svd(padded, 2, random_state=0)
    return left * singular, (singular**2 / ((values**2).sum() or 1)).tolist()
