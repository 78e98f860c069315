from dataclasses import replace

import numpy as np
import pytest

from arise_jax import PairErrorSelector
from arise_jax.evaluation.permutation import permutation_p
from arise_jax.workflows.study import run
from tests.data import MARKERS, awkward, planted
from tests.workflows.test_study import study


def test_auto_is_pair_error_with_the_discriminant():
    X, y = planted(per_class=13)
    result = study(X, y, selector="auto", n_features=3)
    assert sorted(result.model.features) == sorted(f"x{column}" for column in MARKERS)
    assert result.comparison.index[0] == "Pair error with the discriminant"
    assert result.predictions.equals(study(X, y, selector=PairErrorSelector(3), classifier="discriminant").predictions)


@pytest.mark.parametrize("values", [lambda X: X, lambda X: np.round(X), lambda X: np.maximum(0, np.round(X - 0.5))])
def test_noise_is_at_chance(values):
    accuracies = []
    for seed in range(8):
        X, y = planted(seed, per_class=13, shift=0)
        accuracies.append(study(values(X), y, selector="auto").balanced_accuracy)
    assert np.mean(accuracies) == pytest.approx(1 / 3, abs=0.06)


@pytest.mark.parametrize("sizes", [[12, 14, 13], [15, 24]])
def test_the_shuffles_shortcuts_change_no_score_and_the_real_labels_get_one_repeat_too(monkeypatch, sizes):
    X, y = awkward(1, sizes, 50)
    options = {"selector": "auto", "n_features": 3, "permutations": 6, "repeats": 2}
    quick = study(X, y, **options)
    first = quick.predictions.loc[1]
    accuracy = (first["class"] == first["predicted"]).groupby(first["class"]).mean().mean()
    assert quick.p_value == permutation_p(accuracy, quick.permutations.to_numpy())

    methods = run.study_methods
    monkeypatch.setattr(run, "study_methods", lambda *given: replace(methods(*given), for_calls=methods(*given).alone))
    assert study(X, y, **options | {"repeats": 1}).permutations.equals(quick.permutations)
