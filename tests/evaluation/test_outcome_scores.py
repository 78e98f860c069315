"""The scores and regressions of survival and quantities, against their definitions and other programs."""

import numpy as np
import pytest
from scipy import stats

from arise_jax.data.quantity import Quantity
from arise_jax.data.survival import Survival
from arise_jax.evaluation.interval import Repeat
from arise_jax.evaluation.metrics import metrics_of
from arise_jax.evaluation.regression import fit_regression
from arise_jax.evaluation.survival_curves import risk_group_curves
from tests.data import graded


def case(kind, seed=0, n=150):
    X, y = graded(kind, seed, n=n)
    outcome = Survival.of(y, X) if kind == "survival" else Quantity.of(y, X)
    score = np.round(X["g3"].to_numpy() / 2, 1)
    model = fit_regression(score[:, None], outcome)
    return outcome, model, Repeat(np.arange(n), np.zeros(n, int), model.predictions(score[:, None]), score)


def estimates(outcome, given):
    return {name: metric.statistic(outcome, given) for name, metric in metrics_of(outcome, given.rows).items()}


def test_harrells_c_and_the_curves_by_hand():
    outcome = Survival(np.array([0.0, 2, 2, 2, 5]), np.array([True, True, True, False, False]), horizon=2)
    # The first is ahead of three and tied with one. Of the two that die at 2, each is compared with the last two alone.
    scores = np.array([3, 3, 0, 1, 2])
    assert outcome.headline(scores) == (3.5 + 2 + 0) / 8
    assert outcome.headline(scores, np.array([0, 0, 1, 1, 0])) == (1.5 + 1 + 0) / 4
    curve = risk_group_curves(outcome, Repeat(None, None, np.zeros((5, 3)), None)).loc["low"]
    assert curve[["survival", "at_risk", "events"]].to_numpy() == pytest.approx(
        np.array([[0.8, 5, 1], [0.4, 4, 2], [0.4, 1, 0]])
    )


def test_survival_agrees_with_scikit_survival():
    metrics = pytest.importorskip("sksurv.metrics", reason="scikit-survival is GPL, and so no dependency")
    from sksurv.linear_model import CoxPHSurvivalAnalysis

    outcome, model, given = case("survival")
    y, found = outcome.values, {name: one.value for name, one in estimates(outcome, given).items()}
    last = outcome.time[outcome.uncensored_share(outcome.time) < 0.2].min()
    assert found == pytest.approx(
        {
            "c_index": metrics.concordance_index_censored(outcome.event, outcome.time, given.calls)[0],
            "uno_c": metrics.concordance_index_ipcw(y, y, given.calls, tau=last)[0],
            "auc": metrics.cumulative_dynamic_auc(y, y, given.calls, [outcome.horizon])[0][0],
            "brier": metrics.brier_score(y, y, given.predictions[:, 1], outcome.horizon)[1][0],
        }
    )
    theirs = CoxPHSurvivalAnalysis(alpha=1).fit(given.calls[:, None], y)
    survival = [curve(outcome.horizon) for curve in theirs.predict_survival_function(given.calls[:, None])]
    assert model.coefficients == pytest.approx(theirs.coef_, abs=1e-5)
    assert given.predictions[:, 1] == pytest.approx(survival, abs=1e-5)


def test_cox_regression_finds_a_known_hazard():
    rng = np.random.default_rng(0)
    risk, followed = rng.normal(size=4000), rng.uniform(0, 3, 4000)
    time = rng.exponential(np.exp(-0.7 * risk))
    model = fit_regression(risk[:, None], Survival(np.minimum(time, followed), time <= followed, horizon=1.0))
    assert model.coefficients == pytest.approx([0.7], abs=0.05)
    assert model.predictions(np.array([[0.0], [1]]))[:, 1] == pytest.approx(np.exp(-np.exp([0, 0.7])), abs=0.02)


def test_the_scores_of_a_quantity():
    outcome, _, given = case("continuous")
    found, errors = estimates(outcome, given), given.predictions[:, 1] - outcome.y
    assert found["spearman"].value == pytest.approx(stats.spearmanr(outcome.y, given.calls).statistic)
    assert found["r2"].value == pytest.approx(1 - np.mean(errors**2) / outcome.y.var())
    assert found["mean_absolute_error"].value == pytest.approx(np.abs(errors).mean())


def test_prediction_intervals_cover_new_skewed_values():
    models = [case("continuous", seed, n=60)[1] for seed in range(1, 21)]
    new, _, given = case("continuous", n=2000)
    limits = np.array([model.predictions(given.calls[:, None])[:, 2:].T for model in models])
    assert np.mean((limits[:, 0] <= new.y) & (new.y <= limits[:, 1])) == pytest.approx(0.95, abs=0.02)
    assert limits.min() >= 0


@pytest.mark.parametrize("kind", ["continuous", "survival"])
def test_a_model_that_predicts_its_training_mean_is_at_chance(kind):
    """Pooled, those predictions would go against the held-out outcomes."""
    outcome, _, _ = case(kind)
    folds = np.arange(150) % 30
    scores = np.array([outcome.target[folds != fold].mean() for fold in folds])
    assert outcome.headline(scores) < outcome.chance - 0.1
    assert outcome.headline(scores, folds) == outcome.chance


@pytest.mark.parametrize(("kind", "name"), [("survival", "c_index"), ("continuous", "mean_absolute_error")])
def test_influences_give_the_sampling_variance(kind, name):
    outcome, _, given = case(kind, n=8000)
    found = [estimates(outcome.take(rows), given.take(rows))[name] for rows in np.split(given.rows, 100)]
    variance = np.mean([(one.influence**2).sum() for one in found])
    assert variance == pytest.approx(np.var([one.value for one in found]), rel=0.3)
