"""Cutoffs that aim at a sensitivity or a specificity, and the figures of their bands."""

import numpy as np
import pytest
from scipy.special import expit, logit, ndtr, ndtri

from arise_jax.data.outcomes.classes import Classes
from arise_jax.data.outcomes.scores import Repeat
from arise_jax.evaluation.bands import Predictions
from arise_jax.evaluation.scores import Scheme
from arise_jax.model.cutoffs import Aims, Bands, Evidence, probabilities_of
from bench.cutoffs import Scenario, one_draw

NAMES = np.array(["a", "b"])


def bands_for(aims, first, second, positive=1, own=None, printable=()):
    """`first` and `second` are the held-out log odds of the two classes."""
    y, held_out = np.repeat([0, 1], [len(first), len(second)]), np.concatenate([first, second])
    rows = np.arange(len(y))
    evidence = Evidence(rows, held_out, rows, held_out if own is None else np.concatenate(own), np.array(printable))
    return evidence.bands(aims, Classes(y, NAMES, positive))


@pytest.mark.parametrize(("n", "aim"), [(12, 0.8), (20, 0.9), (8, 0.99)])
def test_few_held_out_samples_give_the_aim_on_average(n, aim):
    draws = np.random.default_rng(0).normal(size=(400, 2, n))
    cleared = [ndtr(logit(bands_for(Aims(specificity=aim), *draw).rule_in)) for draw in draws]
    found = [ndtr(-logit(bands_for(Aims(sensitivity=aim), *draw).rule_out)) for draw in draws]
    assert [np.mean(cleared), np.mean(found)] == pytest.approx([aim, aim], abs=0.025)


def test_the_other_positive_class_mirrors_the_cutoffs():
    first, second = np.random.default_rng(0).normal([[0], [1]], size=(2, 30))
    rule_out, rule_in = bands_for(Aims(0.9, 0.8), first, second)
    assert rule_out < rule_in
    assert bands_for(Aims(0.8, 0.9), first, second, positive=0) == pytest.approx((1 - rule_in, 1 - rule_out))


def test_cutoffs_that_cross_become_one_that_keeps_both_aims():
    controls, cases = np.linspace(-5, -1, 19), np.linspace(3, 7, 19)
    rule_out, rule_in = bands_for(Aims(0.9, 0.9), controls, cases)
    assert rule_out == rule_in == pytest.approx(expit(1))
    assert Bands(rule_out, rule_in).positions(np.array([0.1, rule_in, 0.9])).tolist() == [0, 2, 2]


def test_a_tie_of_most_of_a_class_stays_on_its_side():
    # The folds' models put the tie a little elsewhere than the final model does.
    held_out, own = np.linspace(-0.3, -0.1, 20), np.array([0.0] * 19 + [2])
    assert 0.5 < bands_for(Aims(specificity=0.9), held_out, -held_out, own=(own, -own)).rule_in < 0.501
    assert 0.499 < bands_for(Aims(sensitivity=0.9), held_out, -held_out, own=(own, -own)).rule_out < 0.5
    untied = np.linspace(-1, 1, 20)
    assert bands_for(Aims(specificity=0.9), held_out, -held_out, own=(untied, untied)).rule_in < 0.49


@pytest.mark.parametrize(
    ("tie", "under", "over"), [(0.0, -0.005, 0.005), (0.007, 0.005, 0.015), (0.003, -0.005, 0.005)]
)
def test_printing_a_cutoff_keeps_a_tie_on_its_side(tie, under, over):
    tied = np.full(20, tie)
    bands = bands_for(Aims(0.9, 0.9), tied, tied, printable=(0.005, 0.01))
    assert logit(bands) == pytest.approx([under, over])


@pytest.mark.filterwarnings("ignore::arise_jax.FindingWarning")
@pytest.mark.parametrize(
    ("learner", "scenario"),
    [
        ("discriminant", Scenario(40, 0.7, age_effect=0.5)),
        ("logistic", Scenario(40, 0)),
        ("discriminant", Scenario(60, 1.2, mean_count=0.1)),
        ("discriminant", Scenario(60, 0.6, mean_count=50, n_sites=3, site_effect=2)),
    ],
    ids=["clinical", "noise", "sparse", "sites"],
)
def test_the_final_model_keeps_both_aims_on_new_samples(learner, scenario):
    reached = [one_draw(scenario, learner, [Aims(0.85, 0.85)], seed)[0] for seed in range(12)]
    assert np.mean(reached, axis=0) == pytest.approx([0.85, 0.85], abs=0.06)


def frozen(scores, y, patients=None):
    rows = np.arange(len(y))
    repeat = Repeat(rows, 0 * rows, probabilities_of(scores), 0 * rows)
    return Predictions(Classes(y, NAMES, 1), rows if patients is None else patients, [repeat], Scheme.FROZEN)


def test_the_intervals_hold_the_true_ratios_and_the_true_point_of_the_roc_curve():
    rng, y, edges = np.random.default_rng(0), np.arange(100) % 2, np.array([-np.inf, 0.2, 1.3, np.inf])
    truth, held = [*np.diff(ndtr(edges - 1.5)) / np.diff(ndtr(edges)), ndtr(1.5 - ndtri(0.9))], []
    for _ in range(100):
        scores = rng.normal(1.5 * y)
        predictions = frozen(scores, y)
        table = predictions.band_table([np.searchsorted(edges, scores) - 1], Aims(0.9, 0.9), None)
        point = predictions.specificity_at(0.9)
        lower, upper = [*table["likelihood_ratio_lower"], point.lower], [*table["likelihood_ratio_upper"], point.upper]
        held.append(np.less_equal(lower, truth) & np.less_equal(truth, upper))
    assert np.mean(held, axis=0).min() >= 0.9
    assert np.mean(held) < 0.99


def test_bands_by_hand_and_with_each_patient_measured_thrice():
    y, positions = np.repeat([0, 1], 10), np.repeat([0, 0, 2], [10, 2, 8])
    table = frozen(0.0 * y, y).band_table([positions], Aims(0.8, 0.9), 0.1)
    assert table["share"].tolist() == [0.6, 0, 0.4]
    assert table["likelihood_ratio"].tolist() == pytest.approx([0.2, np.nan, np.inf], nan_ok=True)
    assert table["risk"].tolist() == pytest.approx([0.02 / 0.92, np.nan, 1], nan_ok=True)
    assert 1 < table.at["rule in", "likelihood_ratio_lower"] < 8

    thrice = np.repeat(np.arange(20), 3)
    again = frozen(0.0 * thrice, y[thrice], thrice).band_table([positions[thrice]], Aims(0.8, 0.9), 0.1)
    np.testing.assert_allclose(again, table)
