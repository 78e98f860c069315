"""A user's own scikit-learn classifier, as a procedure's learner."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

from arise_jax.classifiers.calibration import calibrated
from arise_jax.compute.plans import Plan
from arise_jax.data.cohort import Cohort
from arise_jax.data.outcomes.classes import Classes
from arise_jax.data.parts import PreparedPart
from arise_jax.ensemble.member import fit_member
from arise_jax.ensemble.pool import Candidate, named_candidate
from arise_jax.learners.base import Learned, Learner, at_youdens_threshold
from arise_jax.learners.logistic import BY_AUC
from arise_jax.model.classifiers import OwnClassifier
from arise_jax.model.members import TrainingSet
from arise_jax.support.errors import InputError, cause
from arise_jax.support.foreign import check_classifier


@dataclass(frozen=True, kw_only=True)
class OwnLearner(Learner):
    """It is calibrated in the inner folds, which also choose among the settings of a `GridSearchCV`."""

    outcomes: ClassVar = Classes
    fitted: ClassVar = OwnClassifier

    name: str
    candidate: Candidate

    @classmethod
    def of(cls, given: Any) -> Self:
        check_classifier(given, "classifier")
        name, candidate = named_candidate(given, preprocess=True)
        return cls(name=name, candidate=candidate)

    def title(self, listed: str) -> str:
        return self.name

    def fit(self, cohort: Cohort, parts: Sequence[PreparedPart]) -> Plan[Learned]:
        yield from ()  # all its work is on the host
        [part], labels = parts, cohort.labels
        try:
            member = fit_member(self.candidate, part, labels, BY_AUC)
        except Exception as error:  # a user's classifier may raise anything
            raise InputError(f"The classifier {self.name} failed on the standardised panel. {cause(error)}") from error
        training = TrainingSet(part.fold.train.values, part.fold.train.y)
        classifier = OwnClassifier.of_one(member.estimator, member.curves, training, labels.classes)
        held_out = calibrated(member.curves, member.inner_scores)
        return at_youdens_threshold(classifier, held_out, part.inner_rows, cohort, part)
