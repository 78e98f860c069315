from functools import partial
from unittest.mock import patch

import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from arise_jax import ForestClassifier, KNNClassifier, MLPClassifier, SVMClassifier, kernels
from arise_jax.classifiers import svm
from arise_jax.classifiers.logistic import BalancedLogistic
from arise_jax.classifiers.trials import Trial
from arise_jax.compute.runtime import Runtime
from arise_jax.data.values import standardise
from tests import oracle
from tests.accelerator import recorded_calls
from tests.data import MARKERS, awkward, planted


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize(
    ("model", "plain", "tolerance"), [(KNNClassifier(), oracle.knn, 1e-9), (SVMClassifier(), oracle.svm, 2e-3)]
)
def test_scores_equal_the_oracles(model, plain, tolerance, seed):
    X, y = awkward(2 * seed, [9, 14, 13] if seed % 2 else [12, 24], 12)
    X = np.round(X[:, : 1 + seed]) if model.__class__ is KNNClassifier else X
    expected = oracle.class_scores(plain, X[:24], y[:24], X[24:])
    assert_allclose(clone(model).fit(X[:24], y[:24]).predict_proba(X[24:]), expected, atol=tolerance)


@pytest.mark.parametrize("model", [KNNClassifier(), SVMClassifier(), ForestClassifier(random_state=5)])
def test_a_batch_of_trials_scores_as_separate_fits_do(model):
    X, y = awkward(0, [9, 14, 13], 30)
    trials = [Trial.of(X[:n, :q], y[:n], X[n:, :q], 5) for n, q in [(24, 1), (16, 30), (21, 7)]]
    with Runtime() as runtime:
        for trial, scores in zip(trials, model.score_trials(trials, runtime), strict=True):
            assert_allclose(scores, clone(model).fit(trial.train, trial.y).predict_proba(trial.test), atol=1e-12)


def untied_splits(tree, X, y, weights):
    """The splits of a scikit-learn tree from the root down to any node where two cuts are equally good."""
    reached, splits, nodes = tree.decision_path(X).toarray().astype(bool), [], [0]
    for node in nodes:
        rows = reached[:, node]
        if tree.tree_.children_left[node] < 0:
            continue
        mass = np.eye(3)[y[rows]] * weights[rows, None]
        left = np.cumsum(mass[np.argsort(X[rows], axis=0)], axis=0)[:-1]
        purity = np.sort(sum((side**2).sum(2) / side.sum(2) for side in (left, mass.sum(0) - left)), axis=None)
        if purity[-1] - purity[-2] > 1e-6:
            splits.append((tree.tree_.feature[node], tree.tree_.threshold[node]))
            nodes += [tree.tree_.children_left[node], tree.tree_.children_right[node]]
    return splits


@pytest.mark.parametrize("seed", range(10))
def test_without_randomness_a_tree_makes_scikit_learns_splits(seed):
    X, y = planted(seed, n_features=20, per_class=30, shift=0.6)
    X, y = X[10:, [0, *MARKERS]].astype(np.float32).astype(float), y[10:]
    weights = 1 / np.bincount(y)[y]
    expected = untied_splits(DecisionTreeClassifier(random_state=0).fit(X, y, weights), X, y, weights)
    model = ForestClassifier(1, max_features=None, bootstrap=False).fit(X, y)
    ours = model._forest.splits
    assert len(expected) >= 5
    for feature, threshold in expected:
        assert ((ours.node >= 0) & (ours.feature == feature) & np.isclose(ours.threshold, threshold, atol=1e-7)).any()
    assert_array_equal(model.predict(X), y)


def test_a_tree_on_one_feature_predicts_as_scikit_learns():
    rng = np.random.default_rng(0)
    X, y, queries = rng.integers(25, size=(80, 1)), rng.choice(3, 80, p=[0.5, 0.3, 0.2]), rng.uniform(-2, 27, (80, 1))
    expected = DecisionTreeClassifier(class_weight="balanced").fit(X, y).predict(queries)
    assert_array_equal(ForestClassifier(1, max_features=None, bootstrap=False).fit(X, y).predict(queries), expected)


def test_votes_are_distributed_as_those_of_scikit_learns_trees():
    X, y = planted(shift=1, per_class=24)
    X, train = np.c_[X[:, :18], np.zeros((72, 7))], np.arange(72) % 3 != 0
    train[:12] = False
    ours = [ForestClassifier(random_state=seed).fit(X[train], y[train]).predict_proba(X[~train]) for seed in range(10)]
    # scikit-learn counts some constant features as tried, so it gets none, and tries as many as we do: √25.
    weights, rng, votes = 1 / np.bincount(y[train])[y[train]], np.random.default_rng(0), []
    for counts in rng.multinomial(train.sum(), np.full(train.sum(), 1 / train.sum()), size=1200):
        tree = DecisionTreeClassifier(max_features=5, random_state=len(votes))
        votes.append(np.eye(3)[tree.fit(X[train, :18], y[train], counts * weights).predict(X[~train, :18])])
    # Two means of 1,200 votes differ by 0.02 at most in standard deviation.
    assert np.abs(np.mean(ours, axis=0) - np.mean(votes, axis=0)).max() < 0.07


