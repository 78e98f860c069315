"""Moving a scorecard to a new assay from a few known samples, and a study's estimate of that."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from arise_jax.data.outcomes import OUTCOMES
from arise_jax.data.outcomes.classes import Classes
from arise_jax.evaluation.calibrated import draw_known
from arise_jax.model.transfer import Flaw, transfer
from arise_jax.support.schema import content_of, read
from tests.data import graded, one_split
from tests.workflows.test_study import study

pytestmark = [
    pytest.mark.filterwarnings("ignore:The sites differ", "ignore:Some values lie far"),
    pytest.mark.xdist_group("transfer"),
]
TEN = np.arange(10)


def cohort(seed, n=400, n_classes=2, shift=1.5):
    """The classes take turns. Each of the first six features is raised in one of them."""
    y = np.arange(n) % n_classes
    X = np.random.default_rng(seed).normal(size=(n, 50))
    X[:, :6] += shift * (y[:, None] == np.arange(6) % n_classes)
    return pd.DataFrame(X).add_prefix("g"), np.array(["control", "ill", "worse"])[y]


def trained(X, y, **options):
    return study(X, y, **{"selector": "auto", "n_features": 6, "folds": one_split(y)} | options).model


def panel_of(model, X, y):
    return X[model.features].to_numpy(copy=True), OUTCOMES[model.outcome].for_model(model, y, X)


def moved(model, values, outcome, known=TEN):
    return transfer(model.transferable, model.summary, values[known], outcome.take(known), model.standardises_sites)


def score(predictor, values, outcome):
    """Of the samples that no test calibrates on."""
    return outcome.take(np.arange(100, len(values))).headline(predictor.forecast(values[100:]).calls)


def mean_score(model, values, outcome, known=TEN):
    """Over several draws of the known samples, since one may be unlucky."""
    draws = [(known + start) % 100 for start in range(0, 100, 10)]
    return np.mean([score(moved(model, values, outcome, draw).predictor, values, outcome) for draw in draws])


def stretched(values):
    return values * np.linspace(20, 50, values.shape[1]) + 1000 * np.arange(values.shape[1])


@pytest.fixture(scope="module")
def model():
    return trained(*cohort(0, n=60))


@pytest.fixture
def new(model):
    return panel_of(model, *cohort(1))


@pytest.mark.parametrize("assay", [stretched, lambda values: 100 * 2**values, np.round])
@pytest.mark.parametrize(
    "known", [TEN, np.r_[0:80:2, 1:10:2], np.r_[0:20:2]], ids=["five of each", "40 and 5", "controls alone"]
)
def test_another_scale_loses_little(model, new, assay, known):
    values, outcome = new
    result = moved(model, assay(values), outcome, known)
    assert result.flaw is None
    assert not (result.is_backwards | result.is_flat).any()
    assert result.checks_direction == (known % 2).any()
    assert mean_score(model, assay(values), outcome, known) > score(model.predictor, values, outcome) - 0.03
    assert result.predictor.threshold == model.threshold
    result.predictor.scorecard.check(6, 2)


def test_an_assay_that_has_not_changed_keeps_its_scorecard(model, new):
    values, outcome = new
    before = model.scorecard.scores(values)
    after = [
        moved(model, values, outcome, TEN + start).predictor.scorecard.scores(values) for start in range(0, 90, 10)
    ]
    assert np.median([np.abs(one - before).max() for one in after]) < 0.06


def test_small_shifts_that_all_move_the_score_one_way_are_taken_out(model, new):
    values, outcome = new
    shifted = values + 0.7 * np.sign(model.scorecard.points[0, :, -1])
    before = model.scorecard.scores(values).mean()
    after = [moved(model, shifted, outcome, TEN + start).predictor.scorecard for start in range(0, 90, 10)]
    assert model.scorecard.scores(shifted).mean() > before + 0.6
    assert np.mean([card.scores(shifted).mean() for card in after]) == pytest.approx(before, abs=0.2)


@pytest.mark.parametrize("classifier", [None, "logistic"])
def test_three_classes_of_which_one_may_be_absent(classifier):
    model = trained(*cohort(0, n=90, n_classes=3, shift=2), classifier=classifier)
    values, outcome = panel_of(model, *cohort(1, n_classes=3, shift=2))
    for known in np.arange(15), np.flatnonzero(outcome.y[:30] < 2):
        result = moved(model, stretched(values), outcome, known)
        assert score(result.predictor, stretched(values), outcome) > score(model.predictor, values, outcome) - 0.06
    assert moved(model, values, outcome, np.arange(15)).flaw is None
    result = moved(model, values, replace(outcome, y=np.array([0, 2, 1])[outcome.y]), np.arange(15))
    assert (result.flaw, result.swapped) == (Flaw.SWAPPED, (1, 2))


@pytest.mark.parametrize("kind", ["survival", "continuous"])
def test_known_samples_with_a_worse_outcome_than_usual_do_not_shift_the_scores(kind):
    X, y = graded(kind, n=100)
    model = trained(X, y, n_features=3, outcome=kind)
    values, outcome = panel_of(model, *graded(kind, seed=1, n=400))
    known = np.flatnonzero(outcome.target > 0)[:30]
    before = model.scorecard.scores(values)[:, 0]
    after = moved(model, stretched(values), outcome, known).predictor.scorecard.scores(stretched(values))[:, 0]
    assert before[known].mean() > before.mean() + 0.6
    assert after.mean() == pytest.approx(before.mean(), abs=0.25)
    assert np.corrcoef(before, after)[0, 1] > 0.95
    assert moved(model, values[::-1], outcome, np.arange(100)).flaw is Flaw.UNRELATED
    too_few = moved(model, values, outcome, np.arange(9))
    assert (too_few.flaw, too_few.n_needed) == (Flaw.TOO_FEW, 10)


def test_flat_missing_and_backwards_markers_are_named_and_get_no_points(model, new):
    values, outcome = new
    values[:, 0] = 7 + 1e-4 * np.random.default_rng(0).normal(size=len(values))
    values[2:, 1] = np.nan
    values[:, 2] *= -1
    result = moved(model, values, outcome, np.arange(30))
    assert result.flaw is None
    assert np.flatnonzero(result.is_flat).tolist() == [0, 1]
    assert np.flatnonzero(result.is_backwards).tolist() == [2]
    assert result.predictor.scorecard.points.any(axis=(0, 2)).tolist() == [False] * 3 + [True] * 3


@pytest.mark.parametrize("factors", [[1, 1, 1, 1e4, 1e4, 1e4], [1e-3, 1e-3, 1e-3, 1e3, 1e3, 1e3], 10.0 ** np.arange(6)])
def test_features_in_smaller_units_than_the_others_are_not_flat(model, new, factors):
    values, outcome = new
    assert not moved(model, values * factors, outcome).is_flat.any()


def test_a_calibration_that_makes_no_sense_has_a_flaw(model, new):
    values, outcome = new
    assert moved(model, 30 - values, outcome).flaw is Flaw.BACKWARDS
    assert moved(model, values, replace(outcome, y=1 - outcome.y)).flaw is Flaw.BACKWARDS
    assert moved(model, np.where(np.arange(6) < 4, 40, values), outcome).flaw is Flaw.FLAT
    dead = np.where(np.arange(6) < 4, 40 + 1e-3 * np.random.default_rng(0).normal(size=values.shape), values)
    assert moved(model, dead, outcome).flaw is Flaw.FLAT
    assert moved(model, np.zeros(values.shape), outcome).flaw is Flaw.FLAT
    values[4:] = np.nan
    assert moved(model, values, outcome).flaw is Flaw.TOO_FEW


def test_shuffled_samples_are_refused_and_turn_no_marker_round(model, new):
    values, outcome = new
    for seed in range(5):
        shuffled = stretched(np.random.default_rng(seed).permutation(values))
        result = moved(model, shuffled, outcome, np.arange(200))
        assert result.flaw is Flaw.UNRELATED
        rises = [np.diff(one.scorecard.points[..., [0, -1]]) for one in (model, result.predictor)]
        assert (rises[0] * rises[1] >= 0).all()


def test_a_panel_that_is_weaker_than_in_its_study_but_real_is_only_doubted(model, new):
    result = moved(model, *panel_of(model, *cohort(1, shift=0.35)), np.arange(200))
    assert (result.flaw, result.is_weak) == (None, True)
    assert not moved(model, *new, np.arange(200)).is_weak


def test_ten_samples_mostly_name_a_reversed_marker_and_no_other(model, new):
    values, outcome = new
    values[:, 0] *= -1
    named = np.mean([moved(model, values, outcome, TEN + start).is_backwards for start in range(0, 400, 10)], axis=0)
    assert named[0] > 0.75
    assert named[1:].mean() < 0.01


def test_rare_markers_that_no_known_control_has_keep_their_lines():
    def sparse(seed, n):
        X, y = cohort(seed, n, shift=0)
        X.iloc[:, :6] += 2 * (y == "ill")[:, None]
        return np.maximum(X - 1.5, 0), y

    model = trained(*sparse(0, 60), transform="none")
    values, outcome = panel_of(model, *sparse(1, 400))
    blank = np.flatnonzero(~values.any(axis=1) & (outcome.y == 0))[:5]
    assert moved(model, values, outcome, blank).flaw is Flaw.FLAT  # nothing shows the assay's scale
    result = moved(model, values, outcome, np.r_[blank, np.flatnonzero((values > 0).sum(axis=1) == 1)[0]])
    assert result.flaw is None
    assert not result.is_flat.any()
    assert score(result.predictor, values, outcome) > score(model.predictor, values, outcome) - 0.02


@pytest.mark.parametrize(
    "assay", [stretched, lambda values: np.maximum(values - 0.5, 0), np.sign], ids=["dense", "sparse", "tied"]
)
def test_noise_stays_at_chance(model, new, assay):
    scores = []
    for seed in range(20):
        values = assay(np.random.default_rng(seed).normal(size=(400, 6)))
        scores.append(score(moved(model, values, new[1]).predictor, values, new[1]))
    assert np.mean(scores) == pytest.approx(0.5, abs=0.02)


def test_a_calibration_can_be_stored_and_calibrated_again(model, new):
    values, outcome = new
    first = moved(model, stretched(values), outcome)
    summary = read(type(first.summary), content_of(first.summary))
    summary.check(6, 2)
    local = replace(model, predictor=first.predictor, summary=summary)
    assert mean_score(local, 2**values, outcome) > score(model.predictor, values, outcome) - 0.04


def test_the_summary_knows_that_selection_made_the_effects_of_noise():
    shares = [trained(*cohort(seed, n=60, shift=0)).summary.real_share for seed in range(3)]
    assert np.mean(shares) < 0.3
    assert trained(*cohort(0, n=60)).summary.real_share > 0.9


def test_a_draw_parts_no_patient_and_leaves_half_of_each_class():
    y = np.r_[np.tile([0, 1], 8), np.zeros(24, int)]
    patients = np.r_[np.repeat(np.arange(8), 2), np.repeat(np.arange(8, 20), 2)]
    for seed in range(20):
        known, scored = draw_known(Classes.of(y, y[:, None]), patients, np.random.default_rng(seed))
        assert np.bincount(y[known]).tolist() == [5, 4]
        assert not set(patients[known]) & set(patients[scored])
        assert y[scored].sum() == 4
