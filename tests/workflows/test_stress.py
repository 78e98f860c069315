"""Data that are awkward but usual must give the right panel, or a message."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from arise_jax import ARISESelector, KNNClassifier, MLPClassifier, PairErrorSelector, SVMClassifier
from tests.data import one_split, planted
from tests.workflows.test_study import study


@pytest.mark.parametrize("selector", [PairErrorSelector(3), ARISESelector(3, "balanced")])
@pytest.mark.parametrize("unit", [1e-7, 1e-14])
def test_the_unit_changes_nothing_in_a_study(selector, unit):
    X, y = planted(per_class=13)
    usual = study(X, y, selector=selector, folds=one_split(y))
    with pytest.warns(UserWarning, match="variance of 25 features is tiny"):
        small = study(X * np.where(np.arange(50) % 2, unit, 1), y, selector=selector, folds=one_split(y))
    assert small.model.features == usual.model.features
    pd.testing.assert_frame_equal(small.predictions, usual.predictions, atol=1e-6)


@pytest.mark.parametrize("classifier", [KNNClassifier(), SVMClassifier(), MLPClassifier()])
def test_the_unit_changes_nothing_in_a_classifier(classifier):
    (X, y), (new, _) = planted(n_features=20), planted(1, n_features=20)
    usual = classifier.fit(X, y).predict_proba(new)
    assert_allclose(classifier.fit(X * 1e-14, y).predict_proba(new * 1e-14), usual, atol=1e-3)
