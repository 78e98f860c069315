"""Fits that run side by side share their work where, and only where, they have the same content."""

import pickle
import tracemalloc
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline

from arise_jax import ARISESelector, FilterSelector, KNNClassifier, PairErrorSelector
from arise_jax.compute.plans import run_plan, side_by_side
from arise_jax.compute.runtime import Runtime
from arise_jax.data.assay import Assay, Prices
from arise_jax.data.cohort import Cohort
from arise_jax.data.splits import Split
from arise_jax.selection.judges import FoldPath, LineupJudge
from arise_jax.support.keys import content_key
from tests.accelerator import recorded_calls
from tests.data import planted


def together(plans):
    """The plans' results, and how many tasks the kernels got."""
    with recorded_calls() as calls, Runtime() as runtime:
        return run_plan(side_by_side(plans), runtime), sum(len(call.batch) for call in calls)


@pytest.mark.parametrize("form", [np.array, np.asfortranarray, sparse.csc_array])
def test_a_copy_has_the_same_keys_and_any_one_changed_cell_gives_others(form):
    X = np.random.default_rng(0).normal(size=(6, 30))
    X[2, 3] = np.nan
    cohort = Cohort.of(form(X), np.arange(6) % 2, groups=list("aabbcc"))
    copied = pickle.loads(pickle.dumps(replace(cohort)))
    assert len({cohort.values_key, copied.values_key}) == len({cohort.key, copied.key}) == 1
    for cell in np.ndindex(X.shape):
        changed = X.copy()
        changed[cell] = 9
        other = replace(cohort, X=form(changed))
        assert other.values_key != cohort.values_key
        assert other.key != cohort.key


def test_the_key_follows_what_a_selector_reads_and_nothing_else():
    cohort = Cohort.of(*planted())
    rows, n_features = cohort.all_rows, cohort.n_features
    unread = {"sample_names": pd.Index(rows + 1), "clinical": pd.DataFrame({"age": rows}), "subgroups": rows % 2}
    assert replace(cohort, **unread).key == cohort.key
    prices = Prices(np.ones(n_features), np.zeros(n_features, int), np.zeros(n_features), 3.0)
    read = {
        "outcome": cohort.outcome.take(np.roll(rows, 1)),
        "groups": rows // 2,
        "feature_names": pd.RangeIndex(n_features),
        "nuisance": pd.DataFrame({"age": rows}),
        "assay": Assay(prices=prices),
        "excluded": np.array([3]),
    }
    for name, value in read.items():
        other = replace(cohort, **{name: value})
        assert other.key != cohort.key
        assert other.values_key == cohort.values_key


def test_the_key_of_a_large_matrix_reads_and_copies_next_to_nothing():
    endless = np.broadcast_to(1.0, (10**6, 10**6))  # reading it whole would take an hour
    assert len({content_key(endless), content_key(endless)}) == 1
    X = np.ones((1000, 2000))
    other = np.asfortranarray(X)
    tracemalloc.start()
    try:
        assert content_key(X) == content_key(other)
        assert tracemalloc.get_traced_memory()[1] < X.nbytes / 4
    finally:
        tracemalloc.stop()


def test_estimators_and_functions_are_keyed_by_their_settings():
    def pipeline(**settings):
        return make_pipeline(RandomForestClassifier(class_weight={"a": 2}, **settings))

    assert content_key(pipeline(max_features=1)) == content_key(pipeline(max_features=1))
    assert content_key(pipeline(max_features=1)) != content_key(pipeline(max_features=1.0))
    assert content_key(partial(np.take, np.arange(3))) == content_key(partial(np.take, np.arange(3)))
    assert content_key(partial(np.take, np.arange(3))) != content_key(partial(np.take, np.arange(4)))
    assert content_key(bytearray(1)) != content_key(bytearray(2))  # it has no hash, and no parts that we know


@pytest.mark.parametrize("selector", [FilterSelector(), PairErrorSelector(), ARISESelector(profile="balanced")])
def test_selectors_share_equal_values_and_no_others(selector):
    cohort = Cohort.of(*planted())
    copied = replace(cohort, X=cohort.X.copy(), subgroups=cohort.all_rows % 2)
    reversed_columns = replace(cohort, X=cohort.X[:, ::-1].copy())

    def paths(*cohorts):
        return together([clone(selector).plan_on_rows(one, one.all_rows) for one in cohorts])

    [own], _ = paths(cohort)
    [other], _ = paths(reversed_columns)
    # Four, since fewer searches would not make a batch.
    found, n_tasks_apart = paths(cohort, cohort, cohort, reversed_columns)
    np.testing.assert_array_equal(found, [own, own, own, other])
    assert own[0] != other[0]
    found, n_tasks = paths(cohort, cohort, cohort, copied)
    np.testing.assert_array_equal(found, [own] * 4)
    assert n_tasks == paths(*[cohort] * 4)[1] < n_tasks_apart


def test_searches_of_equal_values_keep_their_own_prices():
    cohort = Cohort.of(*planted())
    ones = np.ones(cohort.n_features)
    priced = [replace(cohort, assay=Assay(prices=Prices(ones, ones.astype(int), 0 * ones, b))) for b in (2.0, 4.0)]
    paths, _ = together([PairErrorSelector().plan_on_rows(one, one.all_rows) for one in priced])
    assert list(map(len, paths)) == [2, 4]


def test_equal_classifiers_are_trained_once_on_equal_values(monkeypatch):
    cohort, fitted, fit = Cohort.of(*planted()), [], GaussianNB.fit
    monkeypatch.setattr(GaussianNB, "fit", lambda self, X, y: fitted.append(X) or fit(self, X, y))
    split = Split(cohort.all_rows[::2], cohort.all_rows[1::2])

    def judged(cohort, **settings):
        judge = LineupJudge({"bayes": GaussianNB(**settings), "knn": KNNClassifier()})
        return judge.calls(cohort, FoldPath(split, np.arange(5), 0), [2, 5])

    (first, second), _ = together([judged(cohort), judged(replace(cohort, X=cohort.X.copy()))])
    np.testing.assert_array_equal(first, second)
    assert len(fitted) == 2
    changed = replace(cohort, X=cohort.X[:, ::-1].copy())
    (own, other, _), _ = together([judged(cohort), judged(changed), judged(cohort, var_smoothing=0.5)])
    assert len(fitted) == 2 + 6
    np.testing.assert_array_equal(own, first)
    np.testing.assert_array_equal(other, together([judged(changed)])[0][0])
    assert (own != other).any()
