"""APDHE-Pareto as a procedure's learner."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import clone

from arise_jax.compute.plans import Plan
from arise_jax.data.cohort import Cohort
from arise_jax.data.outcomes.classes import Classes
from arise_jax.data.parts import Part, PreparedPart
from arise_jax.ensemble.apdhe import APDHEClassifier, trainer_of
from arise_jax.learners.base import Learned, Learner
from arise_jax.model.classes import ClassPredictor
from arise_jax.model.classifiers import Ensemble
from arise_jax.model.members import TrainingSet
from arise_jax.support.errors import InputError


@dataclass(frozen=True)
class EnsembleLearner(Learner):
    outcomes: ClassVar = Classes
    fitted: ClassVar = Ensemble

    settings: APDHEClassifier = field(default_factory=APDHEClassifier)

    @classmethod
    def of(cls, given: Any) -> Self | None:
        if not isinstance(given, APDHEClassifier):
            return None
        if given.selector or given.calibration == "isotonic" or not given.divide_by_prior:
            raise InputError(
                "A study's ensemble needs a sigmoid calibration and divide_by_prior, and the study gives it its "
                "selector."
            )
        # The procedure supplies the prepared columns, the seeds and the positive class.
        settings = clone(given).set_params(preprocess=True, random_state=None, positive_class=None)
        trainer_of(settings)
        return cls(settings=settings)

    def parts(self, cohort: Cohort, train: np.ndarray, seed: int) -> list[Part]:
        return trainer_of(self.settings).parts(cohort, train, np.random.default_rng(seed))

    def fit(self, cohort: Cohort, parts: Sequence[PreparedPart]) -> Plan[Learned]:
        yield from ()  # its members run their own kernels
        trained = trainer_of(self.settings).train(parts, cohort.labels.take(parts[-1].split.train))
        members = {name: trained.refitted[name] for name in trained.choice.members}
        estimators = {name: member.estimator for name, member in members.items()}
        curves = {name: member.curves for name, member in members.items()}
        whole, rows = parts[-1].fold.train, parts[-1].split.train
        ensemble = Ensemble.of(estimators, curves, TrainingSet(whole.values, whole.y), cohort.labels.classes)
        predictor = ClassPredictor.of(ensemble, cohort.labels.take(rows), trained.choice.threshold)
        return Learned(predictor, trained.choice.probabilities.to_numpy(), rows)
