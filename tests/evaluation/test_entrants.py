import numpy as np
import pytest
from sklearn import feature_selection as fs
from sklearn.decomposition import PCA
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from arise_jax import FilterSelector
from arise_jax.compute.plans import run_plan
from arise_jax.data.cohort import Cohort
from arise_jax.evaluation.entrants import find_path
from tests.data import MARKERS, planted


def path_of(selector):
    """Columns 0 and 1 are dropped in cleaning, which shifts the others' positions for the selector."""
    X, y = planted(n_features=20, shift=3)
    X[:, 0], X[:, 1], X[5, 2] = 7, np.nan, np.nan
    return run_plan(find_path(selector, Cohort.of(X, y), np.arange(36), [1, 3], 0), None).tolist()


@pytest.mark.parametrize(
    "selector",
    [
        fs.SelectKBest(k=1),
        fs.SelectFpr(),
        fs.VarianceThreshold(),
        fs.RFE(SVC(kernel="linear"), n_features_to_select=9),
        fs.SelectFromModel(ExtraTreesClassifier(20)),
        make_pipeline(fs.VarianceThreshold(1), StandardScaler(), fs.SelectKBest(k=1)),
        make_pipeline(FilterSelector()),
        lambda X, y, n_features: np.argsort(-fs.f_classif(X, y)[0])[:n_features],
    ],
)
def test_any_selector_gives_a_path(selector):
    assert sorted(path_of(selector)) == MARKERS


def test_a_selector_without_an_order_is_refitted_for_each_budget():
    path = path_of(fs.SequentialFeatureSelector(GaussianNB(), cv=2))
    assert len(set(path)) == 3
    assert path[0] in MARKERS


@pytest.mark.parametrize(
    ("selector", "message"),
    [
        (lambda X, y: fs.f_classif(X, y)[0], "For scores"),
        (lambda X, y: X[0] > 0, "column positions"),
        (lambda X, y: [1, 1], "distinct"),
        (lambda X, y: [-1], "from 0 to 17"),
        (lambda X, y: [], "no features"),
        (StandardScaler(), "no order"),
        (make_pipeline(PCA(), fs.SelectKBest()), "new features"),
    ],
)
def test_what_is_no_ranking_is_refused(selector, message):
    with pytest.raises(ValueError, match=message):
        path_of(selector)
