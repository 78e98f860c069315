"""A batch or covariate that knows the labels must not lend its knowledge to the features."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.metrics import roc_auc_score
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeClassifier

from arise_jax import APDHEClassifier, ARISESelector, FilterSelector, InputError, PairErrorSelector
from arise_jax.data.cohort import Cohort
from arise_jax.data.preparation.adjustment import Adjustment
from arise_jax.evaluation.permutation import Shuffler
from tests.workflows.test_study import study

pytestmark = pytest.mark.filterwarnings(
    "ignore:The classes", "ignore:Some samples are identical", "ignore:Some values lie far", "ignore:The missing values"
)

NOISE = {
    "sparse": lambda latent, rng: rng.poisson(np.exp(latent - 1.5)).astype(float),
    "discretised": lambda latent, rng: np.clip(np.round(latent), -1, 1),
    "dense": lambda latent, rng: latent,
    "gaps": lambda latent, rng: np.where(latent < 0, np.nan, rng.normal(size=latent.shape)),
}


def linked(n, term, rng):
    """Labels; a term that knows them, as `study` takes it; and that term in standard units."""
    y = rng.permutation(np.arange(n) % 2)
    if term == "age":
        age = 50 + 10 * rng.normal(size=n) + 15 * y
        return y, {"covariates": pd.DataFrame({"age": age})}, (age - 57.5) / 12.5
    batch = np.where(rng.random(n) < 0.8, y, 1 - y)
    return y, {"batch": batch}, 2.0 * batch - 1


@pytest.mark.parametrize("effect", [0, 1])
@pytest.mark.parametrize("term", ["age", "batch"])
@pytest.mark.parametrize("kind", NOISE)
def test_adjusted_training_values_tell_nothing_of_the_term(kind, term, effect):
    rng = np.random.default_rng(0)
    _, _, known = linked(300, term, rng)
    values = NOISE[kind](rng.normal(size=(300, 40)) + effect * known[:, None], rng)
    _, adjusted = Adjustment.learn(values, pd.DataFrame({term: known if term == "age" else known.astype(str)}))
    # This test sees any difference of distribution, not only of location.
    p = stats.ks_2samp(adjusted[known > 0], adjusted[known <= 0], method="asymp").pvalue
    assert p.min() > 0.01


TREES = APDHEClassifier({"tree": DecisionTreeClassifier(max_depth=3), "bayes": GaussianNB()}, cv=2, inner_cv=2)


@pytest.mark.parametrize(
    ("kind", "term", "options"),
    [
        ("sparse", "age", {"classifier": "logistic"}),
        ("sparse", "batch", {"classifier": "discriminant"}),
        ("discretised", "batch", {"selector": ARISESelector(3, profile="balanced")}),
        ("gaps", "batch", {"selector": FilterSelector("rank_auc", 3), "classifier": TREES}),
    ],
)
@pytest.mark.usefixtures("_estimate_only")
def test_a_study_of_features_that_only_follow_the_term_is_at_chance(kind, term, options):
    accuracies = []
    for rng in map(np.random.default_rng, range(10)):
        y, nuisance, known = linked(360, term, rng)
        follows = np.arange(50) < 25
        X = NOISE[kind](rng.normal(size=(360, 50)) + follows * known[:, None], rng)
        split = np.arange(120), np.arange(120, 360)
        accuracies.append(study(X, y, folds=[split], transform="none", **nuisance, **options).balanced_accuracy)
    assert np.mean(accuracies) == pytest.approx(0.5, abs=0.05)


@pytest.mark.parametrize("term", ["age", "batch"])
def test_a_marker_survives_and_a_follower_of_the_term_loses_its_place(term):
    rng = np.random.default_rng(0)
    y, nuisance, known = linked(360, term, rng)
    latent = rng.normal(size=(360, 50))
    latent[:, 0] += 2.5 * y
    latent[:, 1] += 2 * known
    X = NOISE["sparse"](latent, rng)
    X[:, 2] = known
    options = {"selector": PairErrorSelector(1), "folds": [(np.arange(120), np.arange(120, 360))]}
    adjusted = study(X, y, classifier="logistic", **nuisance, **options)
    assert adjusted.model.features == ["x0"]
    assert adjusted.balanced_accuracy > 0.7
    assert PairErrorSelector(1).fit(X[:, 1:], y).path_[0] in (0, 1)
    assert study(X[:, 1:], y, **nuisance, **options).model.features[0] not in ("x0", "x1")


def test_a_new_sample_is_adjusted_by_itself_and_keeps_its_order():
    rng = np.random.default_rng(0)
    nuisance = pd.DataFrame({"age": rng.normal(size=60), "site": np.array(["n", "s"])[np.arange(60) % 2]})
    values = np.column_stack([make(rng.normal(size=60), rng) for make in NOISE.values()] + [np.full(60, np.nan)])
    adjustment, _ = Adjustment.learn(values[:40], nuisance[:40])
    together = adjustment.apply(values[40:], nuisance[40:])
    assert_allclose(adjustment.apply(values[[45]], nuisance.iloc[[45]]), together[[5]], atol=1e-12)
    rising = adjustment.apply(np.tile(np.linspace(-9, 9, 50)[:, None], 5), nuisance.iloc[[0] * 50])
    assert (np.diff(rising, axis=0) >= 0).all()
    assert (np.ptp(rising, axis=0) > 1).tolist() == [True] * 4 + [False]


def test_too_many_batches_are_refused():
    with pytest.raises(InputError, match="over half"):
        Adjustment.learn(np.eye(8), pd.DataFrame({"run": list("aabbcdef")}))


def test_shuffles_keep_the_link_to_a_covariate_and_break_all_others():
    rng = np.random.default_rng(0)
    y, nuisance, known = linked(200, "age", rng)
    shuffler = Shuffler(replace(Cohort.of(np.eye(200), y), nuisance=nuisance["covariates"]))
    shuffles = np.array([y[shuffler.sources(rng)] for _ in range(40)])
    assert (shuffles.sum(axis=1) == 100).all()
    assert np.mean([roc_auc_score(one, known) for one in shuffles]) == pytest.approx(roc_auc_score(y, known), abs=0.02)
    # A shuffle is no nearer to the real labels than to another shuffle.
    assert (shuffles == y).mean() == pytest.approx((shuffles[1:] == shuffles[:-1]).mean(), abs=0.02)


def test_a_covariate_that_knows_the_labels_gets_a_warning():
    y, nuisance, _ = linked(40, "age", np.random.default_rng(0))
    with pytest.warns(UserWarning, match="confounded with the covariate 'age'"):
        study(np.random.default_rng(1).normal(size=(40, 50)), y, **nuisance)


def test_new_ties_do_not_show_the_covariate_and_each_sample_keeps_its_place():
    rng = np.random.default_rng(0)
    ages = pd.DataFrame({"age": rng.normal(size=2100)})
    X = np.maximum(0, np.round(rng.normal(size=(2100, 50)) + ages.to_numpy()))
    adjustment, _ = Adjustment.learn(X[:100], ages[:100])
    adjusted = adjustment.apply(X[100:], ages[100:])
    assert np.corrcoef(adjusted.T, ages["age"][100:])[-1, :-1].mean() == pytest.approx(0, abs=0.04)
    assert_allclose(adjustment.apply(X[[107]], ages.iloc[[107]]), adjusted[[7]], atol=1e-12)
