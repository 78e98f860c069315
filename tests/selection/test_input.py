"""What users pass: every kind of array, awkward values, and mistakes."""

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from arise_jax import ARISESelector, FilterSelector, Profile
from arise_jax.data.cohort import Cohort
from tests.data import awkward, planted


def tensor(X):
    return pytest.importorskip("torch", reason="torch is not installed").tensor(X)


def jax_float64(X):
    with jax.enable_x64(True):
        return jnp.asarray(X)


class OnlyDLPack:
    """Like CuPy's arrays, it refuses NumPy's implicit conversion."""

    def __init__(self, values):
        self.values, self.shape = values, values.shape

    def __dlpack__(self, **options):
        return self.values.__dlpack__(**options)

    def __array__(self, *_, **__):
        raise TypeError("Implicit conversion to a NumPy array is not allowed.")

    def __getitem__(self, index):
        return OnlyDLPack(self.values[index])


KINDS = {
    "numpy": (np.array, np.asarray),
    "float32": (np.float32, np.asarray),
    "fortran": (np.asfortranarray, np.asarray),
    "masked": (np.ma.masked_invalid, np.asarray),
    "jax": (jnp.float32, np.asarray),
    "jax64": (jax_float64, np.asarray),
    "pandas": (pd.DataFrame, np.asarray),
    "nullable": (lambda X: pd.DataFrame(X).astype("Float64"), lambda X: X.to_numpy(float, na_value=np.nan)),
    "csr": (sparse.csr_array, lambda X: X.toarray()),
    "coo": (sparse.coo_array, lambda X: X.toarray()),
    "torch": (tensor, lambda X: X.numpy()),
    "torch with gradients": (lambda X: tensor(X.T.copy()).T.requires_grad_(), lambda X: X.detach().numpy()),
    "dlpack": (OnlyDLPack, lambda X: X.values),
}


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_array_gives_one_panel_and_comes_back_as_it_was(kind):
    convert, back = KINDS[kind]
    X, y = awkward(1, [9, 14, 13], 50)
    X = np.round(X * 64) / 64
    given = convert(X.copy())
    selector = ARISESelector(profile="balanced").fit(given, y)
    assert selector.path_.tolist() == ARISESelector(profile="balanced").fit(X, y).path_.tolist()
    panel = selector.transform(given)
    assert type(panel) is type(given)
    assert back(panel).dtype == back(given).dtype
    assert np.isnan(back(panel)).any()
    assert_array_equal(back(panel), X[:, selector.get_support()])
    assert_array_equal(back(given), X)


@pytest.mark.parametrize(
    "labels",
    [
        np.array(["a", "b", "c"])[planted()[1]],
        (planted()[1] * 1000 - 7).tolist(),
        pd.Categorical.from_codes(planted()[1], ["a", "b", "c", "unused"]),
        pd.Series(planted()[1], dtype="Int64"),
        planted()[1].astype(float),
        jnp.asarray(planted()[1]),
    ],
)
def test_kinds_of_labels(labels):
    X, y = planted()
    assert FilterSelector().fit(X, labels).path_.tolist() == FilterSelector().fit(X, y).path_.tolist()


