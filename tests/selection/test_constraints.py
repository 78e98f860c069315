"""The panel's size, forced and excluded features, and stand-ins, for every selector."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import StratifiedKFold

from arise_jax import ARISESelector, FilterSelector, KNNClassifier, PairErrorSelector
from arise_jax.selection.judges import smallest_good_size
from tests.data import MARKERS, planted

SELECTORS = [ARISESelector(), PairErrorSelector(), FilterSelector("mi")]
X, Y = pd.DataFrame(planted()[0]).add_prefix("g"), planted()[1]


@pytest.mark.parametrize("selector", SELECTORS)
def test_included_features_open_the_path(selector):
    table = clone(selector).set_params(n_features=5, include=["g40", 2]).fit(X, Y).summary()
    assert table["column"].tolist()[:2] == [40, 2]
    assert sorted(table["column"][2:]) == MARKERS
    assert table["included"].tolist() == [True, True, False, False, False]


def test_a_feature_outside_the_workspace_can_be_included():
    X, y = planted()
    worst = ARISESelector(profile="balanced").fit(X, y).components_.sum(axis=1).argmin()
    narrow = ARISESelector(3, "balanced", include=[worst], path_length=3, screen_size=3, workspace_factor=1)
    assert narrow.fit(X, y).path_[0] == worst


@pytest.mark.parametrize("selector", [ARISESelector(2, "diversity_first"), PairErrorSelector(2)])
def test_the_rest_are_chosen_given_the_included(selector):
    first = clone(selector).fit(X, Y).path_[0]
    twin = X.assign(g0=X.iloc[:, first] + 0.01 * X["g0"])
    assert first not in clone(selector).set_params(include="g0").fit(twin, Y).path_[:3]


@pytest.mark.parametrize("selector", SELECTORS)
def test_excluding_equals_dropping(selector):
    excluded = clone(selector).set_params(exclude=["g3", "g20"]).fit(X, Y).summary(whole_path=True)
    dropped = clone(selector).fit(X.drop(columns=["g3", "g20"]), Y).summary(whole_path=True)
    pd.testing.assert_frame_equal(excluded.drop(columns="column"), dropped.drop(columns="column"))


def test_numbers_are_names_where_the_columns_are_numbered():
    selector = PairErrorSelector(include=[7]).fit(X.set_axis(np.arange(50)[::-1].tolist(), axis=1), Y)
    assert selector.path_[0] == 42


@pytest.mark.parametrize("selector", SELECTORS)
@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"include": ["G3"]}, "'G3', which X does not have. Did you mean 'g3'"),
        ({"exclude": [50]}, "exclude names 50"),
        ({"include": ["g1"], "exclude": [1]}, "'g1' is in both"),
        ({"include": [1, 2, 4], "n_features": 2}, "3 features, but the panel holds only 2"),
        ({"include": [1, 2, 4], "n_features": "auto", "max_features": 2}, "holds only 2"),
        ({"include": ["g0"]}, "'g0', which is constant"),
        ({"exclude": np.arange(50) < 3}, "not a mask"),
        ({"exclude": range(1, 50)}, "No feature is left"),
        ({"n_features": "best"}, "'auto'"),
    ],
)
def test_mistakes(selector, options, message):
    with pytest.raises(ValueError, match=message):
        clone(selector).set_params(**options).fit(X.assign(g0=1), Y)


def test_the_rule_of_one_standard_error():
    curve = pd.DataFrame(
        {"balanced_accuracy": [0.7, 0.84, 0.86, 0.9, 0.9], "se": [0.3, 0.1, 0, 0.04, 0.1]}, range(1, 6)
    )
    assert smallest_good_size(curve) == 3


def test_the_curve_comes_from_selecting_again_in_each_fold():
    X, y = planted(shift=0.7)
    cv, scores = StratifiedKFold(3), []
    for train, test in cv.split(X, y):
        path = PairErrorSelector().fit(X[train], y[train]).path_
        models = [KNNClassifier().fit(X[train][:, path[:size]], y[train]) for size in range(1, 7)]
        scores.append(
            [balanced_accuracy_score(y[test], m.predict(X[test][:, path[: m.n_features_in_]])) for m in models]
        )
    selector = PairErrorSelector("auto", max_features=6, size_cv=cv, size_classifiers=[KNNClassifier()]).fit(X, y)
    assert_allclose(selector.size_curve_, np.c_[np.mean(scores, axis=0), np.std(scores, axis=0, ddof=1) / 3**0.5])
    assert selector.path_.tolist() == PairErrorSelector().fit(X, y).path_.tolist()
    assert selector.transform(X).shape[1] == len(selector.summary()) == smallest_good_size(selector.size_curve_)


@pytest.mark.parametrize("selector", [ARISESelector("auto"), PairErrorSelector("auto")])
def test_auto_is_small_where_few_features_matter_and_larger_where_many_do(selector):
    few, y = planted(shift=4)
    many = planted(shift=0)[0] + 0.6 * ((y[:, None] + np.arange(50)) % 3)
    assert clone(selector).fit(few, y).n_selected_ <= 3
    assert clone(selector).fit(many, y).n_selected_ >= 8


def test_auto_keeps_the_included_even_where_a_fold_finds_one_constant():
    selector = PairErrorSelector("auto", include=["g0", "g1"]).fit(X.assign(g0=np.eye(36)[0]), Y, np.arange(36) // 2)
    assert selector.size_curve_.index[0] == 2
    assert selector.summary()["feature"].tolist()[:2] == ["g0", "g1"]


def test_stand_ins():
    noisy = X.assign(g0=-np.exp(X["g3"] + X["g0"]), g1=X["g3"] ** 3, g2=5.0)
    selector = PairErrorSelector(3, include=["g3"], exclude=["g1"]).fit(noisy, Y)
    found, spearman = selector.stand_ins(noisy, 2), noisy.corr("spearman")
    assert found.iloc[0, :3].tolist() == ["g3", "g0", 0]
    for feature, rows in found.groupby("feature"):
        others = spearman[feature].drop([*selector.summary()["feature"], "g1"])
        assert rows["stand_in"].tolist() == others.abs().nlargest(2).index.tolist()
        assert_allclose(rows["correlation"], others[rows["stand_in"]])
