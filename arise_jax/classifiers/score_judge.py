"""The judge of a path for survival or a quantity."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from arise_jax.classifiers.judges import Judge
from arise_jax.classifiers.plain.view import LinearOnView, ScoreFit
from arise_jax.compute.plans import Plan, side_by_side
from arise_jax.data.cohort import Cohort
from arise_jax.data.graded import Graded
from arise_jax.data.preparation import PanelScaling
from arise_jax.data.splits import Split


@dataclass(frozen=True)
class ScoreJudge(Judge):
    """The score on the robust view, for survival or a quantity."""

    def calls(
        self, cohort: Cohort, split: Split, seed: int, path: np.ndarray, budgets: Sequence[int]
    ) -> Plan[np.ndarray]:
        scaling, train = PanelScaling.learn(cohort, path, split.train)
        test = scaling.apply_to_rows(cohort, path, split.test)
        outcome = cohort.graded.take(split.train)
        # Later features are blanked, not cut off, so that all sizes share one compiled shape.
        fits = [fitting_score(train * (np.arange(len(path)) < size), outcome) for size in budgets]
        models = yield from side_by_side(fits)
        return np.array([model.linear_scores(test).T for model in models])


def fitting_score(X: np.ndarray, outcome: Graded, is_view: bool = False) -> Plan[LinearOnView]:
    return (yield ScoreFit(X, outcome.target, outcome.model_weight, is_view))
