import pickle
from typing import ClassVar

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin, clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.dummy import DummyClassifier
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import brier_score_loss, roc_auc_score
from sklearn.model_selection import GridSearchCV, PredefinedSplit, ShuffleSplit
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from arise_jax import APDHEClassifier, ARISESelector
from arise_jax.data import splits
from arise_jax.ensemble import choose_ensemble, default_candidates
from tests.data import MARKERS, planted

QUICK = {"logistic": LogisticRegression(), "svm": (SVC(), {"C": [0.1, 3]}), "bayes": GaussianNB()}


def clinic(n=90, seed=0):
    rng = np.random.default_rng(seed)
    ill = np.arange(n) % 3 == 0
    X = pd.DataFrame(
        {
            "marker": rng.normal(size=n) + ill,
            "age": pd.array(rng.integers(40, 80, n), "Int64"),
            "smoker": np.where(rng.random(n) < 0.15 + 0.7 * ill, "yes", "no"),
            "stage": pd.Categorical(rng.integers(3, size=n)),
            "flag": rng.random(n) < 0.5,
        },
        index=np.arange(n) + 100,
    )
    X.iloc[1, 0], X.iloc[2, 0], X.iloc[3, 1], X.iloc[4, 2], X.iloc[5, 3] = np.nan, np.inf, pd.NA, None, np.nan
    return X, np.where(ill, "ill", "well")


def small_default_pool():
    pool = default_candidates()
    for name in ("random_forest", "extra_trees", "boosting"):
        pool[name][0].set_params(n_estimators=5)
    return pool


def test_the_default_pool_on_a_clinical_table():
    (X, y), (new, truth) = clinic(), clinic(300, seed=1)
    given = X.copy()
    model = APDHEClassifier(positive_class="ill", cv=2, inner_cv=2).fit(X, y)
    pd.testing.assert_frame_equal(X, given)
    assert (len(model.ranking_), model.failures_) == (10, {})
    assert model.members_ == model.ranking_.index[: len(model.members_)].tolist() == list(model.estimators_)
    assert model.oof_probabilities_.index.equals(X.index)
    assert choose_ensemble(model.candidate_probabilities_, y, model.folds_, positive_class="ill").sizes.equals(
        model.sizes_
    )

    new.loc[100, "smoker"] = "sometimes"
    p = model.predict_proba(new)
    assert roc_auc_score(truth == "ill", p[:, 0]) > 0.85
    assert_array_equal(model.predict(new) == "ill", p[:, 0] >= model.threshold_)
    assert_allclose(p, np.mean(list(model.predict_candidates(new).values()), axis=0))
    assert_array_equal(pickle.loads(pickle.dumps(model)).predict_proba(new), p)
    assert_allclose(model.predict_proba(new.iloc[[4]]), p[[4]])


@pytest.mark.parametrize("n_classes", [2, 3])
def test_tuning_and_calibration_equal_scikit_learns(n_classes, monkeypatch):
    monkeypatch.setattr(splits, "deal", lambda y, n_folds, rng: np.arange(len(y)) % n_folds)
    X, y = planted(shift=0.7, n_features=20, per_class=25)
    X, y = X[y < n_classes], y[y < n_classes]
    grid = {"C": [0.01, 30], "gamma": [0.002, 0.5]}
    model = APDHEClassifier({"svm": (SVC(), grid), "bayes": GaussianNB()}).fit(X, y)

    def macro_auc(estimator, X, y):
        scores = estimator.decision_function(X)
        return roc_auc_score(y if n_classes == 2 else np.eye(3)[y], scores)

    for fold in range(5):
        train = model.folds_ != fold
        inner, steps = PredefinedSplit(np.arange(train.sum()) % 3), make_pipeline(SampleScaler(), SVC())
        search = GridSearchCV(
            steps, {f"svc__{key}": values for key, values in grid.items()}, scoring=macro_auc, cv=inner
        )
        best = search.fit(X[train], y[train]).best_estimator_
        stock = CalibratedClassifierCV(best, cv=inner, ensemble=False).fit(X[train], y[train])
        assert_allclose(model.candidate_probabilities_["svm"][~train], stock.predict_proba(X[~train]), atol=2e-3)


class SampleScaler(StandardScaler):
    def fit(self, X, y=None):
        super().fit(X).scale_ = X.std(axis=0, ddof=1)
        return self


