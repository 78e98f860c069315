"""What a procedure asks of the model that follows its selector."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from arise_jax.data.cohort import Cohort
from arise_jax.ensemble.parts import Part, PreparedPart
from arise_jax.evaluation.model import Ensemble, Logistic


class Learned(NamedTuple):
    classifier: Logistic | Ensemble
    threshold: float | None


class Learner(ABC):
    """It names the training parts that it needs, and gets each with its own adjustment, panel and scaling.

    So whatever it tunes or calibrates on their held-out sides allows for the selection.
    """

    @abstractmethod
    def parts(self, cohort: Cohort, train: np.ndarray, seed: int) -> list[Part]:
        """Parts of the rows `train`. The last holds them all, and its panel is the model's."""

    @abstractmethod
    def fit(self, cohort: Cohort, parts: Sequence[PreparedPart]) -> Learned: ...
