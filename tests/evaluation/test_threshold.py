"""A threshold that aims at a specificity."""

import numpy as np
import pytest
from scipy.special import expit, logit, ndtr

from arise_jax.data.outcomes.classes import Classes
from arise_jax.model.classes import clear_of_ties, threshold_for
from bench.specificity import Scenario, one_draw


@pytest.mark.parametrize(("n", "aim"), [(12, 0.8), (20, 0.9), (8, 0.99)])
def test_few_held_out_negatives_give_the_aim_on_average(n, aim):
    truth = Classes(np.array([0] * n + [1]), np.array(["a", "b"]), 1)
    draws = expit(np.random.default_rng(0).normal(size=(500, n + 1, 2)))
    reached = [ndtr(logit(threshold_for(aim, held_out, truth))) for held_out in draws]
    assert np.mean(reached) == pytest.approx(aim, abs=0.025)


def test_a_tie_of_most_negatives_is_not_called_positive():
    negatives = np.array([0.3] * 19 + [0.8])
    assert 0.3 < clear_of_ties(0.29, 0.9, negatives) < 0.301
    assert clear_of_ties(0.5, 0.9, negatives) == 0.5
    assert clear_of_ties(0.29, 0.9, np.linspace(0.2, 0.6, 20)) == 0.29


@pytest.mark.filterwarnings("ignore::arise_jax.FindingWarning")
@pytest.mark.parametrize(
    ("classifier", "scenario"),
    [
        ("discriminant", Scenario(40, 0.7)),
        ("logistic", Scenario(40, 0)),
        ("logistic", Scenario(40, 1.5)),
        ("discriminant", Scenario(60, 1.2, mean_count=50, n_sites=3, site_effect=2)),
    ],
    ids=["weak", "noise", "strong", "sites"],
)
def test_the_final_model_keeps_the_specificity_on_new_samples(classifier, scenario):
    reached = [one_draw(scenario, classifier, 0.75, seed, estimates=False)["new"] for seed in range(12)]
    assert np.mean(reached) == pytest.approx(0.75, abs=0.05)
