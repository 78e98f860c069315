"""The probabilities and calls that the learners give a rare class."""

import numpy as np
import pytest

from arise_jax import PairErrorSelector
from arise_jax.compute.plans import run_plan
from arise_jax.compute.runtime import Runtime
from arise_jax.data.cohort import Cohort
from arise_jax.evaluation.preparation import AsGiven
from arise_jax.evaluation.procedure import Procedure, Selection
from arise_jax.learners.discriminant import DiscriminantLearner
from arise_jax.learners.logistic import LogisticLearner
from arise_jax.learners.training import Training

TRAIN, NEW = np.arange(60), np.arange(60, 660)


def forecast(learner, sizes, seed):
    y = np.tile(np.repeat(np.arange(len(sizes)), sizes), 11)
    X = np.random.default_rng(seed).normal(size=(660, 50))
    X[:, :6] += 2 * (y[:, None] == np.arange(6) % len(sizes))
    cohort = Cohort.of(X, y)
    procedure = Procedure(Selection(PairErrorSelector(10), (10,), AsGiven()), Training(learner), 10)
    with Runtime() as runtime:
        path, model, _ = run_plan(procedure.fit(cohort, TRAIN, seed), runtime)
    return model.predictor.forecast(model.scaling.apply_to_rows(cohort, path[:10], NEW))


@pytest.mark.parametrize("learner", [DiscriminantLearner(), LogisticLearner()], ids=["discriminant", "logistic"])
def test_a_rare_class_among_several_gets_its_frequency_on_average(learner):
    risks = [forecast(learner, (36, 20, 4), seed).predictions[:, 2].mean() for seed in range(12)]
    assert np.mean(risks) == pytest.approx(4 / 60, rel=0.17)


@pytest.mark.parametrize("sizes", [(56, 4), (36, 20, 4)])
def test_the_discriminants_calibration_changes_no_call(sizes):
    """The shuffles of a permutation test rely on that, and leave the calibration out."""
    learner = DiscriminantLearner()
    calibrated, plain = (forecast(one, sizes, 0) for one in (learner, learner.for_calls_only()))
    assert calibrated.calls.tolist() == plain.calls.tolist()
