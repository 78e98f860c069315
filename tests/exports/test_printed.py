"""What a report prints of a scorecard, and which files a model gets."""

import io
import re
from dataclasses import replace
from html import unescape
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from sklearn.naive_bayes import GaussianNB
from typer.testing import CliRunner

from arise_jax import load_model, save_model
from arise_jax.cli import app
from arise_jax.io.exports import POINTS, POINTS_BY_SITE, SCRIPT, WORKBOOK, export_note
from arise_jax.model.recipe import Recipe
from arise_jax.report.page import render
from arise_jax.report.scorecard import PrintedScorecard
from tests.exports.cases import CASES, N, case, study
from tests.exports.programs import files_of

pytestmark = pytest.mark.xdist_group("exports")
OF_EXCEL_2007 = {
    *("AND", "AVERAGE", "CHOOSE", "COLUMN", "COUNT", "COUNTA", "EXACT", "EXP", "FIND", "IF", "IFERROR", "INDEX"),
    *("ISBLANK", "ISERROR", "ISNA", "ISNUMBER", "LOG", "LOOKUP", "MATCH", "MAX", "MEDIAN", "MID", "MIN", "NOT", "SUM"),
    *("SUMPRODUCT", "TRIM", "UPPER", "LEFT", "OR", "RIGHT", "SUBSTITUTE", "VALUE"),
}


def page_of(model):
    return render("scorecard.html", model=model, pictures={})


def words(page):
    return " ".join(unescape(re.sub("<[^>]*>", " ", page)).split())


def numbers_in(text):
    return [float(one.replace("−", "-").replace(",", "")) for one in re.findall(r"−?\d[\d,]*\.?\d*", text)]


@pytest.mark.parametrize("name", CASES)
def test_the_page_prints_every_knot_and_its_points_exactly(name):
    model = case(name).model
    own = model.at_site(model.training_sites[0]) if model.training_sites else model
    tables = re.findall("<table>(.*?)</table>", page_of(model), re.DOTALL)
    for (_, expected), table in zip(own.points.groupby("feature", sort=False), tables, strict=False):
        rows = [numbers_in(words(row.partition("<td")[2])) for row in table.split("<tr")[1:]]
        assert rows[1 - expected.shape[1] :] == expected.iloc[:, 1:].T.to_numpy().tolist()
    assert len(tables) == len(model.features) * (1 + len(model.training_sites))


@pytest.mark.parametrize("name", [name for name in CASES if name not in ("clr", "pqn")])
def test_predict_gives_the_worked_sample_the_numbers_that_the_page_shows(name):
    model = case(name).model
    printed = PrintedScorecard.of(model)
    sample = printed.worked_sample()
    row = pd.Series(0.0, model.required_features)
    row.update(dict(zip(model.features, sample.measured, strict=True)) | sample.references)
    for pool in printed.recipe.pools:
        spare = next(one for one in pool.features if one not in model.features)
        row[spare] = sample.known[pool.total] - row[pool.features].sum()
    expected = model.predict(row.to_frame().T, sites=printed.card.site).iloc[0].drop("standardised", errors="ignore")
    assert {name: sample.known[name] for name in expected.index} == pytest.approx(expected.to_dict())


@pytest.mark.parametrize("name", CASES)
def test_the_steps_have_only_short_numbers(name):
    steps = re.findall(r"</span> = (.*?)<", page_of(case(name).model), re.DOTALL)
    assert len(steps) >= 3
    assert not re.search(r"[1-9]\d{4}", "".join(steps).replace(".", ""))


def test_a_reader_gets_survival_at_any_time_from_the_page():
    model, plate = case("survival, difference")
    text = words(page_of(model))
    [slope] = numbers_in(re.search(r"risk_score = (\S+) × score", text)[1])
    times, hazards = np.array(re.findall(r"Time = ([\d.]+): ([\d.]+)", text), float).T
    expected = model.predict(plate.iloc[8:12], times=[2.5])
    found = np.interp(2.5, times, np.exp(-hazards)) ** np.exp(slope * expected["score"])
    assert found.tolist() == pytest.approx(expected["survival_at_2.5"].tolist(), abs=1e-12)


