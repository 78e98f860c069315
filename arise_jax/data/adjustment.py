"""Removing the linear effects of batches and covariates."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from arise_jax.data.values import fill_gaps, finite_medians
from arise_jax.errors import InputError
from arise_jax.wording import some


class Term(NamedTuple):
    """A batch or covariate. `centre` is each level's frequency in training; or without `levels`, the mean."""

    name: str
    levels: list[str] | None
    centre: list[float]

    @classmethod
    def of(cls, column: pd.Series) -> "Term":
        if is_numeric_dtype(column):
            finite = column[np.isfinite(column)]
            return cls(column.name, None, [float(finite.mean()) if len(finite) else 0.0])
        shares = column.value_counts(normalize=True).sort_index()
        return cls(column.name, shares.index.tolist(), shares.tolist())

    def design(self, column: pd.Series) -> np.ndarray:
        if self.levels is not None:
            return (column.to_numpy(object)[:, None] == np.array(self.levels, object)) - np.array(self.centre)
        return fill_gaps(column.to_numpy(float)[:, None] - self.centre, np.zeros(1))


@dataclass(frozen=True)
class Adjustment:
    """Least squares of each feature on the terms, fitted without any labels. With no terms it changes nothing."""

    terms: list[Term]
    coefficients: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray, nuisance: pd.DataFrame) -> "Adjustment":
        terms = [Term.of(column) for _, column in nuisance.items()]
        if not terms:
            return cls(terms, np.zeros((0, values.shape[1])))
        design, filled = _design(terms, nuisance), fill_gaps(values, finite_medians(values))
        scale = np.where(np.ptp(design, axis=0) > 0, design.std(axis=0), np.inf)
        solver = np.linalg.pinv(design / scale, rcond=1e-9) / scale[:, None]
        if np.linalg.matrix_rank(solver, rtol=1e-9) > len(values) / 2:
            raise InputError(
                f"Adjusting for {some(term.name for term in terms)} would use up over half of a training part's "
                f"{len(values)} samples. Merge small batches, or adjust for less; for patients, use groups instead."
            )
        return cls(terms, solver @ (filled - filled.mean(axis=0)))

    def apply(self, values: np.ndarray, nuisance: pd.DataFrame) -> np.ndarray:
        """Gaps stay gaps."""
        return values - _design(self.terms, nuisance) @ self.coefficients if self.terms else values

    def require_known(self, nuisance: pd.DataFrame, way_out: str) -> None:
        for name, levels, _ in self.terms:
            if name not in nuisance:
                raise InputError(f"The model adjusts for {name!r}, so the new samples need it too.")
            if levels is not None and len(unseen := nuisance[name][~nuisance[name].isin(levels)].unique()):
                raise InputError(
                    f"{name!r} has {some(unseen)}, which training did not have, so its effect is unknown. {way_out}"
                )


def _design(terms: Sequence[Term], nuisance: pd.DataFrame) -> np.ndarray:
    return np.hstack([term.design(nuisance[term.name]) for term in terms])
