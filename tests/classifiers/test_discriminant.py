import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import softmax
from scipy.stats import rankdata
from sklearn.metrics import brier_score_loss

from arise_jax import DiscriminantClassifier
from arise_jax.data.values import standard_scores
from tests.data import awkward


def plain_line(values):
    """The knots and heights of docs/auto.md, for one feature that varies."""
    ascending, cut = np.sort(values), (len(values) + 9) // 20
    view = standard_scores(rankdata(ascending)) + standard_scores(ascending.clip(ascending[cut], ascending[-1 - cut]))
    places, rows = np.linspace(cut, len(values) - 1 - cut, 5), np.arange(len(values))
    line = dict(zip(np.interp(places, rows, ascending), np.interp(places, rows, view), strict=True))
    for _ in range(5 - len(line)):
        misses = np.abs(np.interp(ascending, *np.array(sorted(line.items())).T) - view).round(6)
        if misses.any():
            line[ascending[misses.argmax()]] = view[misses.argmax()]
    knots, heights = np.array(sorted(line.items())).T
    gaps = np.minimum(np.diff(knots, prepend=-np.inf), np.diff(knots, append=np.inf))
    steps = 10 ** (np.floor(np.log10(gaps)) - 1)
    return np.floor(knots / steps + 0.5) * steps, heights.round(2)


def plain_scores(X, y, new):
    """The formulas of docs/auto.md."""
    varies, K = np.ptp(X, axis=0) > 0, y.max() + 1
    both = np.vstack([X, new])[:, varies]
    view = np.column_stack([np.interp(values, *plain_line(values[: len(X)])) for values in both.T])
    view = (view - view[: len(X)].mean(0)) / view[: len(X)].std(0, ddof=1)
    means = np.array([view[: len(X)][y == k].mean(0) for k in range(K)])
    covariance = np.cov(view[: len(X)] - means[y], rowvar=False, ddof=K)
    weakened = 0.4 * covariance
    np.fill_diagonal(weakened, 0.95 * covariance.diagonal() + 0.05)
    gaps = view[len(X) :, None] - means
    return -np.einsum("qki,ij,qkj->qk", gaps, np.linalg.inv(weakened), gaps) / 2


@pytest.mark.parametrize("n_features", [10, 50])
def test_it_equals_the_plain_formulas(n_features):
    X, y = awkward(0, [12, 17, 19], n_features)
    model = DiscriminantClassifier().fit(X[:36], y[:36])
    scores = plain_scores(X[:36], y[:36], X[36:])
    expected = softmax(model.sharpness_ * scores + np.log(model.prior_), axis=1)
    assert_allclose(model.predict_proba(X[36:]), expected, atol=1e-9)
    assert model.predict(X[36:]).tolist() == scores.argmax(axis=1).tolist()


@pytest.mark.parametrize(("shift", "brier"), [(0, 0.25), (0.3, 0.225), (1, 0.055)])
def test_its_probabilities_are_calibrated_on_noise_weak_and_strong_signal(shift, brier):
    """The best possible Brier scores are 0.25, 0.203 and 0.042."""
    y, found = np.arange(1040) % 2, []
    for rng in map(np.random.default_rng, range(10)):
        X = rng.normal(size=(1040, 10)) + shift * y[:, None]
        found.append(brier_score_loss(y[40:], DiscriminantClassifier().fit(X[:40], y[:40]).predict_proba(X[40:])[:, 1]))
    assert np.mean(found) < brier + 0.02


@pytest.mark.parametrize("sizes", [(95, 5), (60, 35, 5)])
def test_a_rare_class_gets_its_frequency_on_average(sizes):
    """Twenty useless features inflate the rare class's distance from the others, as selection does."""
    y, risks = np.tile(np.repeat(np.arange(len(sizes)), sizes), 11), []
    for rng in map(np.random.default_rng, range(15)):
        X = rng.normal(size=(1100, 24))
        X[:, :4] += 1.3 * (y == y.max())[:, None]
        risks.append(DiscriminantClassifier().fit(X[:100], y[:100]).predict_proba(X[100:])[:, -1].mean())
    assert np.mean(risks) == pytest.approx(0.05, abs=0.008)


def test_classes_of_one_size_get_no_lift():
    X, y = awkward(0, [12, 12, 12], 10)
    assert_allclose(DiscriminantClassifier().fit(X, y).prior_, 1 / 3)
