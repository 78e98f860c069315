"""What survival and quantities share: they put the samples in order, and so does a model's score."""

from abc import abstractmethod
from typing import ClassVar

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from arise_jax.data.outcomes.base import Link, Outcome
from arise_jax.data.outcomes.metrics import Estimate, rank_correlations
from arise_jax.data.values import normal_scores

_N_BANDS = 3
# A covariate that all but gives the outcome must not make every swap impossible by a division by 0.
_LEAST_UNEXPLAINED = 1e-3


class Graded(Outcome):
    least_held_out: ClassVar = 2
    selection_weight: ClassVar[float]
    """The factor on the features' correlations that suits this outcome, when the panel is chosen."""
    model_weight: ClassVar[float]
    """And when its score is fitted."""
    directions: ClassVar[tuple[str, str]]
    """What a high value of a feature goes with, if its correlation with the target is negative, and if positive."""

    @property
    @abstractmethod
    def target(self) -> np.ndarray:
        """What a score should follow, with mean 0 and variance 1; or 0 throughout if all samples are alike."""

    @abstractmethod
    def agreement(self, scores: np.ndarray, folds: np.ndarray) -> Estimate:
        """The headline score. It compares only samples of one fold, since each fold's model has its own level."""

    @property
    def bands(self) -> np.ndarray:
        shares = (rankdata(self.target) - 0.5) / len(self)
        return np.unique((_N_BANDS * shares).astype(int), return_inverse=True)[1]

    @property
    def basis(self) -> np.ndarray:
        return self.target[:, None] / np.sqrt(len(self) - 1)

    @property
    def targets(self) -> np.ndarray:
        return self.target[None]

    @property
    def can_be_scored(self) -> bool:
        return bool(self.target.any())

    def effects(self, values: np.ndarray) -> pd.DataFrame:
        """The effect is the size of Spearman's correlation with the target."""
        contrasts = self.contrasts(values)
        sizes = np.nan_to_num(self.agreements(values, contrasts))
        return pd.DataFrame({"high_with": np.array(self.directions)[contrasts[:, 0]], "inflated_effect_size": sizes})

    def contrasts(self, values: np.ndarray) -> np.ndarray:
        """Positions among `directions`."""
        rises = self.agreements(values, np.tile([1, 0], (values.shape[1], 1))) > 0
        return np.column_stack([rises, ~rises]).astype(int)

    def agreements(self, values: np.ndarray, contrasts: np.ndarray) -> np.ndarray:
        return rank_correlations(values, np.outer(self.target, contrasts[:, 0] - contrasts[:, 1]))

    def name_contrast(self, highest: int, lowest: int) -> str:
        return f"high with {self.directions[highest]}"

    def headline(self, calls: np.ndarray, folds: np.ndarray | None = None) -> float:
        return self.agreement(calls, np.zeros(len(self), int) if folds is None else folds).value

    def link(self, design: np.ndarray) -> Link:
        """By a linear regression of the target's normal scores."""
        scores = normal_scores(self.target)
        columns = np.column_stack([np.ones(len(self)), design])
        coefficients, _, rank, _ = np.linalg.lstsq(columns, scores)
        expected = columns @ coefficients
        unexplained = ((scores - expected) ** 2).sum() / max(1, len(self) - rank)
        return Link(expected[:, None] / max(unexplained, _LEAST_UNEXPLAINED), scores[:, None])

    def name_strata(self, which: np.ndarray | list[int]) -> str:
        return " and ".join(self.stratum_names[which])