@pytest.mark.parametrize("name", ["four classes, log", "survival, difference"])
def test_the_table_is_the_models_and_a_saved_model_gives_the_same_files(name, tmp_path):
    model = case(name).model
    files = files_of(model, 2)
    table = pd.read_csv(io.BytesIO(files[POINTS]), sep="\t")
    assert table["feature"].str.removeprefix("'").tolist() == model.points["feature"].tolist()
    pd.testing.assert_frame_equal(table.iloc[:, 1:], model.points.iloc[:, 1:], rtol=1e-14, atol=0)
    save_model(model, tmp_path / "model.json")
    assert files_of(load_model(tmp_path / "model.json"), 2) == files


@pytest.mark.parametrize("name", ["plain", "clr", "sites", "quantity, log-cpm"])
def test_the_workbook_has_only_old_functions_and_no_name_in_a_formula(name):
    book = openpyxl.load_workbook(io.BytesIO(files_of(case(name).model, 1)[WORKBOOK]))
    cells = [cell for sheet in book for row in sheet for cell in row if cell.data_type == "f"]
    formulas = " ".join(getattr(cell.value, "text", cell.value) for cell in cells)
    assert "LOOKUP" in formulas
    assert set(re.findall(r"([\w.]+)\(", formulas)) <= OF_EXCEL_2007
    assert not re.search("µ|south", formulas)


def test_a_model_whose_new_sites_need_calibrating_says_so_everywhere():
    model = case("sites").model
    files = files_of(model, 1)
    read_me = pd.read_excel(io.BytesIO(files[WORKBOOK]), "Read me", engine="calamine").iloc[:, 0].dropna()
    for text in (words(page_of(model)), export_note(model), files[SCRIPT].decode(), " ".join(read_me)):
        assert "a new site needs calibrating" in text
    by_site = pd.read_csv(io.BytesIO(files[POINTS_BY_SITE]), sep="\t")
    assert by_site.query("site == 'north'")["value"].tolist() == model.at_site("north").points["value"].tolist()


def test_with_clinical_predictors_the_exports_are_said_to_be_the_panel_alone():
    model = study("two", "normal", clinical=pd.DataFrame({"age": 40.0 + np.arange(N) % 37})).model
    assert Recipe.of(model).notes == ["This is the panel alone, without age. `arise-jax predict` can use both."]
    assert "the panel alone, without age" in words(page_of(model))


def _rarefied():
    model = case("first is positive, ratio").model
    return replace(model, steps=tuple(step._replace(depth=1000.0) for step in model.steps))


@pytest.mark.parametrize(
    ("make", "reason", "files"),
    [
        (lambda: study("two", "normal", classifier=GaussianNB()).model, "no scorecard", []),
        (lambda: load_model(Path(__file__).parents[1] / "released/models/format_2_continuous_clr"), "older format", []),
        (lambda: study("two", "normal", batch=np.arange(N) % 2).model, "adjusts each value for batch", [POINTS]),
        (_rarefied, "thins each sample's counts", [POINTS]),
    ],
    ids=["own", "older", "adjusted", "rarefied"],
)
def test_a_model_that_cannot_be_exported_says_why(make, reason, files):
    model = make()
    assert list(files_of(model, 1)) == files
    for text in (export_note(model), words(page_of(model))):
        assert reason in text
        assert "run the study again" in text


def test_the_command_shows_each_features_points(tmp_path):
    model, plate = case("survival, difference")
    save_model(model, tmp_path / "model.json")
    plate.iloc[8:20].drop(columns="site").to_csv(tmp_path / "samples.csv")
    done = CliRunner().invoke(app, ["predict", str(tmp_path / "model.json"), str(tmp_path / "samples.csv"), "--points"])
    table = pd.read_csv(io.StringIO(done.stdout), sep="\t")
    points = table[[f"points_{name}" for name in model.features]]
    assert points.sum(axis=1).tolist() == pytest.approx(model.predict(plate.iloc[8:20])["score"].tolist())
