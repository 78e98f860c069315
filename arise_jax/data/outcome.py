"""What a panel should predict. All that depends on the kind of outcome is asked of this one object."""

from abc import ABC, abstractmethod
from typing import ClassVar, NamedTuple, Self

import numpy as np
import pandas as pd

from arise_jax.errors import InputError
from arise_jax.wording import some

_STRATA_LISTED = 5


class Words(NamedTuple):
    """What messages call one of the outcome's strata, and what they advise if there are many small ones."""

    stratum: str
    many_small_strata: str


class Outcome(ABC):
    metric: ClassVar[str]
    """The name of the headline score. Higher is better."""
    words: ClassVar[Words]

    @property
    @abstractmethod
    def values(self) -> np.ndarray:
        """Each sample's outcome, as the user's own estimators and splitters expect it."""

    @property
    @abstractmethod
    def strata(self) -> np.ndarray:
        """What folds must balance: each sample's position among `stratum_names`."""

    @property
    @abstractmethod
    def stratum_names(self) -> np.ndarray: ...

    @property
    def n_effects(self) -> int:
        """How many numbers describe a feature's link to the outcome."""
        return 1

    @abstractmethod
    def take(self, rows: np.ndarray) -> Self:
        """The outcome of those rows, in that order. A subset and a shuffle are both made so."""

    @abstractmethod
    def effects(self, values: np.ndarray) -> pd.DataFrame:
        """A row for each column of `values`: which way it goes with the outcome, and how strongly."""

    @abstractmethod
    def headline(self, predictions: np.ndarray, calls: np.ndarray) -> float:
        """The score named `metric`, from a model's numbers and its decisions for these samples."""

    def __len__(self) -> int:
        return len(self.strata)

    def sizes(self, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        """How many of those rows are in each stratum."""
        return np.bincount(self.strata[rows], minlength=len(self.stratum_names))

    def require_size(self, least: int, purpose: str, way_out: str = "") -> None:
        sizes, noun = self.sizes(), self.words.stratum
        small = np.flatnonzero(sizes < least)
        if not len(small):
            return
        found = [f"{noun} {some([self.stratum_names[one]])} has {sizes[one]}" for one in small[:_STRATA_LISTED]]
        hint = f" {self.words.many_small_strata}" if len(small) > _STRATA_LISTED else ""
        raise InputError(
            f"{purpose} needs {least} samples of every {noun}, but {', '.join(found)}. "
            f"Drop or merge the {noun}{way_out}.{hint}"
        )
