"""The batch and covariates as columns of a regression."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from arise_jax.data.values import normal_scores
from arise_jax.errors import InputError
from arise_jax.wording import some


class Term(NamedTuple):
    name: str
    levels: list[str] | None
    """Of a batch or another category; None for a number."""
    centre: list[float]
    """What is subtracted from each of the term's columns: each level's frequency in training, or a number's mean."""
    ascending: list[float] | None = None
    """A number's training values. With them it enters by its rank, so that a skewed or wild one has no undue weight."""

    @classmethod
    def of(cls, column: pd.Series) -> "Term":
        if is_numeric_dtype(column):
            finite = np.sort(column[np.isfinite(column)]).tolist()
            return cls(column.name, None, [0.0], finite or [0.0])
        shares = column.value_counts(normalize=True).sort_index()
        return cls(column.name, shares.index.tolist(), shares.tolist())

    def level_of(self, nuisance: pd.DataFrame) -> np.ndarray:
        """Each sample's position among the levels."""
        return pd.Index(self.levels, dtype=object).get_indexer(nuisance[self.name].to_numpy(object))

    def design(self, nuisance: pd.DataFrame) -> np.ndarray:
        """A missing number counts as an average one."""
        if self.levels is not None:
            return (self.level_of(nuisance)[:, None] == np.arange(len(self.levels))) - np.array(self.centre)
        given = numbers = nuisance[self.name].to_numpy(float)
        if self.ascending is not None:
            numbers = np.interp(given, self.ascending, normal_scores(np.array(self.ascending)))
        return np.where(np.isfinite(given), numbers - self.centre[0], 0)[:, None]


def terms_of(nuisance: pd.DataFrame) -> list[Term]:
    return [Term.of(column) for _, column in nuisance.items()]


def design_of(terms: Sequence[Term], nuisance: pd.DataFrame) -> np.ndarray:
    return np.hstack([term.design(nuisance) for term in terms])


def require_known(terms: Sequence[Term], nuisance: pd.DataFrame, way_out: str, use: str = "adjusts for") -> None:
    for term in terms:
        if term.name not in nuisance:
            raise InputError(f"The model {use} {term.name!r}, so the new samples need it too.")
        column = nuisance[term.name]
        if term.levels is None:
            if not is_numeric_dtype(column):
                raise InputError(f"{term.name!r} held numbers in training, but now has {some(column.unique())}.")
            continue
        unseen = column[term.level_of(nuisance) < 0].unique()
        if len(unseen):
            raise InputError(
                f"{term.name!r} has {some(unseen)}, which training did not have, so its effect is unknown. {way_out}"
            )
