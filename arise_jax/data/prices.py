"""What it costs to measure features, and how much may be spent."""

from typing import NamedTuple

import numpy as np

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
        """Of each feature by itself."""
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
