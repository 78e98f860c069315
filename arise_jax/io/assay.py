"""A matrix whose orientation is known, with what its file says of the samples."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase

import numpy as np
import pandas as pd

from arise_jax.errors import InputError, option
from arise_jax.wording import some


@dataclass(frozen=True)
class ReadOptions:
    """As documented for `read_data`."""

    sheet: str | None = None
    samples_in: str | None = None
    id: str | None = None
    columns: Sequence[str] = ()
    drop: Sequence[str] = ()
    keep: Sequence[str] = ()
    missing: Sequence[str] = ()
    decimal: str | None = None
    features: Collection[str] = ()

    def wanted(self, names: Sequence[str]) -> np.ndarray:
        """Which names are among `features`, as they are or as repeats that were numbered."""
        known = {*self.features, *(re.sub(r" \(\d+\)$", "", name) for name in self.features)}
        return np.array([name in known for name in names], bool)


@dataclass
class Assay:
    """`annotations` has a row of text for each sample. `samples` is None if the file names none."""

    values: np.ndarray
    features: list[str]
    samples: list[str] | None
    annotations: pd.DataFrame
    places: list[str]
    notes: list[str] = field(default_factory=list)


def matching(names: Sequence[str], patterns: Sequence[str], parameter: str) -> np.ndarray:
    """Which names equal one of the patterns, or else match it as in a shell. Each pattern must find one."""
    found = np.zeros(len(names), bool)
    for pattern in patterns:
        exact = pattern in names
        matches = [name == pattern if exact else fnmatchcase(name, pattern) for name in names]
        if not any(matches):
            raise InputError(f"{option(parameter, pattern)} matches no column or sample. There are {some(names, 8)}.")
        found |= matches
    return found
