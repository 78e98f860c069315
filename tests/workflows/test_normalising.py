"""Median and probabilistic quotient normalisation, and the filters by precision and by level."""

import json
from functools import cache

import numpy as np
import pandas as pd
import pytest

from arise_jax import InputError, calibrate_model, load_model, save_model
from arise_jax.data.preparation.learned import for_selection, normalised, too_faint
from arise_jax.evaluation.running.fingerprint import Fingerprint
from arise_jax.report.page import report_page
from arise_jax.support.findings import Code
from arise_jax.workflows.study.assay import AssaySettings
from arise_jax.workflows.study.audit import OutcomeSettings, SampleColumns, Wishes, audited_cohort
from tests.data import MARKER_NAMES, planted
from tests.workflows.test_study import study

pytestmark = pytest.mark.filterwarnings("ignore::arise_jax.support.findings.FindingWarning")
LEVELS = np.random.default_rng(7).uniform(6, 14, 50)
TRAIN = np.arange(30)
FORMS = {
    "ratio": (lambda X: X, {"transform": "log"}),
    "quotient": (lambda X: X, {}),
    "difference": (lambda X: np.log2(X.where(X > 0)), {}),
    "logged ratio": (lambda X: np.log2(X + 1), {}),
}


def urine(seed=0, shift=2.5, stronger=0.0):
    """Amounts at very different dilutions. The last class is `stronger` by so many doublings."""
    X, y = planted(seed, per_class=13, shift=shift)
    dilutions = np.random.default_rng(seed + 50).normal(stronger * (y == 2), 1)
    return pd.DataFrame(2 ** (LEVELS + 0.4 * X + dilutions[:, None])).add_prefix("g"), y


def with_holes(X):
    chances = np.random.default_rng(1).random(X.shape)
    return X.mask(chances < 0.02, 0).mask(chances > 0.98)


def audited(X, y, **assay):
    return audited_cohort(X, y, SampleColumns(), AssaySettings(**assay), OutcomeSettings(), Wishes())


def allowed(cohort, train=None):
    return set(cohort.features[for_selection(cohort, cohort.all_rows if train is None else train).X.any(axis=0)])


@cache
def diluted_study():
    X, y, qc = with_qc()
    return study(X, y, transform="log", normalise="pqn", min_level=100, max_qc_cv=0.2, qc_samples=qc)


@pytest.mark.parametrize("method", ["median", "pqn"])
def test_the_factors_are_those_of_the_textbook(method):
    X, y = urine()
    X = X.iloc[:, :49]
    by_median = X.div(X.median(axis=1), axis=0)
    expected = by_median if method == "median" else X.div((X / by_median.median()).median(axis=1), axis=0)
    ratios = normalised(audited(X, y, normalise=method).cohort, np.arange(39))[0] / expected.to_numpy()
    assert ratios == pytest.approx(ratios.mean(), rel=1e-3)


@pytest.mark.parametrize("method", ["median", "pqn"])
@pytest.mark.parametrize("kind", FORMS)
def test_dilution_cancels_in_every_form_and_only_training_rows_teach(kind, method):
    (X, y), (form, options) = urine(), FORMS[kind]
    X = with_holes(X)
    cohort = audited(form(X), y, normalise=method, **options).cohort
    values, [normaliser] = normalised(cohort, TRAIN)
    assert normaliser.kind == kind
    diluted = form(X.iloc[TRAIN] / 7).to_numpy()
    np.testing.assert_allclose(normaliser.apply(diluted, diluted[:, normaliser.reference]), values[TRAIN])
    X.iloc[30:] = X.iloc[30:, ::-1].to_numpy()
    np.testing.assert_array_equal(
        normalised(audited(form(X), y, normalise=method, **options).cohort, TRAIN)[0][TRAIN], values[TRAIN]
    )


@pytest.mark.parametrize(
    ("form", "kind"),
    [
        (lambda X: X / 1e4, "quotient"),
        (lambda X: X - 60, "quotient"),
        (np.log10, "difference"),
        (lambda X: np.log2(X) - 9, "difference"),
    ],
)
def test_amounts_are_told_from_logarithms(form, kind):
    X, y = urine()
    assert audited(form(X), y, normalise="pqn").cohort.assay.normalisings[0].kind == kind


def test_a_saved_model_ignores_a_samples_dilution_and_holds_no_samples_value(tmp_path):
    result, (X, y) = diluted_study(), urine(1)
    save_model(result.model, tmp_path / "model.json")
    model = load_model(tmp_path / "model.json")
    table = result.model.predict(X)
    pd.testing.assert_frame_equal(model.predict(X.mul(np.geomspace(1e-3, 1e3, 39), axis=0)), table)
    assert set(model.features) == MARKER_NAMES
    assert np.mean(table["predicted"] == y) > 0.8
    levels = model.scaling.normalisers[0].normaliser.levels
    assert json.dumps(levels.tolist()) == json.dumps(levels.round(3).tolist())


def test_the_report_says_what_was_done():
    result = diluted_study()
    page = " ".join(report_page(result, {}, []).split())
    assert "estimated by probabilistic quotient normalisation" in page
    assert "left out 2 features with a coefficient of variation above 20% among the 6 QC samples" in page
    assert f"left out {result.filtered['faint'].sum()} features as too faint" in page
    assert "The reference features are" not in page
    assert result.settings["explained_variance"][0] < 0.2


@pytest.mark.parametrize("lost", [0.0, np.nan, 150.0])
def test_features_that_dilute_samples_lose_cannot_be_chosen_if_dilution_goes_with_the_class(lost):
    X, y = urine(shift=0, stronger=3)
    is_lost = X < 150
    X = X.mask(is_lost, lost).assign(g48=5.0)
    found = audited(X, y, transform="log", normalise="pqn")
    assert Code.DEPTH in [one.code for one in found.findings]
    assert allowed(found.cohort).isdisjoint([*X.columns[is_lost.sum() >= 3], "g48"])
    assert allowed(found.cohort) >= set(X.columns[~is_lost.any()]) - {"g48"}


