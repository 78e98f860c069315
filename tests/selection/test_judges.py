import numpy as np
import pytest

from arise_jax.compute.plans import run_plan, side_by_side
from arise_jax.compute.runtime import Runtime
from arise_jax.data.cohort import Cohort
from arise_jax.data.splits import Split
from arise_jax.evaluation.preparation import AsGiven
from arise_jax.evaluation.procedure import Procedure, Selection
from arise_jax.learners.discriminant import DiscriminantLearner
from arise_jax.learners.training import Training
from arise_jax.selection.judges import DiscriminantJudge, FoldPath


@pytest.mark.usefixtures("_unrounded_points")
@pytest.mark.parametrize(("n_classes", "positive_class"), [(2, 0), (2, 1), (3, None)])
def test_the_discriminant_judges_each_prefix_as_the_learner_would(n_classes, positive_class):
    rng = np.random.default_rng(0)
    y = np.minimum(np.arange(200) % 5, n_classes - 1)
    X = np.exp(rng.normal(size=(200, 40)) + 0.4 * y[:, None])
    X[rng.random(X.shape) < 0.03] = np.nan
    cohort, split = Cohort.of(X, y, positive_class=positive_class), Split(np.arange(30), np.arange(30, 200))
    path, sizes = rng.permutation(40)[:35], [1, 4, 13, 35]
    selection, training = (
        Selection(lambda X, y: path, (35,), AsGiven()),
        Training(DiscriminantLearner().for_calls_only()),
    )
    fits = [Procedure(selection, training, size).fit(cohort, split.train, 0) for size in sizes]
    with Runtime() as runtime:
        judged = run_plan(DiscriminantJudge().calls(cohort, FoldPath(split, path, 0), sizes), runtime)
        fitted = run_plan(side_by_side(fits), runtime)
    for size, [calls], (_, model, _) in zip(sizes, judged, fitted, strict=True):
        scaled = model.scaling.apply_to_rows(cohort, path[:size], split.test)
        np.testing.assert_array_equal(calls, model.predictor.forecast(scaled).calls)
    assert len({calls.tobytes() for calls in judged}) == len(sizes)
