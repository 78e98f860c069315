"""The estimators as scikit-learn's tools see them."""

import pickle

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks

from arise_jax import (
    APDHEClassifier,
    ARISESelector,
    CorrelationPathSelector,
    DiscriminantClassifier,
    FilterSelector,
    ForestClassifier,
    KNNClassifier,
    MLPClassifier,
    PairErrorSelector,
    Profile,
    SVMClassifier,
)
from tests.data import MARKERS, planted

ESTIMATORS = [
    # The race's forests would be compiled for each of the checks' shapes. They are checked by themselves below.
    ARISESelector(1, classifiers=[KNNClassifier(), SVMClassifier()]),
    FilterSelector(n_features=1),
    PairErrorSelector(1),
    CorrelationPathSelector(1),
    DiscriminantClassifier(),
    ForestClassifier(),
    KNNClassifier(),
    SVMClassifier(),
    MLPClassifier(),
    # The default pool would take ten seconds for each of a hundred fits.
    APDHEClassifier({"svm": (SVC(), {"C": [1, 10]}), "tree": DecisionTreeClassifier()}, cv=3, inner_cv=2),
]


def expected_failures(estimator):
    reason = "predict uses the threshold or the prior, and so is not the argmax of predict_proba"
    return {"check_classifiers_train": reason} if isinstance(estimator, APDHEClassifier) else {}


@parametrize_with_checks(ESTIMATORS, expected_failed_checks=expected_failures, xfail_strict=False)
def test_estimator_checks(estimator, check):
    check(estimator)


def test_grid_search_over_a_pipeline():
    grid = {"ariseselector__n_features": [1, 3], "ariseselector__profile": ["balanced", Profile(redundancy=0.3)]}
    search = GridSearchCV(make_pipeline(ARISESelector(), SVMClassifier()), grid, cv=4).fit(*planted(per_class=16))
    assert search.best_params_["ariseselector__n_features"] == 3
    assert search.best_score_ > 0.9


def test_set_output_clone_and_pickle():
    X, y = planted()
    frame = pd.DataFrame(X, index=np.arange(36) * 2).add_prefix("g")
    selector = clone(ARISESelector(3).set_output(transform="pandas")).fit(frame, y)
    restored = pickle.loads(pickle.dumps(selector))
    pd.testing.assert_frame_equal(restored.transform(frame), frame.iloc[:, MARKERS])
    pd.testing.assert_frame_equal(restored.summary(), selector.summary(), check_exact=True)
    assert restored.profile_ == selector.profile_
    assert clone(selector).fit_transform(X, y).columns.tolist() == [f"x{column}" for column in MARKERS]


@pytest.mark.parametrize("wrap", [lambda model: model, lambda model: GridSearchCV(model, {}, cv=GroupKFold(2))])
def test_groups_arrive_through_metadata_routing(wrap):
    received = []

    class Spy(GroupKFold):
        def split(self, X, y, groups):
            received.append((X[:, 0].tolist(), groups.tolist()))
            return super().split(X, y, groups)

    X, y = planted(per_class=16)
    X[:, 0] = groups = np.arange(48) % 16
    with sklearn.config_context(enable_metadata_routing=True):
        model = wrap(make_pipeline(ARISESelector(cv=Spy(2), classifiers=[SVMClassifier()]), SVMClassifier()))
        cross_validate(model, X, y, cv=GroupKFold(2), params={"groups": groups}, error_score="raise")
    assert len(received) >= 2
    assert all(column == passed for column, passed in received)
