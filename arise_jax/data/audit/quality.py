"""QC samples: one material that is measured again and again, and so shows how precise each feature is."""

import re
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from arise_jax.data.audit.technical import is_qc_label
from arise_jax.data.values import mean_of_known

FEWEST_QC = 3
_NO_MATERIAL = re.compile(r"blank|calibrator|ntc|template|solvent|water", re.IGNORECASE)
_QC_IN_NAME = re.compile(r"(?<![^\W\d_])([psi]?qc|pool(ed)?(qc)?)(?![^\W\d_])", re.IGNORECASE)


def labelled_qc(labels: Iterable[object]) -> np.ndarray:
    """Which labels are those of QC samples. Of several materials, such as QC1 and QC2, only the most measured count."""
    cells = pd.Series(list(labels), dtype=object)
    kinds = [one for one in cells.unique() if is_qc_label(one) and not _NO_MATERIAL.search(one)]
    sizes = cells[cells.isin(kinds)].str.strip().str.casefold().value_counts()
    chosen = sizes.index[:1] if sizes.max() >= FEWEST_QC else sizes.index
    return cells.isin([one for one in kinds if one.strip().casefold() in chosen]).to_numpy()


def named_qc(names: Sequence[object]) -> np.ndarray:
    """Which samples have a name such as run3_QC_07."""
    return np.array(
        [bool(_QC_IN_NAME.search(name)) and not _NO_MATERIAL.search(name) for name in map(str, names)], bool
    )


def coefficients_of_variation(amounts: np.ndarray) -> np.ndarray:
    """Each column's standard deviation over its mean; NaN if it has too few values, or none but 0."""
    counts, means = (~np.isnan(amounts)).sum(axis=0), mean_of_known(amounts, axis=0)
    spreads = np.sqrt(np.nansum((amounts - means) ** 2, axis=0) / np.maximum(1, counts - 1))
    return np.where(counts >= FEWEST_QC, spreads, np.nan) / np.where(means != 0, np.abs(means), np.nan)