def test_each_block_has_its_own_normalisation_and_level():
    X, y = urine()
    X.iloc[:, 25:] = np.log2(X.iloc[:, 25:])
    options = {"normalise": {"b": "median"}, "min_level": {"b": 10}, "blocks": np.repeat(["a", "b"], 25)}
    cohort = audited(X, y, **options).cohort
    values = normalised(cohort, cohort.all_rows)[0]
    np.testing.assert_array_equal(values[:, :25], X.iloc[:, :25])
    assert np.ptp(np.median(values[:, 25:], axis=1)) < 1e-9
    assert too_faint(cohort, cohort.all_rows).tolist() == [False] * 25 + ((X >= 10).sum() < 6.5).tolist()[25:]


def with_qc():
    X, y = urine()
    noise = np.random.default_rng(3).normal(size=(6, 50)) * np.where(np.isin(range(50), [20, 21]), 1, 0.05)
    return X, y, pd.DataFrame(2 ** (LEVELS + noise), range(100, 106), X.columns)


@pytest.mark.parametrize("form", [np.abs, np.log2])
@pytest.mark.parametrize("way", ["label", "names", "mask", "table"])
def test_the_cv_is_that_of_the_amounts_in_the_qc_samples(way, form):
    X, y, qc = with_qc()
    blanks = qc.iloc[:3].set_axis([200, 201, 202]) / 500
    labels = [*map(str, y), *["blank"] * 3, *["QC" if way == "label" else "LTR"] * 6]
    everything = form(pd.concat([X, blanks, qc]))
    given = {"label": None, "names": ["LTR"], "mask": np.equal(labels, "LTR"), "table": form(qc).iloc[:, ::-1]}[way]
    n_given = 39 if way == "table" else 48
    cohort = audited(everything.iloc[:n_given], labels[:n_given], max_qc_cv=0.2, qc_samples=given).cohort
    assert cohort.n_samples == 39
    np.testing.assert_allclose(cohort.assay.precision.cvs, qc.std() / qc.mean())
    assert allowed(cohort) == set(X.columns) - {"g20", "g21"}


@pytest.mark.parametrize("options", [{}, {"transform": "log"}, {"transform": "log", "normalise": "pqn"}])
def test_a_marker_of_one_small_class_is_not_too_faint_and_held_out_rows_do_not_count(options):
    X, _ = urine()
    y = np.where(np.arange(39) % 10 == 0, "case", "control")
    X["g0"], X["g1"] = np.where(y == "case", 40, 1) + X.index / 99, np.where(X.index >= 30, 40, 1) + X.index / 99
    features = allowed(audited(X + 0.0, y, min_level=20, **options).cohort, TRAIN)
    assert features == set(X.columns) - {"g1"}


@pytest.mark.parametrize("options", [{}, {"reference": "auto"}])
def test_the_level_of_counts_is_in_cpm(options):
    X, y = urine()
    counts = X.round()
    cohort = audited(counts, y, transform="log-cpm", min_level=5000, **options).cohort
    is_faint = (1e6 * counts.div(counts.sum(axis=1), axis=0) >= 5000).sum() < 6.5
    assert 5 < is_faint.sum() < 45
    assert too_faint(cohort, cohort.all_rows).tolist() == is_faint.tolist()
    assert not any(is_faint.iloc[one.reference].any() for one in normalised(cohort, cohort.all_rows)[1])


def test_each_setting_has_its_own_fingerprint():
    X, y, qc = with_qc()
    settings = [
        *({}, {"normalise": "pqn"}, {"normalise": "median"}, {"min_level": 1}, {"min_level": 2}),
        *({"max_qc_cv": most, "qc_samples": rows} for most, rows in [(0.2, qc), (0.3, qc), (0.2, qc[1:])]),
    ]
    prints = [Fingerprint({"assay": audited(X, y, **one).cohort.assay}) for one in settings]
    assert all(one.differences(other.with_defaults) for one in prints for other in prints if one is not other)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"normalise": "quantile"}, "must be one of"),
        ({"normalise": "pqn", "transform": "clr"}, "cannot go with the CLR"),
        ({"normalise": "pqn", "reference": "auto"}, "cannot go with `reference`"),
        ({"max_qc_cv": 0.2}, "needs QC samples"),
        ({"max_qc_cv": 0.2, "qc_samples": [0, 1]}, "found only 2"),
        ({"max_qc_cv": 20, "qc_samples": [0, 1, 2]}, "0.2 for 20%"),
        ({"max_qc_cv": 0.001, "qc_samples": [0, 1, 2]}, "Every feature varies"),
        ({"min_level": 1e9}, "lower `min_level`"),
        ({"min_level": "high"}, "must be a number"),
    ],
)
def test_what_cannot_be_done_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        allowed(audited(*urine(), **options).cohort)


def test_the_model_is_calibrated_from_the_panel_alone_or_with_a_new_profile():
    model, (known, y), (new, truth) = diluted_study().model, urine(2), urine(3)
    of_panel = calibrate_model(model, known[model.features], y)
    assert of_panel.required_features == model.features
    assert np.mean(of_panel.predict(new)["predicted"] == truth) > 0.7
    units = np.linspace(2, 90, 50)
    of_all = calibrate_model(model, known * units, y)
    pd.testing.assert_frame_equal(of_all.predict(new * units / 30), of_all.predict(new * units))
    assert np.mean(of_all.predict(new * units)["predicted"] == truth) > 0.9
