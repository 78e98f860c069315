"""Data that are awkward but usual must give the right panel, or a message."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import SVC

from arise_jax import APDHEClassifier, ARISESelector, KNNClassifier, MLPClassifier, PairErrorSelector, SVMClassifier
from arise_jax.data.preparation.extremes import Limits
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


def with_markers(n_samples, n_classes, seed):
    y = np.arange(n_samples) % n_classes
    X = np.random.default_rng(seed).normal(size=(n_samples, 50))
    X[:, :6] += 2 * (y[:, None] == np.arange(6) % n_classes)
    return pd.DataFrame(X).add_prefix("g").rename(index="s{}".format), y


@pytest.mark.parametrize(
    ("n_classes", "value", "classifier"),
    [
        (2, -999, "logistic"),
        (3, 9999, "logistic"),
        (3, 99, "logistic"),
        (3, -999, "discriminant"),
        (2, 31.7, "logistic"),
        (2, -999, APDHEClassifier({"svm": SVC(kernel="linear"), "bayes": GaussianNB()}, cv=2)),
    ],
)
def test_a_wild_cell_is_named_and_the_model_survives_it(n_classes, value, classifier):
    (X, y), (new, truth) = with_markers(60, n_classes, 0), with_markers(900, n_classes, 1)
    options = {"selector": PairErrorSelector(6), "folds": one_split(y), "classifier": classifier}
    clean = study(X, y, **options).model
    X.loc["s6" if value < 0 else "s7", "g0"] = value
    with pytest.warns(UserWarning, match=f"{value} in feature 'g0' of sample 's[67]'"):
        wild = study(X, y, **options).model
    before, after = ((model.predict(new)["predicted"] == truth).mean() for model in (clean, wild))
    assert "g0" in wild.features
    assert after > before - 0.04
    new.loc["s3", "g0"] = -999
    with pytest.warns(UserWarning, match="-999 in feature 'g0' of sample 's3'"):
        wild.predict(new)


@pytest.mark.parametrize("usual", [[0] * 20 + [1], [0, 1, 2] * 5, [0] * 30 + [1, 2, 3, 8], [5, 6, 7, 9, np.nan]])
def test_limits_keep_tied_and_sparse_values_and_catch_a_code(usual):
    values = np.outer([*usual, -999], np.arange(1.0, 5001))
    assert (Limits.of(values).exceeded_by(values) == (values < 0)).all()


def test_a_models_limits_are_no_samples_values_and_keep_the_order_of_the_others():
    values = np.random.default_rng(0).normal(size=(50, 200)) * np.logspace(-9, 9, 200)
    values[:2] = np.outer([-1e4, 1e4], np.abs(values).max(axis=0))
    lower, upper = Limits.of(values).tightened(values)
    ascending = np.sort(values, axis=0)
    assert ((ascending[1] < lower) & (lower < ascending[2])).all()
    assert ((ascending[-3] < upper) & (upper < ascending[-2])).all()
