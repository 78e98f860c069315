"""Studies of several sites, and how their models meet a new one."""

import warnings
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from sklearn.feature_selection import SelectKBest
from sklearn.metrics import auc
from sklearn.naive_bayes import GaussianNB

from arise_jax import ARISESelector, InputError, load_model, save_model, validate_model
from arise_jax.evaluation import calibrated
from arise_jax.report.figures.predictions import roc
from arise_jax.support.findings import FindingWarning
from tests.data import MARKER_NAMES, MARKERS, graded
from tests.workflows.test_study import study

pytestmark = pytest.mark.filterwarnings("ignore:The sites differ", "ignore:Some values lie far")
SITES = np.repeat(["north", "south", "west"], 20)


def site(seed, share=0.5, n=20, moved=1.0, shift=2.5, batch=None):
    """With a `batch`, these are further samples on the scale of the first 20."""
    rng, ill = np.random.default_rng(seed), np.arange(n) < share * n
    X = rng.normal(size=(n if batch is None else 20, 50))
    if batch is not None:
        X = np.random.default_rng([seed, batch]).normal(size=(n, 50))
    X[:, MARKERS] += shift * ill[:, None]
    X = X * np.exp(0.3 * moved * rng.normal(size=50)) + 8 * moved * rng.normal(size=50)
    return pd.DataFrame(X).add_prefix("g"), np.where(ill, "ill", "control")


def collection(shares=(0.5, 0.5, 0.5), seed=0, **settings):
    Xs, ys = zip(*(site(10 * seed + number, share, **settings) for number, share in enumerate(shares)), strict=True)
    return pd.concat(Xs, ignore_index=True), np.concatenate(ys)


def site_study(X, y, **options):
    return study(X, y, **{"sites": SITES, "selector": "auto", "n_features": 3} | options)


@pytest.fixture(scope="module")
def result():
    return site_study(*collection(), permutations=3, clinical=pd.DataFrame({"age": np.arange(60) % 7}))


@pytest.fixture(scope="module")
def saved(result, tmp_path_factory):
    file = tmp_path_factory.mktemp("sites") / "model.json"
    save_model(result.model, file)
    return load_model(file)


