"""APDHE-Pareto as a procedure's learner."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.base import clone

from arise_jax.data.cohort import Cohort
from arise_jax.ensemble.apdhe import APDHEClassifier, trainer_of
from arise_jax.ensemble.parts import Part, PreparedPart
from arise_jax.errors import InputError
from arise_jax.evaluation.learner import Learned, Learner
from arise_jax.evaluation.model import Ensemble


@dataclass(frozen=True)
class EnsembleLearner(Learner):
    settings: APDHEClassifier

    @classmethod
    def of(cls, given: APDHEClassifier) -> "EnsembleLearner":
        if given.selector or given.calibration == "isotonic" or not given.divide_by_prior:
            raise InputError(
                "A study's ensemble needs a sigmoid calibration and divide_by_prior, and the study gives it its "
                "selector."
            )
        # The procedure supplies the prepared columns, the seeds and the positive class.
        settings = clone(given).set_params(preprocess=True, random_state=None, positive_class=None)
        trainer_of(settings)
        return cls(settings)

    def parts(self, cohort: Cohort, train: np.ndarray, seed: int) -> list[Part]:
        return trainer_of(self.settings).parts(cohort, train, np.random.default_rng(seed))

    def fit(self, cohort: Cohort, parts: Sequence[PreparedPart]) -> Learned:
        trained = trainer_of(self.settings).train(parts, cohort.labels.take(parts[-1].split.train))
        members = {name: trained.refitted[name] for name in trained.choice.members}
        estimators = {name: member.estimator for name, member in members.items()}
        curves = {name: member.curves for name, member in members.items()}
        return Learned(Ensemble(estimators, curves), trained.choice.threshold)
