"""The discriminant as a procedure's learner."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from arise_jax.classifiers.discriminant import CORRELATION_WEIGHT, CalibrationFold, calibrated_discriminant
from arise_jax.compute.plans import Plan
from arise_jax.data.cohort import Cohort
from arise_jax.data.splits import Split
from arise_jax.ensemble.parts import Part, PreparedPart, inner_splits
from arise_jax.evaluation.learner import Learned, Learner, inner_rows


@dataclass(frozen=True)
class DiscriminantLearner(Learner):
    correlation_weight: float = CORRELATION_WEIGHT
    inner_folds: int | None = 3
    """With None the probabilities are not calibrated."""

    def parts(self, cohort: Cohort, train: np.ndarray, seed: int) -> list[Part]:
        rng = np.random.default_rng(seed)
        inner = [] if self.inner_folds is None else inner_splits(cohort, train, self.inner_folds, rng)
        return [Part(Split.without_test(train), inner, seed)]

    def fit(self, cohort: Cohort, parts: Sequence[PreparedPart]) -> Plan[Learned]:
        [part], positive = parts, cohort.labels.positive
        folds = [
            CalibrationFold(train.views.prepared, train.y, test.views.prepared, test.y)
            for train, test in part.inner
            if test is not None
        ]
        whole = part.fold.train
        model, held_out = yield from calibrated_discriminant(
            whole.views.prepared, whole.y, folds, self.correlation_weight
        )
        # The probability reaches the prior where the two scores are equal. Few samples would only blur that point.
        threshold = None if positive is None else float(model.prior[positive])
        return Learned(model, threshold, held_out, inner_rows(part))

    def for_calls_only(self) -> Learner:
        """The calibration changes no call, and its inner folds are three quarters of the work."""
        return replace(self, inner_folds=None)
