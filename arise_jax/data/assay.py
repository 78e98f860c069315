"""What is known of the features as measurements: their blocks, how they are normalised, and their prices."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from arise_jax.data.preparation.normalising import Normaliser, Normalising
from arise_jax.kernels.ties import TOLERANCE


class Prices(NamedTuple):
    """The arrays have an entry for each feature."""

    own: np.ndarray
    block: np.ndarray
    opening: np.ndarray
    """What its block costs, once, if any of the block's features is measured."""
    budget: float

    def total(self, columns: np.ndarray) -> float:
        _, first_of_block = np.unique(self.block[columns], return_index=True)
        return float(self.own[columns].sum() + self.opening[columns][first_of_block].sum())

    def after_buying(self, columns: np.ndarray) -> "Prices":
        is_open = np.isin(self.block, self.block[columns])
        return self._replace(opening=np.where(is_open, 0, self.opening), budget=self.budget - self.total(columns))

    @property
    def is_affordable(self) -> np.ndarray:
        """Whether each feature by itself is within the budget."""
        return self.own + self.opening <= self.budget + TOLERANCE

    def within_budget(self, path: np.ndarray, length: int) -> np.ndarray:
        """The first features of the path, passing over each that is too dear by then."""
        bought = path[:0]
        for column in path:
            if len(bought) == length:
                break
            if self.total(np.append(bought, column)) <= self.budget + TOLERANCE:
                bought = np.append(bought, column)
        return bought


@dataclass(frozen=True)
class Assay:
    blocks: dict[str, np.ndarray] = field(default_factory=dict)
    """The columns of each kind of omics, if the user has named several."""
    normalisings: tuple[Normalising, ...] = ()
    min_prevalence: float | None = None
    prices: Prices | None = None

    @property
    def is_plain(self) -> bool:
        """Whether it changes nothing of what a selector gets."""
        return not self.normalisings and self.min_prevalence is None and self.prices is None

    def is_common(self, training: np.ndarray) -> np.ndarray:
        """Which columns are neither 0 nor missing in enough training samples, of those that have their block."""
        is_present, shares = np.nan_to_num(training) != 0, np.zeros(training.shape[1])
        for columns in self.blocks.values() or [np.arange(training.shape[1])]:
            n_measured = (~np.isnan(training[:, columns])).any(axis=1).sum()
            shares[columns] = is_present[:, columns].sum(axis=0) / max(1, n_measured)
        return (shares > 0) & (shares >= (self.min_prevalence or 0) - TOLERANCE)

    def normalisers(self, training: np.ndarray) -> list[Normaliser]:
        """One for each of `normalisings`."""
        is_common = self.is_common(training)
        return [one.learn(training, is_common) for one in self.normalisings]
