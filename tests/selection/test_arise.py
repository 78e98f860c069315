import json
import os
import subprocess
import sys

import jax
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import KFold, StratifiedGroupKFold, StratifiedKFold, cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline

from arise_jax import PROFILES, ARISESelector, KNNClassifier, Profile
from tests import oracle
from tests.data import MARKERS, awkward, planted


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize(
    ("sizes", "n_features", "k"), [([9, 14, 13], 50, 10), ([2, 2], 4, 1), ([3, 2, 6, 2, 3], 900, 40)]
)
def test_paths_equal_the_oracles(sizes, n_features, k, seed):
    X, y = awkward(seed, sizes, n_features)
    row = (7 * seed + len(sizes)) % 15
    selector = ARISESelector(k, list(PROFILES)[row], random_state=seed).fit(X, y)
    assert selector.path_.tolist() == oracle.arise(X, y, k, row, seed).tolist()


@pytest.mark.parametrize("seed", range(6))
def test_the_race_equals_the_oracles(seed):
    X, y = awkward(seed, [9 + seed, 14 - seed, 13], 30 + 5 * seed)
    selector = ARISESelector(classifiers={"knn": KNNClassifier()}, random_state=seed).fit(X, y)
    assert selector.path_.tolist() == oracle.arise(X, y, seed=seed, classifiers=[oracle.knn]).tolist()


def test_planted_markers_come_first_and_the_summary_explains_them():
    X, y = planted()
    selector = ARISESelector(3).fit(pd.DataFrame(X).add_prefix("g"), y)
    assert sorted(selector.summary()["feature"]) == sorted(f"g{column}" for column in MARKERS)

    table, profile = selector.summary(whole_path=True), selector.profile_
    assert table["column"].tolist() == selector.path_.tolist()
    assert_allclose(table["relevance"], selector.components_[selector.path_] @ profile.weights)
    base = (1 - profile.stability) * table["relevance"] + profile.stability * table["stability"]
    penalty = profile.redundancy * (1 - profile.decay * np.arange(35) / 34)
    assert_allclose(
        table["criterion"], base + profile.coverage * table["coverage_gain"] - penalty * table["redundancy"]
    )

    assert selector.race_["stage"].value_counts().to_dict() == {1: 15, 2: 3}
    assert len(selector.race_cells_) == 3 * (15 * 2 * 2 + 3 * 8 * 3)
    assert selector.profile_weights_.sum() == pytest.approx(1)


def test_noise_stays_at_chance():
    scores = []
    for seed in range(6):
        X, y = planted(seed, per_class=16, shift=0)
        scores += [*cross_val_score(make_pipeline(ARISESelector(5), KNNClassifier()), X, y, cv=4)]
    # 288 predictions have a standard error of 0.03.
    assert abs(np.mean(scores) - 1 / 3) < 0.08


@pytest.mark.parametrize("seed", range(4))
def test_reordering_columns_changes_only_the_indices(seed):
    X, y = planted(seed)
    order = np.random.default_rng(seed).permutation(X.shape[1])
    plain, moved = (ARISESelector(profile="balanced").fit(matrix, y).path_ for matrix in (X, X[:, order]))
    assert order[moved].tolist() == plain.tolist()


def test_small_panels_are_prefixes_of_one_path():
    X, y = planted(shift=0.5)
    assert ARISESelector(2).fit(X, y).path_.tolist() == ARISESelector(35).fit(X, y).path_.tolist()


def test_the_seed_matters():
    X, y = planted(shift=0.5)
    assert len({tuple(ARISESelector(random_state=seed).fit(X, y).path_) for seed in (0, 0, 1)}) == 2


ON_FOUR_DEVICES = """
import json
from arise_jax import ARISESelector
from tests.data import awkward
selector = ARISESelector(device="cpu:2", batch_size=3).fit(*awkward(1, [9, 14, 13], 50))
print(json.dumps([selector.path_.tolist(), selector.race_cells_["kappa"].tolist()]))
"""


def test_one_panel_for_any_batch_size_and_on_any_device(pytestconfig):
    """A race that is spread over all four devices is in tests/workflows/test_placement.py."""
    selector = ARISESelector().fit(*awkward(1, [9, 14, 13], 50))
    environment = os.environ | {"JAX_NUM_CPU_DEVICES": "4"}
    output = subprocess.check_output(
        [sys.executable, "-c", ON_FOUR_DEVICES], env=environment, cwd=pytestconfig.rootpath
    )
    expected = [selector.path_.tolist(), selector.race_cells_["kappa"].tolist()]
    assert [json.loads(line) for line in output.splitlines()] == [expected]


