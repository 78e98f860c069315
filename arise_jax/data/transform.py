"""Transforms of each sample by itself. No sample learns of another, so they may precede the folds."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from arise_jax.data.extremes import name_cells
from arise_jax.errors import InputError, option
from arise_jax.wording import some

TRANSFORMS = ("none", "log", "log-cpm")


class Transform(NamedTuple):
    name: str = "none"
    zeros_missing: bool = False

    @property
    def needs_all_features(self) -> bool:
        return self.name == "log-cpm"

    def with_gaps(self, values: np.ndarray) -> np.ndarray:
        """A copy with NaN for whatever counts as missing."""
        missing = np.isinf(values) | ((values == 0) & self.zeros_missing)
        return np.where(missing, np.nan, values)

    def apply(self, values: np.ndarray, samples: Sequence[object], features: Sequence[object]) -> np.ndarray:
        """The names are for messages."""
        if self.name not in TRANSFORMS:
            raise InputError(f"{option('transform')} must be one of {some(TRANSFORMS)}, not {self.name!r}.")
        values = self.with_gaps(values)
        if self.name == "none":
            return values
        if (values < 0).any():
            raise InputError(
                f"The {self.name} transform needs values of 0 or more, but there is "
                f"{name_cells(values < 0, values, samples, features)}. The values may be logarithms already; or if "
                "that is a code for a missing value, mark it as missing."
            )
        if self.name == "log-cpm":
            values = _per_million(values, samples)
        return np.log2(values + 1)


def _per_million(counts: np.ndarray, samples: Sequence[object]) -> np.ndarray:
    totals = np.nansum(counts, axis=1, keepdims=True)
    if not totals.all():
        raise InputError(
            f"Sample {some([samples[int(totals.argmin())]])} has no counts at all, and so no CPM. Leave it out."
        )
    return counts / totals * 1e6
