"""The discriminant as a procedure's learner."""

from collections.abc import Sequence
from dataclasses import replace
from typing import ClassVar

import numpy as np

from arise_jax.classifiers.discriminant import CORRELATION_WEIGHT, CalibrationFold, calibrated_discriminant
from arise_jax.classifiers.linear import DiscriminantFit, FittedDiscriminant
from arise_jax.compute.plans import Plan
from arise_jax.data.cohort import Cohort
from arise_jax.data.outcomes.classes import Classes
from arise_jax.data.splits import PreparedPart
from arise_jax.learners.base import BriefLearner, FoldScores, Learned
from arise_jax.model.classes import ClassPredictor
from arise_jax.selection.judges import DiscriminantJudge


class DiscriminantLearner(BriefLearner):
    outcomes: ClassVar = Classes
    fitted: ClassVar = FittedDiscriminant
    judge: ClassVar = DiscriminantJudge()

    def fit(self, cohort: Cohort, parts: Sequence[PreparedPart]) -> Plan[Learned]:
        [part] = parts
        whole, labels = part.fold.train, cohort.labels.take(part.split.train)
        folds = [CalibrationFold(train.values, train.y, test.values, test.y) for train, test in part.inner_sides]
        model, held_out = yield from calibrated_discriminant(
            whole.values, whole.y, folds, CORRELATION_WEIGHT, part.holds_views
        )
        # The probability reaches the prior where the two scores are equal. Few samples would only blur that point.
        threshold = None if labels.positive is None else float(model.prior[labels.positive])
        predictor = ClassPredictor.of(model, labels, threshold)
        return Learned(replace(predictor, prior=model.prior), held_out, part.inner_rows)

    def fold_scores(self, part: PreparedPart) -> Plan[list[FoldScores]]:
        by_fold = []
        for train, test in part.inner_sides:
            model = yield DiscriminantFit(train.values, train.y, CORRELATION_WEIGHT, part.holds_views)
            margins = [np.diff(model.linear_scores(side.values))[:, 0] for side in (train, test)]
            by_fold.append(FoldScores(*margins))
        return by_fold