def test_a_second_fit_traces_nothing_and_leaves_jax_as_it_was():
    traced, settings = [], dict(jax.config.values)

    def listen(event, *_, **__):
        traced.extend([event] * ("jaxpr_trace" in event))

    ARISESelector().fit(*planted(0))
    jax.monitoring.register_event_duration_secs_listener(listen)
    try:
        ARISESelector(5, subsample_fraction=0.5, whisker=2, random_state=1).fit(*planted(1))
        assert traced == []
        jax.jit(lambda x: x)(1)
        assert traced, "the listener hears nothing"
    finally:
        jax.monitoring.unregister_event_duration_listener(listen)
    assert jax.config.values == settings
    assert jax.numpy.zeros(1).dtype == np.float32


def test_a_custom_profile():
    X, y = planted()
    only_snr = Profile({"snr": 2}, stability=0, redundancy=0, coverage=0)
    selector = ARISESelector(profile=only_snr).fit(X, y)
    assert selector.path_.tolist() == oracle.falling(oracle.components(X, y)[0][:, 2])[:35].tolist()
    assert selector.race_ is None


@pytest.mark.parametrize(
    ("classifiers", "names"),
    [
        ("sklearn", ["knn", "svm", "forest"]),
        ([GaussianNB(), GaussianNB()], ["GaussianNB", "GaussianNB_2"]),
        ({"ridge": make_pipeline(RidgeClassifier())}, ["ridge"]),
    ],
)
def test_other_classifiers_and_splitters(classifiers, names):
    selector = ARISESelector(3, classifiers=classifiers, cv=StratifiedKFold(2), budgets=[3]).fit(*planted())
    assert selector.get_support(indices=True).tolist() == MARKERS
    assert selector.race_cells_["classifier"].unique().tolist() == names
    assert selector.race_cells_["fold"].unique().tolist() == [0, 1]
    assert selector.race_cells_.query("stage == 2")["balanced_accuracy"].mean() > 0.85


def test_the_users_classifiers_get_the_users_labels():
    X, y = planted()
    only_b = RidgeClassifier(class_weight={"a": 0, "b": 1, "c": 0})
    selector = ARISESelector(classifiers=[only_b]).fit(X, np.array(["c", "b", "a"])[y])
    assert_allclose(selector.race_cells_["balanced_accuracy"], 1 / 3)


class Twins(ClassifierMixin, BaseEstimator):
    """Counts the validation samples that it has already seen in training."""

    seen = 0

    def fit(self, X, y):
        self.train_ = X
        return self

    def predict(self, X):
        Twins.seen += (X[:, None] == self.train_).all(axis=2).sum()
        return np.zeros(len(X), int)


@pytest.mark.parametrize("cv", [3, StratifiedGroupKFold(3)])
def test_groups_stay_in_one_fold(cv):
    X, y = (np.repeat(values, 2, axis=0) for values in planted(per_class=6))
    Twins.seen = 0
    ARISESelector(classifiers=[Twins()], cv=cv).fit(X, y, groups=[f"p{row // 2}" for row in range(36)])
    assert Twins.seen == 0
    ARISESelector(classifiers=[Twins()]).fit(X, y)
    assert Twins.seen > 0


def test_few_groups_lower_the_folds_or_name_the_class():
    X, y = planted()
    with pytest.warns(UserWarning, match="2 folds, not 3"):
        ARISESelector(classifiers=[GaussianNB()]).fit(X, y, np.arange(36) // 6)
    with pytest.raises(ValueError, match=r"class 2 is in too few"):
        ARISESelector().fit(X, y, np.minimum(np.arange(36), 24))


def test_a_splitter_that_tears_groups_or_loses_a_class_is_refused():
    X, y = planted()
    with pytest.raises(ValueError, match=r"groups .* on both sides"):
        ARISESelector(cv=list(StratifiedKFold(3).split(X, y))).fit(X, y, np.arange(36) % 7)
    with pytest.raises(ValueError, match="Use a stratified splitter"):
        ARISESelector(cv=KFold(3)).fit(X, y)


def test_validation_rows_do_not_reach_a_folds_paths():
    panels = []

    class Recorder(Twins):
        def fit(self, X, y):
            panels.append(X.tobytes())
            return super().fit(X, y)

    X, y = awkward(1, [9, 14, 13], 50)
    [(train, test), *_] = StratifiedKFold(3).split(X, y)
    selector = ARISESelector(classifiers=[Recorder()], cv=[(train, test)], n_finalists=15)
    selector.fit(X, y)
    before, panels[:] = list(panels), []
    X[test] = np.random.default_rng(0).normal(50, 9, X[test].shape)
    selector.fit(X, y)
    assert panels == before != []
