"""Judges of a path: each trains on its first few features, and calls the held-out samples."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.base import BaseEstimator

from arise_jax.classifiers.prefixes import PrefixScorer
from arise_jax.compute.plans import Plan
from arise_jax.data.cohort import Cohort
from arise_jax.data.splits import Split


class Judge(ABC):
    @abstractmethod
    def calls(
        self, cohort: Cohort, split: Split, seed: int, path: np.ndarray, budgets: Sequence[int]
    ) -> Plan[np.ndarray]:
        """Positions among the classes, or else scores, as budget × model × held-out sample."""


@dataclass(frozen=True)
class LineupJudge(Judge):
    """Several classifiers by name, as in ARISE's race."""

    classifiers: Mapping[str, BaseEstimator]

    def calls(
        self, cohort: Cohort, split: Split, seed: int, path: np.ndarray, budgets: Sequence[int]
    ) -> Plan[np.ndarray]:
        [by_path] = yield from PrefixScorer(cohort, [split], [seed]).calls([[path]], budgets, self.classifiers)
        return by_path[0]