@pytest.mark.xdist_group("sites")
class TestSitesOnOtherScales:
    def test_each_site_is_left_out_and_counts_alike(self, result):
        assert set(result.model.features) == MARKER_NAMES
        assert (result.predictions.groupby("fold")["site"].unique().map(len) == 1).all()
        assert list(result.by_site.index) == list(result.site_effects.columns) == ["north", "south", "west"]
        assert result.estimate == pytest.approx(result.by_site["balanced_accuracy"].mean())
        assert result.estimate == result.site_use.at["standardised", "estimate"] > 0.9
        assert result.site_use.at["single_sample", "estimate"] < 0.75
        assert result.by_size.at[3, "Pair error"] > 0.9
        assert (result.site_effects > 0.5).all(axis=None)
        assert result.p_value == 0.25
        assert result.added_value.at["gain", "lower"] > 0

    def test_the_roc_curve_and_its_point_are_the_sites_means(self, result):
        # Scores that part the classes well within each site, and badly across them.
        table = result.predictions.assign(p_ill=result.predictions["p_ill"] + result.predictions["fold"])
        figure = Figure()
        roc(figure, replace(result, predictions=table))
        curve, point = figure.axes[0].lines[:2]
        scores = result.scores["estimate"]
        assert auc(*curve.get_data()) == pytest.approx(scores["auc"], abs=0.005)
        assert np.ravel(point.get_data()) == pytest.approx([1 - scores["specificity"], scores["sensitivity"]])

    def test_a_new_site_is_standardised_only_on_request(self, result, saved):
        X, y = site(77, n=60, moved=5)
        X.iloc[::7, 3] = np.nan
        with pytest.raises(InputError, match=r"'north', 'south', 'west'.*`sites`.*`controls`.*`standardise`"):
            saved.predict(X)
        table, checked = saved.predict(X, standardise=True), validate_model(saved, X, y, standardise=True)
        assert table.equals(result.model.predict(X, standardise=True))
        assert table["standardised"].all()
        assert "warning" not in table
        assert checked.estimate == pytest.approx(np.mean(table["predicted"] == y))
        assert checked.estimate > 0.9
        with pytest.raises(InputError, match="needs 10 of its samples"):
            saved.predict(X.head(5), standardise=True)

    def test_a_validation_takes_a_new_site_one_by_one_and_says_so(self, saved):
        with pytest.warns(FindingWarning):
            checked = validate_model(saved, *site(77, n=60, moved=5))
        assert checked.findings["code"].tolist()[:2] == ["off-scale", "new-site"]
        assert checked.predictions["predicted"].notna().sum() == 60
        assert not checked.settings["standardised"]

    def test_several_new_sites_are_standardised_apart(self, result):
        (first, y), (second, _) = site(77, n=30), site(78, n=30)
        order = np.random.default_rng(0).permutation(60)
        X = pd.concat([first, second], ignore_index=True).iloc[order]
        table = result.model.predict(X, sites=np.repeat([1, 2], 30)[order], standardise=True)
        assert np.mean(table.sort_index()["predicted"] == np.tile(y, 2)) > 0.9

    def test_a_sample_of_a_training_site_needs_nothing_and_no_company(self, saved):
        X, y = site(1, n=200, batch=5)
        table = saved.predict(X, sites="south")
        assert np.mean(table["predicted"] == y) > 0.9
        pd.testing.assert_frame_equal(saved.predict(X.head(100), sites="south"), table.head(100))
        with pytest.warns(FindingWarning, match="does not know the scale of the site 'east'"):
            mixed = saved.predict(X.head(2), sites=["south", "east"])
        assert mixed["p_ill"].tolist() == pytest.approx([table.at[0, "p_ill"], np.nan], nan_ok=True)
        with pytest.warns(FindingWarning, match="off the training scale"):
            assert saved.predict(X, sites="north")["predicted"].isna().mean() > 0.75

    def test_with_controls_a_sample_depends_on_those_alone(self, saved):
        X, y = site(77, share=0.85, n=60)
        controls = X.index[-7:]
        table = saved.predict(X, controls=controls)
        assert np.mean(table["predicted"] == y) > 0.9
        pd.testing.assert_frame_equal(
            saved.predict(X.loc[[0, *controls]], controls=controls), table.loc[[0, *controls]]
        )
        assert len(validate_model(saved, X, y, controls=controls).predictions) == 53
        with pytest.raises(InputError, match="must name 5"):
            saved.predict(X, controls=X.index[-2:])

    def test_a_standardised_plate_is_checked_against_itself(self, saved):
        with pytest.warns(FindingWarning, match="nearly all have one outcome"):
            table = saved.predict(site(77, share=1, n=60)[0], standardise=True)
        assert table["warning"].str.contains("one-sided").all()
        X, _ = site(77, n=60)
        X.iloc[4] *= 1000
        with pytest.warns(FindingWarning, match="1 of 60 samples lie off"):
            assert saved.predict(X, standardise=True)["predicted"].isna().tolist() == [row == 4 for row in range(60)]


def test_controls_need_a_study_that_knew_which_class_they_are():
    X, y = collection(shift=1)
    model = site_study(X, np.where(y == "ill", "ALL", "AML")).model
    with pytest.raises(InputError, match="name the positive one"):
        model.predict(X, controls=X.index[-7:])


def test_sites_that_agree_but_differ_in_their_mix_are_not_standardised():
    result = site_study(*collection([0.2, 0.5, 0.8], moved=0))
    X, y = site(77, share=1, moved=0)
    assert not result.model.standardises_sites
    assert np.mean(result.model.predict(X)["predicted"] == y) > 0.9


def test_every_method_is_compared_within_sites_and_the_chosen_one_also_with_the_sites_pooled():
    accuracy = site_study(*collection(), selector="snr", compare=True).comparison["balanced_accuracy"]
    within_sites = ["SNR filter", "ARISE", "Pair error", "Lasso", "Elastic net, all features"]
    assert (accuracy[within_sites] > 0.9).all()
    assert (accuracy[["SNR filter, sites pooled", "Random panels"]] < 0.75).all()


@pytest.mark.parametrize(("classifier", "is_linear"), [("logistic", True), (GaussianNB(), False)])
def test_any_learner_gets_a_panel_from_within_sites_and_a_linear_one_is_trained_there(classifier, is_linear):
    result = site_study(*collection([0.2, 0.5, 0.8]), selector=SelectKBest(), classifier=classifier)
    assert set(result.model.features) == MARKER_NAMES
    assert result.model.standardises_sites == is_linear


