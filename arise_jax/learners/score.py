"""The score on the robust view, as a procedure's learner for survival or a quantity."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from arise_jax.classifiers.linear import fitting_score
from arise_jax.compute.plans import Plan, side_by_side
from arise_jax.data.cohort import Cohort
from arise_jax.data.parts import PreparedPart
from arise_jax.learners.base import BriefLearner, Learned, inner_rows
from arise_jax.model.score import ScorePredictor


@dataclass(frozen=True)
class ScoreLearner(BriefLearner):
    def fit(self, cohort: Cohort, parts: Sequence[PreparedPart]) -> Plan[Learned]:
        [part], outcome = parts, cohort.graded
        folds = zip([part.fold, *part.inner], [part.split, *part.inner_splits], strict=True)
        fits = [
            fitting_score(fold.train.views.prepared, outcome.take(split.train), self.gets_views)
            for fold, split in folds
        ]
        score, *inner = yield from side_by_side(fits)
        rows = inner_rows(part)
        if not inner:
            return Learned(ScorePredictor(score, None), np.zeros((0, 1)), rows)
        tests = [fold.test.views.prepared for fold in part.inner if fold.test is not None]
        held_out = np.vstack([model.linear_scores(test) for model, test in zip(inner, tests, strict=True)])
        return Learned(ScorePredictor.calibrated(score, held_out, outcome.take(rows)), held_out, rows)
