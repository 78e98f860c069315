import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import softmax
from scipy.stats import percentileofscore
from sklearn.metrics import brier_score_loss

from arise_jax import DiscriminantClassifier
from tests.data import awkward


def plain_scores(X, y, new):
    """The formulas of docs/auto.md."""

    def standardised(values):
        spread = np.where(np.ptp(values[: len(X)], axis=0) > 1e-12, values[: len(X)].std(0, ddof=1), np.inf)
        return (values - values[: len(X)].mean(0)) / spread

    both, ascending, cut, K = np.vstack([X, new]), np.sort(X, axis=0), (len(X) + 9) // 20, y.max() + 1
    ranks = np.column_stack([percentileofscore(*pair, kind="mean") for pair in zip(X.T, both.T, strict=True)])
    view = standardised(standardised(ranks) + standardised(both.clip(ascending[cut], ascending[-1 - cut])))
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
    expected = softmax(model.sharpness_ * scores + np.log(np.bincount(y[:36])), axis=1)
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
