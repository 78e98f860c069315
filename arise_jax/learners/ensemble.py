"""APDHE-Pareto as a procedure's learner."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from pydantic import ValidationError
from sklearn.base import BaseEstimator, clone

from arise_jax.classifiers.calibration import class_scores
from arise_jax.compute.plans import Plan
from arise_jax.data.cohort import Cohort
from arise_jax.data.parts import Part, PreparedPart
from arise_jax.ensemble.apdhe import APDHEClassifier, trainer_of
from arise_jax.learners.base import Learned, Learner
from arise_jax.model.classes import ClassPredictor, Ensemble, Member
from arise_jax.model.members.conversion import TrainingSet, to_plain
from arise_jax.support.errors import InputError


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

    def fit(self, cohort: Cohort, parts: Sequence[PreparedPart]) -> Plan[Learned]:
        yield from ()  # its members run their own kernels
        trained = trainer_of(self.settings).train(parts, cohort.labels.take(parts[-1].split.train))
        members = {name: trained.refitted[name] for name in trained.choice.members}
        whole = parts[-1].fold.train
        training = TrainingSet(whole.views.prepared, whole.y)
        estimators = {name: _plainest(one.estimator, training, cohort.labels.classes) for name, one in members.items()}
        curves = {name: member.curves for name, member in members.items()}
        held_out = trained.choice.probabilities.to_numpy()
        rows = parts[-1].split.train
        predictor = ClassPredictor.of(Ensemble(estimators, curves), cohort.labels.take(rows), trained.choice.threshold)
        return Learned(predictor, held_out, rows)


def _plainest(estimator: BaseEstimator, training: TrainingSet, classes: np.ndarray) -> Member:
    """Its plain form, if it has one and that gives the same scores under this release of scikit-learn."""
    try:
        plain = to_plain(type(estimator).__module__, type(estimator).__name__, estimator, training)
    except ValidationError:  # such as a prior of 0
        return estimator
    # Between the training samples, since on them the neighbours and the trees would agree too easily.
    probes = 0.61 * training.X + 0.39 * np.roll(training.X, 1, axis=0)
    if plain is not None and np.allclose(plain.scores(probes), class_scores(estimator, probes, classes), atol=1e-9):
        return plain
    return estimator