def test_more_classes_decide_by_probability_over_prior():
    X, y = planted(shift=1, per_class=30)
    X, y = X[22:, MARKERS], y[22:]
    ovo = {"ovr": SVC(), "ovo": SVC(decision_function_shape="ovo"), "bayes": GaussianNB()}
    model = APDHEClassifier(ovo).fit(X, y)
    p = model.predict_proba(X)
    assert model.threshold_ is None
    assert_allclose(p.sum(axis=1), 1)
    assert_array_equal(model.predict(X), (p / [8, 30, 30]).argmax(axis=1))
    assert (model.predict(X) != p.argmax(axis=1)).any()
    assert_array_equal(model.candidate_probabilities_["ovo"], model.candidate_probabilities_["ovr"])


class Spy(ClassifierMixin, TransformerMixin, BaseEstimator):
    """Column 0 is the patient. Any patient seen in `fit` and again among other rows is a leak."""

    fits: ClassVar = []
    leaks: ClassVar = []

    def __init__(self, role="candidate", setting=0):
        self.role, self.setting = role, setting

    def fit(self, X, y, groups=None):
        self.classes_, self.rows_ = np.unique(y), X.copy()
        assert groups is None or (groups == X[:, 0]).all()
        self.fits.append((self.role, frozenset(X[:, 1]), groups is not None))
        return self

    def transform(self, X):
        if not np.array_equal(X, self.rows_):
            self.leaks.extend(set(X[:, 0]) & set(self.rows_[:, 0]))
        return X

    def decision_function(self, X):
        self.leaks.extend(set(X[:, 0]) & set(self.rows_[:, 0]))
        return X[:, 2]


def test_no_held_out_patient_reaches_anything_fitted():
    patients = np.arange(90) // 3
    X, y = np.c_[patients, np.arange(90), np.random.default_rng(0).normal(size=90)], patients % 2
    pool = {"tuned": (Spy(), {"setting": [0, 1]}), "piped": make_pipeline(Spy("step"), Spy())}
    model = APDHEClassifier(pool, Spy("selector"), preprocess=False)
    Spy.fits.clear()
    Spy.leaks.clear()
    model.fit(X, y, groups=patients)
    assert (Spy.leaks, model.failures_) == ([], {})
    assert all(got_groups for _, _, got_groups in Spy.fits)
    parts = [rows for role, rows, _ in Spy.fits if role == "selector"]
    assert len(parts) == len(set(parts)) == (5 + 1) * (3 + 1)
    assert {rows for _, rows, _ in Spy.fits} == set(parts)
    model.fit(X, y)
    assert Spy.leaks, "without groups the spy must see patients on both sides"


def test_other_held_out_rows_do_not_change_a_samples_probability():
    """So imputation, encoding, scaling, selection, tuning and calibration all come from the training part."""
    X, y = clinic()
    model = APDHEClassifier(QUICK, SelectKBest(k=4))
    before, held_out = model.fit(X, y).candidate_probabilities_, np.flatnonzero(model.folds_ == 0)
    X.iloc[held_out[1:], 0], X.iloc[held_out[1:], 2] = 99.0, "new"
    after = model.fit(X, y).candidate_probabilities_
    for name in QUICK:
        assert_array_equal(after[name][held_out[0]], before[name][held_out[0]])
        assert not np.array_equal(after[name], before[name])


def test_wide_noise_stays_at_chance_only_with_the_selector_inside():
    y, inside, panels, briers = np.arange(60) % 2, [], [], []
    for seed in range(20):
        X, new = np.random.default_rng(seed).normal(size=(2, 60, 2000))
        model = APDHEClassifier(QUICK, SelectKBest(k=15), cv=3, inner_cv=2).fit(X, y)
        inside.append(roc_auc_score(y, model.oof_probabilities_[1]))
        briers.append(brier_score_loss(y, model.predict_proba(new)[:, 1]))
        panels.append(model.selector_.transform(X))
    # One data set's AUC has a standard deviation of 0.1, and choosing the best ensemble adds about 0.02.
    assert abs(np.mean(inside) - 0.5) < 0.08
    assert abs(np.mean(briers) - 0.25) < 0.02
    for panel in panels[:3]:
        assert APDHEClassifier(QUICK, cv=3, inner_cv=2).fit(panel, y).comparison_.at["ensemble", "auc"] > 0.85


def test_with_arise():
    X, y = planted()
    model = APDHEClassifier(QUICK, ARISESelector(3), cv=3, inner_cv=2).fit(pd.DataFrame(X).add_prefix("g"), y)
    assert model.selector_.get_feature_names_out().tolist() == [f"g{column}" for column in MARKERS]
    assert model.score(pd.DataFrame(planted(1)[0]).add_prefix("g"), planted(1)[1]) > 0.9


