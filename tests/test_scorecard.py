"""A linear model is its scorecard: the table of points alone gives the score, in the assay's units."""

import functools

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit
from sklearn.naive_bayes import GaussianNB

from arise_jax import InputError, load_model, run_study, save_model
from arise_jax.model.scorecard import Scorecard
from tests.io.test_models import changed

pytestmark = [pytest.mark.filterwarnings("ignore:.*tiny-variance"), pytest.mark.xdist_group("scorecard")]

CASES = ["two classes", "first is positive", "three classes", "logistic", "logistic of three", "survival", "continuous"]


def samples(seed, n=61):
    """Features in units of their own, with ties and gaps; and what they mark."""
    rng = np.random.default_rng(seed)
    risk = rng.normal(size=n)
    X = pd.DataFrame(rng.normal(size=(n, 4)) + risk[:, None], columns=["large", "falls", "tiny", "sparse"])
    X["large"] = 5e4 * np.exp(X["large"] / 2)
    X["falls"] = 30 - X["falls"]
    X["tiny"] /= 1e6
    X["sparse"] = np.maximum(0, 3 * X["sparse"] - 2).round()
    X.loc[::9, "falls"] = np.nan
    return X, risk


def study(case, rows=slice(None), **options):
    X, risk = samples(0)
    two, three = np.where(risk > 0, "ill", "healthy"), np.array(list("abc"))[np.digitize(risk, [-0.5, 0.5])]
    y, more = {
        "two classes": (two, {}),
        "first is positive": (two, {"positive_class": "healthy"}),
        "three classes": (three, {}),
        "logistic": (two, {"classifier": "logistic", "positive_class": "healthy"}),
        "logistic of three": (three, {"classifier": "logistic"}),
        "survival": (np.rec.fromarrays([np.arange(61) % 4 > 0, np.exp(-risk)], names="event,time"), {}),
        "continuous": (risk, {"outcome": "continuous"}),
    }[case]
    usual = {"selector": "auto", "n_features": 4, "folds": 2, "repeats": 1, "compare": False, "progress": False}
    return run_study(X[rows], y[rows], **usual | more | options, learning_curve=False)


@functools.cache
def model_of(case):
    return study(case).model


def by_hand(points, X):
    """Each column of points, read from the table and added up."""
    scores = {}
    for column in points.filter(like="points"):
        lines = [np.interp(X[name], line["value"], line[column]) for name, line in points.groupby("feature")]
        scores[column.replace("points", "score")] = np.nansum(lines, axis=0)
    return pd.DataFrame(scores)


@pytest.mark.parametrize("case", CASES)
def test_the_printed_table_gives_the_score(case, tmp_path):
    save_model(model_of(case), tmp_path / "model.json")
    model, (X, _) = load_model(tmp_path), samples(1)
    points, table = model.points, model.predict(X, points=True)
    expected = by_hand(points, X)
    assert expected.shape[1] == (3 if "three" in case else 1)
    assert_allclose(table[expected.columns], expected, atol=1e-12)
    assert_allclose(table.filter(like="points_").sum(axis=1), expected.sum(axis=1), atol=1e-12)
    assert (table.filter(like="points_falls")[X["falls"].isna()] == 0).all(axis=None)

    assert points.groupby("feature").size().between(2, 5).all()
    assert points.filter(like="points").equals(points.filter(like="points").round(2))
    assert [float(f"{value:.4g}") for value in points["value"]] == points["value"].tolist()
    ranges = samples(0)[0].agg(["min", "max"])
    for name, (lowest, highest) in ranges.items():
        margin = (highest - lowest) / 4
        assert points.loc[points["feature"] == name, "value"].between(lowest - margin, highest + margin).all()


@pytest.mark.parametrize("case", ["two classes", "first is positive", "logistic"])
def test_a_higher_score_means_the_positive_class_from_a_round_cutoff(case):
    model, (X, risk) = model_of(case), samples(1)
    table, classifier = model.predict(X), model.predictor.classifier
    [(slope, intercept)], cutoff = classifier.curves, classifier.cutoff(model.threshold)
    assert (slope, intercept, cutoff) == (float(f"{slope:.3g}"), round(intercept, 3), round(cutoff, 3))
    assert_allclose(table[f"p_{model.positive_class}"], expit(slope * table["score"] + intercept))
    assert ((table["score"] >= cutoff) == (table["predicted"] == model.positive_class)).all()
    assert np.corrcoef(table["score"], risk if model.positive_class == "ill" else -risk)[0, 1] > 0.7


def test_the_folds_test_the_rounded_model():
    train, test = np.arange(40), np.arange(40, 61)
    held_out = study("two classes", folds=[(train, test)]).predictions
    model = study("two classes", rows=slice(40)).model
    # The two have other inner folds, and so other slopes. Only the same points give log odds on one straight line.
    table = model.predict(samples(0)[0].iloc[test])
    log_odds = np.log(held_out["p_ill"] / held_out["p_healthy"])
    assert 1 - np.corrcoef(table["score"], log_odds)[0, 1] < 1e-12
    assert held_out["predicted"].tolist() == table["predicted"].tolist()


def test_a_model_within_sites_has_a_card_for_single_samples():
    X, _ = samples(1)
    model = study("two classes", sites=np.arange(61) % 3).model
    assert_allclose(model.predict(X, standardise=False)["score"], by_hand(model.points, X)["score"], atol=1e-12)


def test_another_classifier_has_no_points():
    model = study("two classes", classifier=GaussianNB()).model
    assert model.points is None
    with pytest.raises(InputError, match="Only a scorecard has points"):
        model.predict(samples(1)[0], points=True)


def test_a_repeated_knot_makes_no_jump():
    card = Scorecard.rounded(np.array([[0, 0, 1, 1, 2.0004]]), np.array([[[0.111, 5, 1, 7, 3]]]))
    assert card.table(["a"], []).to_numpy().tolist() == [["a", 0, 0.11], ["a", 1, 1], ["a", 2, 3]]
    assert card.scores(np.array([[-1], [1.5], [9], [np.nan]])).ravel().tolist() == pytest.approx([0.11, 2, 3, 0])


@pytest.mark.parametrize(
    ("place", "value", "message"),
    [
        (("card", "knots", 0, 0), 1e9, "knots must be in ascending order"),
        (("card", "points", 0), [[0] * 5], "points must hold 1 × 4 × 5 numbers"),
        (("curves", 0, "slope"), 0, "curves must rise"),
        (("positive",), 2, "positive must be 0 or 1"),
    ],
)
def test_a_damaged_scorecard_is_refused(tmp_path, place, value, message):
    save_model(model_of("two classes"), tmp_path / "model.json")
    with pytest.raises(InputError, match=message):
        load_model(changed(tmp_path / "model.json", tmp_path, ("predictor", "classifier", *place), value))