@pytest.mark.parametrize("model", [KNNClassifier(), SVMClassifier(), ForestClassifier()])
def test_gaps_get_the_training_median(model):
    X, y = planted(n_features=20)
    model, queries = clone(model).fit(X, y), X.copy()
    queries[:, 3], X[:, 3] = np.nan, np.median(X[:, 3])
    assert_allclose(model.predict_proba(queries), model.predict_proba(X), atol=1e-12)


def test_the_mlp_learns_what_no_line_can_and_weight_decay_flattens_it():
    X = np.random.default_rng(0).normal(size=(300, 2))
    y = X[:, 0] * X[:, 1] > 0
    assert MLPClassifier(weight_decay=0.001).fit(X[:150], y[:150]).score(X[150:], y[150:]) > 0.9
    flat = MLPClassifier(weight_decay=100).fit(X[:150], y[:150]).predict_proba(X[150:])
    assert_allclose(flat[:, 1], y[:150].mean(), atol=1e-3)


@pytest.mark.parametrize("compiled", [False, True])
@pytest.mark.parametrize("model", [SVMClassifier(), SVMClassifier(0.01, gamma=2), SVMClassifier(5, tol=0.1)])
def test_svms_solved_together_take_libsvms_steps(model, compiled, monkeypatch):
    """Another pair chosen at any step would show from the third digit on. So does libsvm's shrinking, now and then."""
    monkeypatch.setattr(svm, "_CELLS_WORTH_COMPILING", 0 if compiled else np.inf)
    X, y = awkward(0, [9, 14, 13], 30)
    X[20:24] = X[:4]
    trials = [Trial.of(X[:24, :size], y[:24], X[24:, :size]) for size in range(1, 30, 2)]
    with Runtime() as runtime, patch.object(SVMClassifier, "_solve", side_effect=AssertionError):
        found = list(model.score_trials(trials, runtime))
    for shrinking, tolerance in [(True, 2 * model.tol), (False, 1e-10)]:
        monkeypatch.setattr(svm, "SVC", partial(SVC, shrinking=shrinking))
        expected = [clone(model).fit(trial.train, trial.y).predict_proba(trial.test) for trial in trials]
        assert_allclose(found, expected, atol=tolerance, rtol=0)


def test_a_machine_that_takes_too_many_steps_goes_to_libsvm():
    X, y = np.random.default_rng(0).normal(size=(60, 2)), np.arange(60) % 2
    model = SVMClassifier(1e5)
    with Runtime() as runtime:
        [scores] = model.score_trials([Trial.of(X[:40], y[:40], X[40:])], runtime)
    assert_array_equal(scores, model.fit(X[:40], y[:40]).predict_proba(X[40:]))


@pytest.mark.parametrize("seed", range(4))
def test_the_public_neighbour_kernel_votes_as_the_classifier(seed):
    rng = np.random.default_rng(seed)
    X, y = rng.integers(3, size=(40, 2)).astype(float), np.arange(40) % 3
    train, test = standardise(X[:30], X[30:] + seed % 2 / 2)
    with jax.enable_x64(True):
        votes = kernels.neighbour_votes(train + 1e3, y[:30], np.ones(3), test + 1e3)
    assert_allclose(votes, KNNClassifier().fit(train, y[:30]).predict_proba(test), atol=1e-9)


def test_a_forest_too_large_for_the_kernel_learns_despite_an_offset_and_batches_as_it_fits():
    X = np.random.default_rng(0).normal(size=(1300, 2))
    y, X = (X[:, 0] * X[:, 1] > 0).astype(np.int32), X + 1e9
    model = ForestClassifier(10, random_state=5)
    trials = [Trial.of(X[:n], y[:n], X[1100:], 5) for n in (1100, 30, 1099)]
    with Runtime() as runtime:
        for trial, scores in zip(trials, model.score_trials(trials, runtime), strict=True):
            assert_allclose(scores, model.fit(trial.train, trial.y).predict_proba(trial.test), atol=1e-12)
    with recorded_calls() as calls:
        assert model.fit(X[:1100], y[:1100]).score(X[1100:], y[1100:]) > 0.9
    assert not calls, "the trees are not scikit-learn's"


@pytest.mark.parametrize("n_classes", [2, 3])
def test_the_studys_logistic_model_is_scikit_learns(n_classes):
    X, y = planted(n_features=20, shift=1)
    X, labels = X[5:], np.array(["c", "a", "b"])[np.minimum(y[5:], n_classes - 1)]
    ours, theirs = BalancedLogistic().fit(X, labels), LogisticRegression(class_weight="balanced").fit(X, labels)
    assert_allclose(ours.coef_, theirs.coef_, atol=1e-8)
    assert_allclose(ours.intercept_, theirs.intercept_, atol=1e-8)
    assert ours.predict(-X).tolist() == theirs.predict(-X).tolist()