def test_n_jobs_changes_nothing_and_progress_shows(capsys):
    X, y = clinic()
    model = APDHEClassifier(small_default_pool(), cv=2, inner_cv=2, refit_all=True)
    alone, shared = clone(model).fit(X, y), model.set_params(n_jobs=2, verbose=True).fit(X, y)
    assert "20/20" in capsys.readouterr().err
    for name, p in alone.predict_candidates(X).items():
        assert_array_equal(shared.candidate_probabilities_[name], alone.candidate_probabilities_[name])
        assert_array_equal(shared.predict_candidates(X)[name], p)


def test_pipelines_get_the_columns_as_they_are():
    X, y = clinic()
    by_name = make_pipeline(make_column_transformer((OneHotEncoder(handle_unknown="ignore"), ["smoker"])), SVC())
    pool = [("by name", by_name, {"svc__C": [1, 2]}), GridSearchCV(SVC(), {"C": [5]}), make_pipeline(SVC())]
    with pytest.warns(UserWarning, match=r"'Pipeline' failed(?s:.*)see preprocess"):
        model = APDHEClassifier(pool).fit(X, y)
    assert model.best_params_["SVC"] == {"C": 5}
    assert model.ranking_.at["by name", "auc"] > 0.7
    assert not APDHEClassifier(pool[1:], preprocess=True).fit(X, y).failures_


class Fragile(GaussianNB):
    def __init__(self, most=0):
        super().__init__()
        self.most = most

    def fit(self, X, y):
        if len(X) > self.most:
            raise RuntimeError("too many rows")
        return super().fit(X, y)


def test_failing_candidates_are_left_out_or_stop_the_fit():
    X, y = clinic()
    pool = QUICK | {"always": Fragile(), "at the end": Fragile(89), "partly": (Fragile(), {"most": [0, 99]})}
    with pytest.warns(UserWarning, match="failed") as caught:
        model = APDHEClassifier(pool, min_members=4, refit_all=True).fit(X, y)
    assert len(caught) == 3
    assert model.failures_ == dict.fromkeys(["always", "at the end"], "RuntimeError: too many rows")
    assert sorted(model.members_) == sorted([*QUICK, "partly"])
    with pytest.raises(ValueError, match=r"Fewer than 2(?s:.*)always: RuntimeError: too many rows"):
        APDHEClassifier({"always": Fragile(), "bayes": GaussianNB()}).fit(X, y)


@pytest.mark.parametrize("calibration", ["sigmoid", "isotonic"])
def test_perfect_constant_and_identical_candidates(calibration):
    y = np.arange(40) % 2
    pool = {"tree": DecisionTreeClassifier(), "twin": DecisionTreeClassifier(), "constant": DummyClassifier()}
    model = APDHEClassifier(pool, calibration=calibration).fit(y[:, None], y)
    assert model.members_ == ["tree", "twin"]
    assert model.ranking_["auc"].tolist() == [1, 1, 0.5]
    assert_array_equal(model.predict(y[:, None]), y)


def test_a_small_class_lowers_the_folds_and_a_tiny_one_is_named():
    X, y = planted()
    model = APDHEClassifier(small_default_pool()).fit(X[9:, MARKERS], y[9:])
    assert (model.folds_.max(), model.failures_) == (2, {})
    with pytest.raises(ValueError, match="class 0 has 2"):
        APDHEClassifier().fit(X[10:], y[10:])
    with pytest.raises(ValueError, match=r"selector failed on a training part.* class 0 has"):
        APDHEClassifier(selector=ARISESelector()).fit(X[9:], y[9:])


@pytest.mark.parametrize(
    ("options", "change", "message"),
    [
        ({"positive_class": "sick"}, {}, "'ill', 'well'"),
        ({"cv": ShuffleSplit(2, test_size=0.3, random_state=0)}, {}, "exactly once"),
        ({"candidates": [SVC(), SVC()]}, {}, "Two candidates are named"),
        ({"candidates": QUICK | {"x": (SVC(), {"depth": [1]})}}, {}, "grid of candidate 'x'"),
        ({"candidates": QUICK | {"x": StandardScaler()}}, {}, "not an instance of a scikit-learn classifier"),
        ({"max_members": 1}, {}, "max_members"),
        ({}, {"crp": [*map(str, range(89)), "<LOD"]}, "'crp' holds numbers .*'<LOD'"),
        ({}, {"day": pd.Timestamp(0)}, "'day' holds datetime"),
    ],
)
def test_mistakes(options, change, message):
    X, y = clinic()
    with pytest.raises(ValueError, match=message):
        APDHEClassifier(**options).fit(X.assign(**change), y)


def test_an_id_column_gets_a_warning():
    X, y = clinic()
    with pytest.warns(UserWarning, match="'name' has 90 different texts"):
        APDHEClassifier(QUICK).fit(X.assign(name=[f"p{row}" for row in range(90)]), y)
