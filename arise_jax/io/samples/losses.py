"""Whether the samples that would be lost differ in their outcome from those that stay."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import stats

from arise_jax.data.audit.likeness import thirds
from arise_jax.io.samples.columns import is_unknown, meaning

_SUSPICIOUS_P, _LEAST_GAP = 0.01, 0.1
_FEWEST_IN_WHOLE_BAND = 3
_ONE_SIDED_P, _FEWEST_ONE_SIDED, _LARGE_SHARE, _NEARLY_ALL = 0.11, 4, 0.2, 0.85
_THIRDS = np.array(["lowest", "middle", "highest"])

Bands = Sequence[pd.Series]
"""Ways to group the samples by their outcome. An entry names its sample's group in words, or is None if unknown."""


def bands_of_values(cells: pd.Series, unknown: np.ndarray | None = None) -> pd.Series:
    first_spellings = cells.groupby(cells.map(meaning)).transform("first")
    words = pd.Series([f"whose {cells.name!r} is {cell!r}" for cell in first_spellings], dtype=object)
    return words.mask(is_unknown(cells) if unknown is None else unknown, None)


def bands_of_numbers(numbers: np.ndarray, name: str) -> pd.Series:
    words, known = np.full(len(numbers), None), np.isfinite(numbers)
    words[known] = [f"in the {third} third of {name!r}" for third in _THIRDS[thirds(numbers[known])]]
    return pd.Series(words, dtype=object)


def uneven_loss(is_lost: np.ndarray, bands: Bands) -> str | None:
    """How the loss falls, in words, if it falls unevenly.

    It does where a band loses a share that is larger than the others' by 0.1, and by more than chance in Fisher's exact
    test; or where a whole band is lost, while most others stay. Small cohorts seldom reach such a P value, so it is
    enough that nearly all of the loss is from one band, and is a large share of it.
    """
    for of_samples in bands:
        is_known = of_samples.notna().to_numpy()
        counts = pd.Series(is_lost[is_known]).groupby(of_samples[is_known].to_numpy()).agg(["sum", "size"])
        all_lost, n_known = counts.sum()
        for band, n_lost, size in counts.sort_values("sum", ascending=False).itertuples():
            if n_lost < 2 or size == n_known:
                continue
            share_of_others = (all_lost - n_lost) / (n_known - size)
            p_value = len(counts) * stats.hypergeom.sf(n_lost - 1, n_known, size, all_lost)
            is_beyond_chance = p_value < _SUSPICIOUS_P and n_lost / size - share_of_others >= _LEAST_GAP
            is_large = n_lost >= max(_FEWEST_ONE_SIDED, _LARGE_SHARE * size, _NEARLY_ALL * all_lost)
            is_whole = n_lost == size >= _FEWEST_IN_WHOLE_BAND and share_of_others < 0.25
            if is_beyond_chance or is_whole or (is_large and p_value < _ONE_SIDED_P):
                others = f"{all_lost - n_lost:,} of the {n_known - size:,} others"
                return f"{n_lost:,} of the {size:,} samples {band}, and {others}"
    return None
