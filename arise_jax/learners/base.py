"""What a procedure asks of the model that follows its selector."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, NamedTuple

import numpy as np

from arise_jax.compute.plans import Plan
from arise_jax.data.cohort import Cohort
from arise_jax.data.parts import Part, PreparedPart, inner_splits
from arise_jax.data.splits import Split
from arise_jax.model.predictor import Predictor
from arise_jax.model.sites import SiteRule


class Learned(NamedTuple):
    predictor: Predictor
    held_out: np.ndarray
    """Probabilities or scores from the learner's own folds, each of a model that had not seen the sample."""
    held_out_rows: np.ndarray
    for_sites: "tuple[Learned, SiteRule] | None" = None
    """The same again for a site that is standardised on its own samples, and when to use that."""


class Learner(ABC):
    """It names the training parts that it needs, and gets each with its own adjustment, panel and scaling.

    So whatever it tunes or calibrates on their held-out sides allows for the selection.
    """

    standardises_sites: ClassVar = False

    @abstractmethod
    def parts(self, cohort: Cohort, train: np.ndarray, seed: int) -> list[Part]:
        """Parts of the rows `train`. The last holds them all, and its panel is the model's."""

    @abstractmethod
    def fit(self, cohort: Cohort, parts: Sequence[PreparedPart]) -> Plan[Learned]: ...

    def for_calls_only(self) -> "Learner":
        """One that makes the same calls, perhaps with less work and without sound probabilities."""
        return self


@dataclass(frozen=True)
class BriefLearner(Learner):
    """One in closed form, whose inner folds only calibrate it."""

    inner_folds: int | None = 3
    """With None it is not calibrated."""
    gets_views: bool = False
    """Whether its values have been standardised within sites, and so must be used linearly."""

    def parts(self, cohort: Cohort, train: np.ndarray, seed: int) -> list[Part]:
        rng = np.random.default_rng(seed)
        inner = [] if self.inner_folds is None else inner_splits(cohort, train, self.inner_folds, rng)
        return [Part(Split.without_test(train), inner, seed)]

    def for_calls_only(self) -> Learner:
        """The calibration changes no call, and its inner folds are three quarters of the work."""
        return replace(self, inner_folds=None)


def inner_rows(part: PreparedPart) -> np.ndarray:
    """The rows that its inner folds hold out, fold after fold."""
    return np.concatenate([part.split.train[:0], *(split.test for split in part.inner_splits)])
