"""What in the data could make a study's result misleading."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy import stats

from arise_jax.data.dataset import Dataset
from arise_jax.wording import some

_TINY_CLASS = 10
_SUSPICIOUS_P = 0.01


def data_cautions(data: Dataset, samples: pd.Index, batch: np.ndarray | None, transform: str) -> Iterator[str]:
    """`data` holds the values before any transform."""
    patients = np.arange(data.n_samples) if data.groups is None else pd.factorize(data.groups)[0]
    copies = defaultdict(list)
    for row, values in enumerate(data.X):
        copies[np.where(np.isfinite(values), values + 0.0, np.inf).tobytes()].append(row)
    if twins := [" = ".join(map(str, samples[rows])) for rows in copies.values() if len(set(patients[rows])) > 1]:
        yield f"Some samples are identical: {some(twins)}. A copy in training flatters its twin. Drop or group them."

    sizes = np.array([len(set(patients[data.y == label])) for label in range(data.n_classes)])
    if (tiny := sizes < _TINY_CLASS).any():
        unit = "samples" if data.groups is None else "groups"
        yield f"Class {some(data.classes[tiny], 10)} has under {_TINY_CLASS} {unit}, so its figures are very uncertain."

    if batch is not None and len(table := pd.crosstab(batch, data.y)) > 1:
        strength = stats.contingency.association(table)
        if stats.chi2_contingency(table).pvalue < _SUSPICIOUS_P or strength > 0.8:
            yield (
                f"The classes are confounded with the batch (Cramér's V = {strength:.2f}). Adjusting removes real "
                "differences along with the batch's, and no analysis can fully part the two."
            )

    gaps = (~np.isfinite(data.X)).sum(axis=1)
    if (
        np.ptp(gaps)
        and stats.kruskal(*(gaps[data.y == label] for label in range(data.n_classes))).pvalue < _SUSPICIOUS_P
    ):
        yield "The classes differ in how many values are missing. The panel may reflect sample quality and not biology."

    finite = data.X[np.isfinite(data.X)]
    if transform == "none" and finite.size and finite.min() >= 0 and finite.max() > 100 and (finite % 1 == 0).all():
        yield "The values look like raw counts. Consider the transform log-cpm, or log if they are intensities."
