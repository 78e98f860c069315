import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats

from arise_jax import APDHEClassifier, ARISESelector, CorrelationPathSelector, InputError, PairErrorSelector
from tests.data import MARKER_NAMES, awkward, graded

KINDS = ["continuous", "survival"]


def view(values):
    n_clipped, ascending = (len(values) + 9) // 20, np.sort(values, axis=0)
    clipped = np.clip(values, ascending[n_clipped], ascending[-1 - n_clipped])
    return stats.zscore(stats.zscore(stats.rankdata(values, axis=0)) + stats.zscore(clipped), ddof=1)


def gehan(y):
    outlives = [[b.dead and (a.months > b.months or (a.months == b.months and not a.dead)) for b in y] for a in y]
    return stats.zscore(np.sum(outlives, axis=0) - np.sum(outlives, axis=1), ddof=1)


@pytest.mark.parametrize(("kind", "target", "weight"), [("continuous", view, 0.4), ("survival", gehan, 0.15)])
def test_the_path_is_that_of_a_search_by_brute_force(kind, target, weight):
    X, y = graded(kind, strength=0.3)
    views = view(X.to_numpy())
    r = target(y) @ views / 38
    effects = r * r**2 / (r**2 + 3 / 39)
    correlations = weight * np.corrcoef(views.T) + (1 - weight) * np.eye(50)
    path = []
    for _ in range(6):
        panels = [[*path, column] for column in range(50) if column not in path]
        path = max(panels, key=lambda one: effects[one] @ np.linalg.solve(correlations[np.ix_(one, one)], effects[one]))
    selector = CorrelationPathSelector(6).fit(X, y)
    assert selector.path_[:6].tolist() == path
    assert selector.effects_ == pytest.approx(effects)


@pytest.mark.parametrize("kind", KINDS)
def test_size_constraints_groups_and_stand_ins(kind):
    X, y = graded(kind)
    X["g0"] = X["g3"] + np.random.default_rng(0).normal(scale=0.3, size=39)
    selector = CorrelationPathSelector("auto", include=["g11"], exclude=["g0"], max_features=6)
    summary = selector.fit(X, y, groups=np.arange(39) // 2).summary()
    assert summary["feature"].iloc[0] == "g11"
    assert set(summary["feature"]) <= MARKER_NAMES
    assert summary["high_with"].iloc[0].startswith("lower")
    assert selector.size_curve_.columns[0] == {"continuous": "spearman", "survival": "c_index"}[kind]
    stand_ins = CorrelationPathSelector(1, include=["g3"]).fit(X, y).stand_ins(X, 10, y=y)["stand_in"]
    assert stand_ins.iloc[0] == "g0"
    assert set(stand_ins) <= {"g0", *MARKER_NAMES}


def test_gaps_ties_and_sparse_input():
    X, classes = awkward(1, [12, 14, 13], 50)
    filled = pd.DataFrame(np.where(np.isfinite(X), X, np.nan))
    filled = filled.fillna(filled.median()).fillna(0).to_numpy()
    expected = CorrelationPathSelector("auto", max_features=4).fit(filled, classes)
    assert CorrelationPathSelector(3).fit(X, classes).path_.tolist() == expected.path_.tolist()
    from_sparse = CorrelationPathSelector("auto", max_features=4).fit(sparse.csr_array(filled), classes)
    pd.testing.assert_frame_equal(from_sparse.size_curve_, expected.size_curve_)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("method", [ARISESelector(), PairErrorSelector(), APDHEClassifier()])
def test_the_methods_for_classes_say_so(method, kind):
    with pytest.raises(InputError, match=r"needs classes.*CorrelationPathSelector"):
        method.fit(*graded(kind))


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (["a", "b", "c"] * 13, "needs numbers"),
        ([2.5] * 39, "nothing to predict"),
        ([np.inf, *range(38)], "infinite"),
        (pd.DataFrame({"status": [1, 2, 2] * 13, "time": range(39)}), "True or False for the event"),
        (pd.DataFrame({"time": range(-1, 38), "event": True}), "0 or more.* sample 0 has -1"),
        (pd.DataFrame({"time": [np.nan, *range(38)], "event": True}), "time is missing"),
        (pd.DataFrame({"time": range(39), "event": np.arange(39) < 4}), "4 events"),
        (pd.DataFrame({"time": 3, "event": np.arange(39) < 20}), "beyond the first event"),
    ],
)
def test_bad_outcomes(y, message):
    with pytest.raises(InputError, match=message):
        CorrelationPathSelector().fit(graded("continuous")[0], y)
