from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from arise_jax.evaluation import friedman_test, holm, jaccard_stability, nogueira_stability, sign_tests


def test_friedman_by_hand():
    # Rank sums 4, 9 and 11: 12/(4·3·4) · (16 + 81 + 121) − 3·4·4 = 6.5, on 2 degrees of freedom.
    table = pd.DataFrame([[9, 8, 7], [9, 8, 7], [9, 8, 7], [9, 7, 8]])
    assert friedman_test(table) == pytest.approx((6.5, np.exp(-6.5 / 2)))


@pytest.mark.parametrize("seed", range(5))
def test_friedman_equals_scipys_and_ignores_rounding(seed):
    rng = np.random.default_rng(seed)
    values = rng.integers(4, size=(6, 5)) / 4
    expected = stats.friedmanchisquare(*values.T)
    assert friedman_test(pd.DataFrame(values + rng.normal(0, 1e-13, values.shape))) == pytest.approx(tuple(expected))


@pytest.mark.parametrize("rows", [[[1, 2, 3]], [[1, 2], [1, 2]], [[1, 1, 1], [2, 2, 2]], [[1, 2, 3], [1, 2, np.nan]]])
def test_friedman_is_nan_where_it_means_nothing(rows):
    assert np.isnan(friedman_test(pd.DataFrame(rows))).all()


def test_sign_tests_by_hand():
    table = pd.DataFrame({"ours": 0.3, "worse": [0.1] * 5, "mixed": [0.1, 0.1, 0.1, 0.9, 0.1 + 0.2], "same": 0.3})
    tests = sign_tests(table.assign(failed=[0.1] * 4 + [np.nan]), "ours")
    assert tests[["wins", "ties", "losses"]].to_numpy()[:3].tolist() == [[5, 0, 0], [3, 1, 1], [0, 5, 0]]
    assert_allclose(tests["p"], [2 / 32, 2 * 5 / 16, 1, np.nan])
    assert_allclose(tests["p_holm"], [4 * 2 / 32, 1, 1, np.nan])


def test_holm_never_falls():
    assert_allclose(holm([0.04, 0.005, 0.03, 0.5]), [0.09, 0.02, 0.09, 0.5])


def test_stability_by_hand():
    # Frequencies 1, 2/3, 1/3, 0: the variances sum to 3/2 · 4/9, against 2 · (1 − 2/4) by chance.
    panels = [["a", "b"], ["a", "b"], ["a", "c"]]
    assert nogueira_stability(panels, 4) == pytest.approx(1 / 3)
    assert jaccard_stability(panels) == pytest.approx((1 + 1 / 3 + 1 / 3) / 3)
    assert np.isnan(nogueira_stability(panels[:2], 2))


def test_stability_of_random_panels():
    rng = np.random.default_rng(0)
    panels = [set(rng.choice(50, rng.integers(5, 15), replace=False)) for _ in range(80)]
    assert jaccard_stability(panels) == pytest.approx(
        np.mean([len(a & b) / len(a | b) for a, b in combinations(panels, 2)])
    )
    assert abs(nogueira_stability(panels, 50)) < 0.01