def test_boolean_labels():
    X, y = planted()
    selector = FilterSelector(n_features=1).fit(X, y == 2)
    assert (selector.path_[0], selector.classes_.tolist()) == (FilterSelector().fit(X, y // 2).path_[0], [False, True])


def test_awkward_columns():
    X, y = planted()
    X[:, 0], X[:, 1], X[:, 2], X[:, 4], X[:, 5], X[0, 6] = 7, np.nan, np.eye(36)[0], y, y, -np.inf
    selector = ARISESelector(5).fit(X, y)
    assert selector.path_[:2].tolist() == [4, 5]
    assert np.flatnonzero(np.isnan(selector.components_).any(axis=1)).tolist() == [0, 1]
    assert selector.summary().notna().all(axis=None)


def test_integers_do_not_overflow():
    X, y = planted()
    counts = np.clip(X * 30 + 100, 0, 255).astype(np.uint8)
    assert ARISESelector().fit(counts, y).path_.tolist() == ARISESelector().fit(counts * 1.0, y).path_.tolist()


def test_asking_for_more_than_there_is_warns_and_gives_all():
    X, y = planted(n_features=20)
    X[:, 0] = 1
    with pytest.warns(UserWarning, match="only 19 usable features"):
        assert ARISESelector(25).fit(X, y).get_support(indices=True).tolist() == list(range(1, 20))


def test_tiny_variation_is_not_dropped_silently():
    X, y = planted()
    X[:, 3] *= 1e-9
    with pytest.warns(UserWarning, match="'x3'. Rescale"):
        FilterSelector().fit(X, y)


X = pd.DataFrame(planted()[0], [f"s{row}" for row in range(36)]).add_prefix("g")
Y = pd.Series(np.repeat(["a", "b", "c"], 12), X.index)


@pytest.mark.parametrize(
    ("X", "y", "message"),
    [
        (X, Y[::-1], r"another order .* y.loc\[X.index\]"),
        (X.reset_index(drop=True), Y.reset_index(drop=True)[::-1], "another order"),
        (X, Y.mask(Y.index == "s4"), r"missing .* 1 sample: 's4'"),
        (X, [np.nan, *Y[1:]], "missing"),
        (X, ["", *Y[1:]], "missing"),
        (X, X["g0"], "continuous.* needs classes.* CorrelationPathSelector"),
        (X, ["a"] * 36, "only one class, 'a'"),
        (X, [1, *Y[1:]], "mixes text and numbers"),
        (X, ["rare", "rare", *Y[2:]], r"class 'rare' has 2.* profile='balanced'"),
        (X, ["rare", *Y[1:]], "class 'rare' has 1"),
        (X.assign(site="north"), Y, "1 column of text .* 'site'"),
        (X.assign(site=pd.Categorical([1, 2] * 18)), Y, "'site'"),
        (X.assign(day=pd.Timestamp(0)), Y, "'day'"),
        (X.rename(columns={"g1": "g0"}), Y, "repeated: 'g0'"),
        (X * 0, Y, "No feature is left"),
        (X * np.nan, Y, "No feature is left"),
        (X * 1e200, Y, "too large"),
        (X.T, Y, "transpose"),
    ],
)
def test_bad_data(X, y, message):
    with pytest.raises(ValueError, match=message):
        ARISESelector().fit(X, y)


@pytest.mark.parametrize(
    "options",
    [
        {"n_features": 0},
        {"n_features": 2.5},
        {"profile": "fastest"},
        {"subsample_fraction": 70},
        {"random_state": -1},
        {"classifiers": "stock"},
        {"cv": 1},
        {"budgets": []},
        {"screening_classifiers": ["tree"]},
        {"device": "cpu:9"},
        {"device": "abacus"},
        {"batch_size": 0},
    ],
)
def test_bad_parameters_are_named(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        ARISESelector(**options).fit(X, Y)


@pytest.mark.parametrize("weights", [[1, 2], {"anova": 1}, [0] * 7, [-1, 2, 2, 2, 2, 2, 2]])
def test_bad_profiles(weights):
    with pytest.raises(ValueError, match="weight"):
        Profile(weights)


@pytest.mark.parametrize("frame", [X, X.set_axis(range(100, 150), axis=1).copy().rename(columns={100: 7})])
def test_transform_refuses_reordered_columns(frame):
    with pytest.raises(ValueError, match="order"):
        FilterSelector().fit(frame, Y).transform(frame.iloc[:, ::-1])


def test_a_checked_cohort_gives_the_fit_and_the_names_that_its_frame_would():
    X, y = planted()
    frame = pd.DataFrame(X).add_prefix("g")
    expected = FilterSelector(n_features=3, exclude=["g0"]).fit(frame, y)
    found = FilterSelector(n_features=3, exclude=["g0"]).fit_cohort(Cohort.of(frame, y))
    pd.testing.assert_frame_equal(found.summary(), expected.summary())
    pd.testing.assert_frame_equal(found.stand_ins(X), expected.stand_ins(frame))
