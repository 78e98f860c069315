"""What a benchmark warns of, since it mends nothing."""

from collections.abc import Iterator

import numpy as np

from arise_jax.data.cohort import Cohort
from arise_jax.kernels.components import EPSILON
from arise_jax.wording import counted, some

_COLUMNS_AT_ONCE = 4096


def dropped_for_tiny_variance(cohort: Cohort) -> Iterator[str]:
    """For a benchmark, which keeps to the selectors' published cleaning."""
    variances = []
    for start in range(0, cohort.n_features, _COLUMNS_AT_ONCE):
        values = cohort.columns(slice(start, start + _COLUMNS_AT_ONCE), cohort.all_rows)
        variances.append((values - values[0]).var(axis=0, ddof=1))
    variance = np.concatenate(variances)
    faint = cohort.features[(variance > 0) & (variance <= EPSILON)]
    if len(faint):
        yield (
            f"{counted(len(faint), 'feature')} dropped for a variance of at most 1e-12, though not constant: "
            f"{some(faint)}. Rescale them if that variation is real."
        )
