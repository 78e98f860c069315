"""What a panel should predict. All that depends on the kind of outcome is asked of this one object."""

from abc import ABC, abstractmethod
from typing import ClassVar, NamedTuple, Self

import numpy as np
import pandas as pd

from arise_jax.support.errors import InputError

_STRATA_LISTED = 5


class Words(NamedTuple):
    """How messages speak of the outcome."""

    metric: str
    """The headline score, within a sentence."""
    stratum: str
    remedy: str
    """What to do about a stratum that is too small."""
    needed_for_score: str
    many_small_strata: str = ""


class Link(NamedTuple):
    """How the outcome depends on covariates.

    The log-chance that sample i has the outcome of sample j is `of_covariates[i] @ of_outcomes[j]`, up to terms that
    belong to one of the two alone.
    """

    of_covariates: np.ndarray
    of_outcomes: np.ndarray


class Outcome(ABC):
    kind: ClassVar[str]
    """"classes", "survival" or "continuous"."""
    metric: ClassVar[str]
    """The name of the headline score. Higher is better."""
    ranking_metric: ClassVar[str]
    """The name of the score that needs no threshold, in which a panel's added value is given."""
    words: ClassVar[Words]
    least_held_out: ClassVar[int] = 1
    """How many samples a fold must hold out for the headline score."""

    @property
    @abstractmethod
    def values(self) -> np.ndarray:
        """Each sample's outcome, as the user's own estimators expect it."""

    @property
    @abstractmethod
    def columns(self) -> dict[str, np.ndarray]:
        """The same, as columns of a table."""

    @property
    @abstractmethod
    def strata(self) -> np.ndarray:
        """What folds must balance: each sample's position among `stratum_names`."""

    @property
    @abstractmethod
    def stratum_names(self) -> np.ndarray: ...

    @property
    @abstractmethod
    def bands(self) -> np.ndarray:
        """A few groups of samples with a like outcome, numbered from 0."""

    @property
    @abstractmethod
    def basis(self) -> np.ndarray:
        """Orthonormal columns, with a row for each sample. What they span of a feature is its signal."""

    @property
    @abstractmethod
    def targets(self) -> np.ndarray:
        """What a least-squares model of the outcome fits, as target × sample."""

    @property
    @abstractmethod
    def chance(self) -> float:
        """The headline score of a useless model."""

    @property
    def n_effects(self) -> int:
        """How many numbers describe a feature's link to the outcome."""
        return 1

    @property
    def for_splitters(self) -> np.ndarray:
        """The y that the user's own splitter gets."""
        return self.values

    @abstractmethod
    def take(self, rows: np.ndarray) -> Self:
        """The outcome of those rows, in that order. A subset and a shuffle are both made so."""

    @abstractmethod
    def effects(self, values: np.ndarray) -> pd.DataFrame:
        """A row for each column of `values`: which way it goes with the outcome, and how strongly."""

    @abstractmethod
    def contrasts(self, values: np.ndarray) -> np.ndarray:
        """For each column, two numbers that say where it is highest and where lowest: classes, or ends of the scale."""

    @abstractmethod
    def agreements(self, values: np.ndarray, contrasts: np.ndarray) -> np.ndarray:
        """Each column's rank correlation with its contrast, without its gaps; NaN if that cannot be known."""

    @abstractmethod
    def name_contrast(self, highest: int, lowest: int) -> str: ...

    @abstractmethod
    def headline(self, calls: np.ndarray, folds: np.ndarray | None = None) -> float:
        """The score named `metric`, from a model's calls: classes, or else scores that put the samples in order.

        Each of the `folds`, if there are several, had a model of its own.
        """

    @abstractmethod
    def link(self, design: np.ndarray) -> Link:
        """To the columns of `design`, which has a row for each sample."""

    @abstractmethod
    def name_strata(self, which: np.ndarray | list[int]) -> str:
        """Within a message."""

    def __len__(self) -> int:
        return len(self.strata)

    @property
    def can_be_scored(self) -> bool:
        return bool(self.sizes().all())

    @property
    def varies(self) -> bool:
        """Enough for an outside cohort's scores, which are then over the classes that it has."""
        return self.can_be_scored

    def sizes(self, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        """How many of those rows are in each stratum."""
        return np.bincount(self.strata[rows], minlength=len(self.stratum_names))

    def require_size(self, least: int, purpose: str, way_out: str = "") -> None:
        sizes = self.sizes()
        small = np.flatnonzero(sizes < least)
        if not len(small):
            return
        found = [f"{self.name_strata([one])} has {sizes[one]}" for one in small[:_STRATA_LISTED]]
        hint = f" {self.words.many_small_strata}" if len(small) > _STRATA_LISTED else ""
        raise InputError(
            f"{purpose} needs {least} samples of every {self.words.stratum}, but {', '.join(found)}. "
            f"{self.words.remedy}{way_out}.{hint}"
        )

    def require_enough_for_study(self) -> None:
        self.require_size(4, "A study, with its folds inside folds,")
