"""The ridge logistic model with balanced class weights: tuned as a learner, and untuned as a judge of sizes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from arise_jax.classifiers.judges import Judge
from arise_jax.classifiers.logistic import BalancedLogistic
from arise_jax.compute.plans import Plan
from arise_jax.data.cohort import Cohort
from arise_jax.data.metrics import auc
from arise_jax.data.preparation import PanelScaling
from arise_jax.data.splits import Split
from arise_jax.ensemble.choice import youden_threshold
from arise_jax.ensemble.member import Recipe, fit_member
from arise_jax.ensemble.parts import Part, PreparedPart, inner_splits
from arise_jax.ensemble.pool import Candidate
from arise_jax.evaluation.class_predictor import ClassPredictor, Logistic
from arise_jax.evaluation.learner import Learned, Learner, inner_rows


@dataclass(frozen=True)
class LogisticLearner(Learner):
    inner_folds: int = 3
    values_of_c: tuple[float, ...] = (0.1, 1.0, 10.0)

    def parts(self, cohort: Cohort, train: np.ndarray, seed: int) -> list[Part]:
        inner = inner_splits(cohort, train, self.inner_folds, np.random.default_rng(seed))
        return [Part(Split.without_test(train), inner, seed)]

    def fit(self, cohort: Cohort, parts: Sequence[PreparedPart]) -> Plan[Learned]:
        yield from ()  # all its work is on the host
        [part], labels = parts, cohort.labels
        candidate = Candidate(BalancedLogistic(), [{"C": c} for c in self.values_of_c], wants_raw_columns=False)
        member = fit_member(candidate, part, labels, Recipe(auc, "rising_sigmoid"))
        classifier = Logistic(member.estimator.coef_, member.estimator.intercept_, member.curves)
        held_out, rows, threshold = member.inner_probabilities, inner_rows(part), None
        if labels.positive is not None:
            threshold = youden_threshold(held_out[:, labels.positive], labels.y[rows] == labels.positive)
        return Learned(ClassPredictor.of(classifier, labels.take(part.split.train), threshold), held_out, rows)


@dataclass(frozen=True)
class LogisticJudge(Judge):
    def calls(
        self, cohort: Cohort, split: Split, seed: int, path: np.ndarray, budgets: Sequence[int]
    ) -> Plan[np.ndarray]:
        yield from ()  # all its work is on the host
        scaling, train = PanelScaling.learn(cohort, path, split.train)
        test = scaling.apply_to_rows(cohort, path, split.test)
        model = BalancedLogistic()
        y = cohort.labels.y[split.train]
        return np.array([[model.fit(train[:, :size], y).predict(test[:, :size])] for size in budgets])
