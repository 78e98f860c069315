from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import softmax

from arise_jax.data.cohort import Cohort
from arise_jax.data.outcomes.classes import Classes
from arise_jax.data.outcomes.quantity import Quantity
from arise_jax.data.outcomes.scores import Measured, Repeat
from arise_jax.evaluation.permutation import Shuffler, permutation_p
from arise_jax.evaluation.scores import Scheme, score_table


def accuracy_interval(correct, folds, y, groups, n_repeats=1, scheme=Scheme.FOLDS):
    labels, rows = Classes.of(y, y), np.arange(len(y))
    calls = np.where(correct[0], y, (y + 1) % labels.n_classes)
    repeat = Repeat(rows, folds[0], np.eye(labels.n_classes)[calls], calls)
    scores = score_table(labels, rows if groups is None else groups, [repeat] * n_repeats, scheme)
    return tuple(scores.loc["balanced_accuracy", ["lower", "upper"]])


def test_with_no_errors_the_interval_is_wilsons_for_two_thirds_of_the_patients():
    y, correct, folds = np.arange(30) % 2, np.ones((1, 30), bool), np.arange(30)[None] // 6
    assert accuracy_interval(correct, folds, y, None) == pytest.approx(
        tuple(stats.binomtest(20, 20).proportion_ci(method="wilson"))
    )
    assert accuracy_interval(correct, folds, y, np.arange(30) % 6) == pytest.approx(
        tuple(stats.binomtest(4, 4).proportion_ci(method="wilson"))
    )


