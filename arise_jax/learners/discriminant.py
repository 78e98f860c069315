"""The discriminant as a procedure's learner."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from arise_jax.classifiers.discriminant import CORRELATION_WEIGHT, CalibrationFold, calibrated_discriminant
from arise_jax.compute.plans import Plan
from arise_jax.data.cohort import Cohort
from arise_jax.data.parts import PreparedPart
from arise_jax.learners.base import BriefLearner, Learned, inner_rows
from arise_jax.model.classes import ClassPredictor


@dataclass(frozen=True)
class DiscriminantLearner(BriefLearner):
    correlation_weight: float = CORRELATION_WEIGHT

    def fit(self, cohort: Cohort, parts: Sequence[PreparedPart]) -> Plan[Learned]:
        [part], positive = parts, cohort.labels.positive
        folds = [
            CalibrationFold(train.views.prepared, train.y, test.views.prepared, test.y)
            for train, test in part.inner
            if test is not None
        ]
        whole = part.fold.train
        model, held_out = yield from calibrated_discriminant(
            whole.views.prepared, whole.y, folds, self.correlation_weight, self.gets_views
        )
        # The probability reaches the prior where the two scores are equal. Few samples would only blur that point.
        threshold = None if positive is None else float(model.prior[positive])
        predictor = ClassPredictor.of(model, cohort.labels.take(part.split.train), threshold)
        return Learned(replace(predictor, prior=model.prior), held_out, inner_rows(part))