@pytest.mark.filterwarnings("ignore::arise_jax.FindingWarning")
@pytest.mark.parametrize(("selector", "least_false"), [("auto", 2.3), (ARISESelector(profile="balanced"), 2)])
def test_a_marker_of_the_site_does_not_pass_for_one_of_the_disease(selector, least_false, monkeypatch):
    """The zeros are ties, which a step that is not linear could tell apart by site after standardising."""
    monkeypatch.setattr(calibrated, "DRAWS", calibrated.DRAWS[:1])  # nothing here reads them
    found, options = [], {"selector": selector, "transform": "none"}
    for seed in range(6):
        X, y = collection([0.15, 0.5, 0.85], seed, moved=0, shift=0)
        X = np.maximum(0, np.round(X - 1))
        X.iloc[:, :3] = np.random.default_rng(seed).poisson(np.repeat([0.02, 0.3, 6], 20)[:, None], (60, 3))
        result = site_study(X, y, **options)
        of_site = result.frequencies.reindex(["g0", "g1", "g2"], fill_value=0).sum()
        found.append([result.estimate, of_site, result.expected_false])
    accuracy, n_of_site, n_false = np.mean(found, axis=0)
    assert accuracy == pytest.approx(0.5, abs=0.07)
    assert n_of_site < 0.6
    assert n_false > least_false
    assert {"g0", "g1", "g2"} & set(site_study(X, y, sites=None, **options).model.features)


def test_a_selector_that_reads_ranks_does_not_find_the_site_in_the_zeros():
    rng, sites = np.random.default_rng(0), np.repeat(["a", "b", "c"], 80)
    ill = np.concatenate([np.arange(80) < 80 * share for share in (0.15, 0.5, 0.85)])
    X = rng.poisson(0.4, (240, 50)).astype(float)
    X[:, :10] = rng.poisson(np.repeat([0.05, 0.5, 6], 80)[:, None], (240, 10))
    X[:, 10:13] = rng.poisson(0.4 + 1.5 * ill[:, None], (240, 3))
    X[:, 13] = np.unique(sites, return_inverse=True)[1]
    with warnings.catch_warnings(action="ignore", category=FindingWarning):
        result = site_study(X, ill, sites=sites, selector="mi", transform="none", accept=["depth"])
    assert set(result.model.features) == {"x10", "x11", "x12"}


def test_the_held_out_sites_labels_change_none_of_its_predictions():
    X, y = collection(shift=1)
    before = site_study(X, y, n_features="auto").predictions
    y[:20] = np.roll(y[:20], 7)
    after = site_study(X, y, n_features="auto").predictions
    assert after["p_ill"].iloc[:20].equals(before["p_ill"].iloc[:20])
    assert not after["p_ill"].equals(before["p_ill"])


@pytest.mark.filterwarnings("ignore:The outcome of sample")
@pytest.mark.parametrize("kind", ["continuous", "survival"])
def test_other_outcomes(kind):
    X, y = graded(kind, n=60)
    result = site_study(X + 20 * np.unique(SITES, return_inverse=True)[1][:, None], y, outcome=kind)
    assert set(result.model.features) == MARKER_NAMES
    assert result.estimate == pytest.approx(result.by_site[result.metric].mean())
    assert result.estimate > 0.75
    assert result.model.standardises_sites


def test_a_site_that_lacks_one_of_three_classes_is_scored_on_the_others():
    X, y = collection()
    y = np.where((np.arange(60) % 4 == 0) & (SITES != "west"), "other", y)
    result = site_study(X, y)
    west = result.predictions.query("site == 'west'")
    expected = (west["class"] == west["predicted"]).groupby(west["class"]).mean().mean()
    assert result.by_site.at["west", "balanced_accuracy"] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sites": collection()[1]}, "label in disguise"),
        ({"sites": ["a"] * 5 + ["b"] * 25 + ["c"] * 30}, "site 'a' has only one class"),
        ({"sites": ["a"] * 60}, "no site can be left out"),
        ({"groups": np.arange(60) % 30}, "in several sites"),
        ({"batch": np.arange(60) // 10}, "in one site only"),
        ({"folds": [(np.arange(30), np.arange(30, 60))]}, "each site is a fold"),
    ],
)
def test_bad_sites(options, message):
    with pytest.raises(InputError, match=message):
        site_study(*collection(), **options)