def test_folds_that_disagree_widen_the_interval():
    y, correct = np.arange(100) % 2, np.arange(100)[None] >= 20
    alike, unlike = (
        np.ptp(accuracy_interval(correct, folds[None], y, None)) for folds in (np.arange(100) % 5, np.arange(100) // 20)
    )
    assert unlike > 2 * alike


def interval_with_misses(by_fold, **design):
    """Of 60 samples in five folds."""
    row = np.arange(60)
    correct = row % 12 >= np.array(by_fold)[row // 12]
    return accuracy_interval(correct[None], row[None] // 12, row % 2, None, **design)


def test_how_the_misses_fall_among_five_folds_hardly_moves_the_interval():
    """With 52 of 60 right, chance often puts the misses in two or three of the folds."""
    even, uneven = interval_with_misses([2, 2, 2, 1, 1]), interval_with_misses([0, 3, 1, 4, 0])
    assert 0.62 < uneven[0] < even[0] < uneven[0] + 0.04


def test_folds_whose_thresholds_differ_widen_sensitivity_and_specificity_in_full():
    """Two folds call nobody, and three call everybody."""
    row = np.arange(60)
    labels, calls = Classes.of(row % 2, row), (row >= 24).astype(int)
    scores = score_table(labels, row, [Repeat(row, row // 12, np.eye(2)[calls], calls)])
    widths = scores["upper"] - scores["lower"]
    assert widths[["sensitivity", "specificity"]].min() > 0.8
    assert widths["balanced_accuracy"] < 0.45


def test_sites_that_differ_widen_the_interval_in_full():
    as_folds, as_sites = (interval_with_misses([0, 4, 0, 4, 0], scheme=one) for one in (Scheme.FOLDS, Scheme.SITES))
    assert as_sites[0] < as_folds[0] - 0.1


@pytest.mark.parametrize(("n_classes", "n_folds", "upper"), [(2, 5, 0.720), (2, 2, 0.759), (4, 10, 0.723)])
def test_the_upper_limit_allows_for_the_final_models_larger_training_set(n_classes, n_folds, upper):
    # 60% of 200 are right in every class and fold. Wilson's limits for 2/3 as many are 0.515 and 0.679 = Φ(0.466).
    # The upper becomes Φ(0.466 × 5/4); twice the margin, which is less than Φ(0.466 × 2); or, with chance at
    # Φ(-0.674), Φ(-0.674 + 1.141 × 10/9).
    row = np.arange(200)
    found = accuracy_interval(row[None] < 120, row[None] // n_classes % n_folds, row % n_classes, None, n_repeats=10)
    assert found == pytest.approx((0.515, upper), abs=1e-3)


def test_with_many_samples_the_interval_closes_in():
    row = np.arange(3000)
    assert accuracy_interval(row[None] < 2640, row[None] // 2 % 5, row % 2, None, n_repeats=5) == pytest.approx(
        (0.865, 0.907), abs=1e-3
    )


@pytest.mark.parametrize("name", ["balanced_accuracy", "auc", "sensitivity", "specificity", "brier"])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_influences_give_the_sampling_variance(name, n_classes):
    rng, y = np.random.default_rng(0), np.arange(150) % 5 % n_classes
    truth, estimates = Classes.of(y, y), []
    statistic = truth.metrics(np.arange(150))[name].statistic
    for _ in range(300):
        probabilities = softmax(rng.normal(size=(150, n_classes)) + np.eye(n_classes)[y], axis=1)
        estimates.append(statistic(truth, Repeat(y, y, probabilities, probabilities.argmax(axis=1))))
    variance = np.mean([(one.influence**2).sum() for one in estimates])
    assert variance == pytest.approx(np.var([one.value for one in estimates]), rel=0.25)


def measured(estimate, sampling_variance, n_repeats):
    """In five folds that differ just as much as sampling explains."""
    by_fold = estimate + stats.zscore(np.arange(5 * n_repeats), ddof=1) * np.sqrt(5 * sampling_variance)
    influence = np.full((n_repeats, 1), np.sqrt(sampling_variance))
    return Measured(np.full(n_repeats, estimate), by_fold, influence, 1.25, 1.5, folds_may_differ=False)


@pytest.mark.parametrize(("n_repeats", "inflation"), [(1, 2.25), (5, 1.5)])
def test_a_correlations_least_variance_is_inflated_as_its_own_would_be(n_repeats, inflation):
    found = measured(0.0, 0.01, n_repeats).as_correlation(56)
    assert found.lower == pytest.approx(np.tanh(-1.96 * np.sqrt(inflation * 1.06 / 53)), abs=1e-4)


@pytest.mark.parametrize("n", [4, 6, 10, 20])
def test_a_perfect_order_of_few_samples_leaves_room_for_every_correlation_that_often_gives_one(n):
    rows, rng = np.arange(n), np.random.default_rng(0)

    def interval(scores):
        repeat = Repeat(rows, 0 * rows, np.column_stack([scores] * 4), scores)
        return tuple(score_table(Quantity(1.0 * rows), rows, [repeat], Scheme.FROZEN).loc["spearman"])

    estimate, lower, upper = interval(1.0 * rows)
    assert (estimate, upper) == pytest.approx((1, 1))
    assert interval(-1.0 * rows) == pytest.approx((-1, -1, -lower))
    assert interval(1.0 * np.array([1, 0, *rows[2:]]))[1] <= lower + 1e-9
    pearson = 2 * np.sin(np.pi * lower / 6)
    truth = np.sort(rng.normal(size=(10_000, n)))
    guesses = pearson * truth + np.sqrt(1 - pearson**2) * rng.normal(size=truth.shape)
    assert 0.0005 < (np.diff(guesses) > 0).all(axis=1).mean() < 0.025


def test_only_a_model_that_is_fitted_anew_may_cover_all_samples():
    of_folds = measured(0.95, 0.95 * 0.05 / 60, 5)
    assert of_folds.as_coverage(60).upper == 1
    assert replace(of_folds, growth=1.0, by_fold=np.array([0.95])).as_coverage(60).upper < 0.99


def test_an_upper_limit_below_chance_is_not_lowered():
    y, correct, folds = np.arange(30) % 2, np.zeros((1, 30), bool), np.arange(30)[None] // 6
    assert accuracy_interval(correct, folds, y, None) == pytest.approx(
        tuple(stats.binomtest(0, 20).proportion_ci(method="wilson")), abs=1e-12
    )


def test_shuffles_respect_patients_and_batches():
    # Patients 0 and 1 have both labels. Patients 2 to 5 have one each, and are in two batches.
    y, patients = np.array([0, 1, 0, 1, 0, 0, 1, 1, 1, 1, 2, 2]), np.arange(12) // 2
    rng, batch = np.random.default_rng(0), np.array([0] * 8 + [1] * 4)
    nuisance = pd.DataFrame({"run": batch.astype(str)})
    cohort = replace(Cohort.of(np.eye(12), y, patients), nuisance=nuisance, batch_name="run")
    seen = {tuple(y[Shuffler(cohort).sources(rng)]) for _ in range(300)}
    pairs, first, second = [(0, 1), (1, 0)], [(0, 0, 1, 1), (1, 1, 0, 0)], [(1, 1, 2, 2), (2, 2, 1, 1)]
    assert seen == {a + b + c + d for a in pairs for b in pairs for c in first for d in second}


def test_p_counts_ties_and_failures():
    assert permutation_p(0.3, np.array([0.1, 0.3 - 1e-12, 0.9, np.nan])) == 4 / 5
