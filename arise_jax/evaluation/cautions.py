"""What in the data could make a study's result misleading."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy import stats

from arise_jax.data.cohort import Cohort
from arise_jax.data.transform import Transform
from arise_jax.wording import some

_TINY_CLASS = 10
_SUSPICIOUS_P = 0.01


def data_cautions(cohort: Cohort, transform: Transform) -> Iterator[str]:
    """The cohort holds the values before the transform."""
    yield from _identical_samples(cohort)
    yield from _tiny_classes(cohort)
    yield from _confounded_batch(cohort)
    yield from _uneven_gaps(cohort)
    if transform.name == "none":
        yield from _raw_counts(cohort)


def _identical_samples(cohort: Cohort) -> Iterator[str]:
    copies, patients = defaultdict(list), cohort.patients
    for row, values in enumerate(cohort.X):
        # Adding 0.0 makes −0.0 and 0.0 the same bytes.
        copies[np.where(np.isfinite(values), values + 0.0, np.inf).tobytes()].append(row)
    twins = [" = ".join(map(str, cohort.samples[rows])) for rows in copies.values() if len(set(patients[rows])) > 1]
    if twins:
        yield f"Some samples are identical: {some(twins)}. A copy in training flatters its twin. Drop or group them."


def _tiny_classes(cohort: Cohort) -> Iterator[str]:
    labels, patients = cohort.labels, cohort.patients
    n_patients = np.array([len(set(patients[labels.y == label])) for label in range(labels.n_classes)])
    tiny = labels.classes[n_patients < _TINY_CLASS]
    if len(tiny):
        unit = "samples" if cohort.groups is None else "groups"
        yield f"Class {some(tiny, 10)} has under {_TINY_CLASS} {unit}, so its figures are very uncertain."


def _confounded_batch(cohort: Cohort) -> Iterator[str]:
    if cohort.batches is None or len(set(cohort.batches)) < 2:
        return
    table = pd.crosstab(cohort.batches, cohort.labels.y)
    strength = stats.contingency.association(table)
    if stats.chi2_contingency(table).pvalue < _SUSPICIOUS_P or strength > 0.8:
        yield (
            f"The classes are confounded with the batch (Cramér's V = {strength:.2f}). Adjusting removes real "
            "differences along with the batch's, and no analysis can fully part the two."
        )


def _uneven_gaps(cohort: Cohort) -> Iterator[str]:
    labels, gaps = cohort.labels, (~np.isfinite(cohort.X)).sum(axis=1)
    by_class = [gaps[labels.y == label] for label in range(labels.n_classes)]
    if np.ptp(gaps) and stats.kruskal(*by_class).pvalue < _SUSPICIOUS_P:
        yield "The classes differ in how many values are missing. The panel may reflect sample quality and not biology."


def _raw_counts(cohort: Cohort) -> Iterator[str]:
    finite = cohort.X[np.isfinite(cohort.X)]
    if finite.size and finite.min() >= 0 and finite.max() > 100 and (finite % 1 == 0).all():
        yield "The values look like raw counts. Consider the transform log-cpm, or log if they are intensities."
