"""A study's estimate of calibrating at each site that it leaves out."""

import numpy as np
import pandas as pd
import pytest

from arise_jax import InputError
from arise_jax.evaluation import calibrated
from arise_jax.model.predictor import Forecast
from arise_jax.report.page import report_page
from tests.data import graded
from tests.workflows.test_sites import collection, site, site_study

pytestmark = pytest.mark.filterwarnings("ignore:The sites differ", "ignore:Some values lie far")


def page_of(result):
    return " ".join(report_page(result, {}, []).split())


def test_sites_on_other_scales_need_calibrating_and_one_may_be_too_small_to_try_it():
    (X, y), (small, its_y) = collection(), site(9, n=8)
    sites = np.repeat(["north", "south", "west", "tiny"], [20, 20, 20, 8])
    result = site_study(pd.concat([X, small], ignore_index=True), np.append(y, its_y), sites=sites)
    estimate, lower, upper = result.site_use.loc["calibrated"]
    assert lower < 0.9 < estimate <= upper
    assert result.by_site["calibrated"].isna().tolist() == [False, False, True, False]
    assert estimate == pytest.approx(result.by_site["calibrated"].mean())
    assert result.by_site["single_sample"].mean() == pytest.approx(result.site_use.at["single_sample", "estimate"])
    page = page_of(result)
    for words in "Yes: calibrate the model", "It leaves out tiny", "Samples from a training site need no calibration":
        assert words in page
    with pytest.raises(InputError, match=r"one by one\. For a new site, calibrate the model"):
        result.model.predict(site(77)[0])


def test_sites_that_agree_need_none_and_the_estimate_is_at_the_cutoff_that_was_asked_for():
    X, y = collection(moved=0, shift=1.5)
    plain, aimed = site_study(X, y), site_study(X, y, specificity=0.3)
    assert "No: a site like these needs no calibration" in page_of(plain)
    assert plain.site_use.at["calibrated", "estimate"] == pytest.approx(plain.estimate, abs=0.04)
    assert aimed.site_use.at["calibrated", "estimate"] < plain.site_use.at["calibrated", "estimate"] - 0.05


def test_no_patient_who_calibrated_is_scored(monkeypatch):
    """The stand-in for a calibration is right about the samples that it was shown, and wrong about all others."""

    class Memory:
        flaw = None

        def __init__(self, predictor, summary, values, outcome, sites_differ):
            self.predictor, self.known = self, values

        def forecast(self, values):
            is_ill = np.arange(len(values)) < len(values) / 2
            was_shown = np.abs(values[:, None] - self.known).max(axis=2).min(axis=1) < 0.01
            calls = (is_ill == was_shown).astype(int)
            return Forecast(np.eye(2)[calls], calls)

    monkeypatch.setattr(calibrated, "transfer", Memory)
    X, y = collection()
    twice = X.loc[X.index.repeat(2)].reset_index(drop=True) + np.random.default_rng(0).normal(0, 1e-4, (120, 50))
    sites, patients = np.repeat(["north", "south", "west"], 40), np.arange(120) // 2
    result = site_study(twice, np.repeat(y, 2), sites=sites, groups=patients)
    assert result.site_use.at["calibrated", "estimate"] == 0


@pytest.mark.parametrize("kind", ["survival", "continuous"])
def test_other_outcomes_get_the_estimate_too(kind):
    X, y = graded(kind, n=120)
    sites = np.arange(120) % 3
    result = site_study(X + 10 * sites[:, None], y, sites=sites, outcome=kind)
    assert result.needs_calibrating
    assert result.site_use.at["calibrated", "estimate"] == pytest.approx(result.estimate, abs=0.04)
    assert result.estimate > 0.75
