"""A study's samples, and what a training part makes of them."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from arise_jax.data.adjustment import Adjustment
from arise_jax.data.dataset import Dataset, fill_gaps, finite_medians
from arise_jax.data.splits import Split
from arise_jax.ensemble.member import Fold, Rows
from arise_jax.ensemble.predictions import Task
from arise_jax.ensemble.preparation import Views
from arise_jax.kernels.components import EPSILON
from arise_jax.workflows.study.model import PanelScaling

UNSEEN_IN_FOLD = "All its samples fell into one held-out fold. Merge it with another, or leave those samples out."


@dataclass(frozen=True)
class Cohort:
    """`data` holds the transformed values. `positive` is a position among its classes, or None."""

    data: Dataset
    features: pd.Index
    nuisance: pd.DataFrame
    positive: int | None
    transform: str
    zeros_missing: bool
    batch_name: str | None

    @property
    def task(self) -> Task:
        return Task(self.data.y, self.data.classes, self.positive)

    def relabelled(self, y: np.ndarray) -> "Cohort":
        return replace(self, data=replace(self.data, y=y))

    def adjusted_by(self, train: np.ndarray) -> Dataset:
        """All rows, so that every training part has one shape; but only the rows `train` determine the adjustment."""
        if not len(self.nuisance.columns):
            return self.data
        values = Adjustment.of(self.data.X[train], self.nuisance.iloc[train]).apply(self.data.X, self.nuisance)
        # What the terms explain entirely is left as rounding noise.
        values[:, fill_gaps(values[train], finite_medians(values[train])).var(axis=0, ddof=1) <= EPSILON] = 0
        return replace(self.data, X=values)

    def scaling(self, panel: np.ndarray, train: np.ndarray) -> PanelScaling:
        return PanelScaling.of(self.data.X[np.ix_(train, panel)], self.nuisance.iloc[train])

    def fold(self, panel: np.ndarray, split: Split) -> Fold:
        scaling = self.scaling(panel, split.train)
        scaling.adjustment.require_known(self.nuisance.iloc[split.test], UNSEEN_IN_FOLD)

        def side(rows: np.ndarray) -> Rows:
            values = scaling.apply(self.data.X[np.ix_(rows, panel)], self.nuisance.iloc[rows])
            return Rows(Views(values, values), self.data.y[rows], None)

        return Fold(side(split.train), side(split.test))
