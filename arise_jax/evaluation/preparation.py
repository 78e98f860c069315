"""The first step of a procedure: what a training set teaches before its selector and its learner."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from arise_jax.compute.plans import Plan
from arise_jax.data.cohort import Cohort
from arise_jax.data.parts import Fold, Part, PreparedPart, Rows, inner_site_splits
from arise_jax.data.preparation.panel import PanelScaling
from arise_jax.data.preparation.selection import for_selection
from arise_jax.data.splits import Split
from arise_jax.learners.training import Training
from arise_jax.model.panel import ForSites
from arise_jax.model.predictor import Predictor
from arise_jax.model.sites import Way


@dataclass(frozen=True)
class Preparation:
    """It normalises, adjusts and scales, and never reads the outcome. Sites, if there are any, are pooled."""

    ways: ClassVar[tuple[Way, ...]] = ()
    """The ways to meet a new site that a held-out site is tried with."""

    hidden_blocks: tuple[str, ...] = ()
    """The blocks of features from which none may be chosen."""

    def __call__(self, cohort: Cohort, train: np.ndarray) -> Cohort:
        """The cohort from which a selector chooses on the rows `train`."""
        prepared = for_selection(cohort, train)
        if not self.hidden_blocks:
            return prepared
        values = prepared.X.copy()
        for name in self.hidden_blocks:
            values[:, cohort.assay.blocks[name]] = 0
        return replace(prepared, X=values)

    def for_sizing(self, cohort: Cohort, train: np.ndarray) -> Cohort:
        """The cohort on which inner folds of the rows `train` judge the panel's size."""
        return cohort

    def for_curve(self, cohort: Cohort, split: Split, path: np.ndarray) -> tuple[Cohort, np.ndarray]:
        """The cohort on which a split's held-out rows judge the path's prefixes, and the path's columns in it."""
        return cohort, path

    def parts(self, training: Training, cohort: Cohort, train: np.ndarray, seed: int) -> list[Part]:
        """The learner's parts. A threshold that is to hold at a new site must be found on sites that were left out."""
        parts = training.learner.parts(cohort, train, seed)
        if training.specificity is None or cohort.sites is None or len(parts) > 1 or not parts[0].inner:
            return parts
        return [parts[0]._replace(inner=inner_site_splits(cohort, train) or parts[0].inner)]

    def fold(self, cohort: Cohort, panel: np.ndarray, split: Split) -> tuple[PanelScaling, Fold]:
        """The scaling that the split's training side teaches, and what it makes of both sides."""
        scaling, train = self._scaling(cohort, panel, split.train)
        test = None
        if len(split.test):
            test = Rows.of(cohort, split.test, scaling.apply_to_rows(cohort, panel, split.test))
        return scaling, Fold(Rows.of(cohort, split.train, train), test)

    def train(
        self, training: Training, cohort: Cohort, parts: Sequence[PreparedPart]
    ) -> Plan[tuple[Predictor, ForSites | None]]:
        """The model's predictor, and what it needs for a new site."""
        learned = yield from training.fit(cohort, parts)
        return learned.predictor, None

    def _scaling(self, cohort: Cohort, panel: np.ndarray, train: np.ndarray) -> tuple[PanelScaling, np.ndarray]:
        return PanelScaling.learn(cohort, panel, train)


class AsGiven(Preparation):
    """The selector gets the values as they are, as a benchmark's must."""

    def __call__(self, cohort: Cohort, train: np.ndarray) -> Cohort:
        return cohort
