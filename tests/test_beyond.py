"""Values beyond a limit are low or high: in files, in the folds, and for new samples."""

import warnings
from functools import cache

import numpy as np
import pandas as pd
import pytest

from arise_jax import InputError, calibrate_model, load_model, read_data, save_model
from arise_jax.data.audit.technical import outliers
from arise_jax.data.beyond import HIGH, LOW, StandIns, just_beyond, marked, measured, sides_at_limit, sides_of
from arise_jax.data.cohort import Cohort
from arise_jax.data.preparation.learned import PanelScaling, for_selection
from arise_jax.data.preparation.terms import Term
from arise_jax.io.cells.limits import limit_in
from arise_jax.io.containers import delimited
from arise_jax.io.exports.rules import SPELLINGS
from arise_jax.model.familiarity import is_in_other_units
from tests.exports.cases import case, samples

AMOUNTS, CT, LOGARITHMS = [3.5, 120.25, 0.75, 9], [24.5, 31.25, 28.75, 26], [-3.5, 1.25, -0.75, 2]


def table(cells, others=None, separator="\t"):
    others = others or [2.5 + row * row for row in range(len(cells))]
    rows = [[f"S{row}", "ab"[row % 2], cell, others[row]] for row, cell in enumerate(cells)]
    return "\n".join(separator.join(map(str, row)) for row in [["sample", "group", "IL6", "TNF"], *rows])


@pytest.fixture
def read(tmp_path):
    def read(text, label="group", **options):
        (tmp_path / "table.txt").write_text(text, "utf-8")
        return read_data(tmp_path / "table.txt", label, **options)

    return read


def actions(data):
    return {(one.code, one.action) for one in data.findings}


def test_a_limit_with_a_number_is_that_number(read):
    cells = {"<0.5": 0.5, "< 0,25": 0.25, "≤0.1": 0.1, ">1000": 1000, ">= 2e3": 2000, "*27.1": 27.1, "<2 pg/mL": 2}
    data = read(table([*AMOUNTS, *cells]))
    assert data.X["IL6"].tolist() == pytest.approx([*AMOUNTS, *cells.values()], rel=1e-12)
    assert sides_at_limit(data.X["IL6"].to_numpy()).tolist() == [0] * 4 + [LOW] * 3 + [HIGH, HIGH, 0, LOW]
    assert actions(data) == {("beyond-limit", "mended")}
    assert read(table(["3", "<0,5", "12", ">1.000"], [1, 5, 9, 7], ";")).X["IL6"].tolist() == pytest.approx(
        [3, 0.5, 12, 1000]
    )


@pytest.mark.parametrize("numbers", [AMOUNTS, LOGARITHMS, []])
def test_a_limit_without_a_number_lies_beyond_the_measurements(read, numbers):
    low, high = ["<LOD", "< lloq", "BLQ", "BDL", "OOR <", "below detection limit", "ND"], [">ULOQ", "OOR >"]
    values = read(table([*low, *numbers, *high]), zeros_missing=True).X["IL6"].to_numpy()
    assert sides_of(values).tolist() == [LOW] * len(low) + [0] * len(numbers) + [HIGH] * len(high)
    assert values[: len(low)].max() < values[len(low) :].min()
    assert values[-len(high) :].min() > values[: -len(high)].max()


@pytest.mark.parametrize("layout", ["columns", "long", "workbook", "pieces"])
def test_undetermined_is_a_high_ct_in_every_layout(tmp_path, monkeypatch, layout):
    numbers = pd.DataFrame(np.random.default_rng(0).uniform(20, 35, (12, 30)).round(2)).add_prefix("g")
    numbers.index = pd.Index([f"{'ab'[row % 2]}_{row}" for row in range(12)], name="sample")
    is_undetected = (numbers > 30).assign(g3=True)
    cells, file = numbers.astype(object).mask(is_undetected, "Undetermined"), tmp_path / "plate.csv"
    if layout == "long":
        cells.rename_axis(columns="gene").stack().rename("Ct").to_csv(file)
    elif layout == "workbook":
        pytest.importorskip("python_calamine")
        cells.to_excel(file := tmp_path / "plate.xlsx")
    else:
        cells.T.to_csv(file, index_label="gene")
    if layout == "pieces":
        for name, size in [("FIRST_BYTES", 200), ("PIECE_BYTES", 600), ("LAST_BYTES", 40)]:
            monkeypatch.setattr(delimited, name, size)
    data = read_data(file, label_pattern="^(a|b)_")
    np.testing.assert_allclose(data.X, numbers.mask(is_undetected, 40))
    assert f"Read {is_undetected.to_numpy().sum()} cells ('Undetermined')" in data.findings[0].message


@pytest.mark.parametrize(
    "cells", [["M", "F", "Undetermined", "ND"], ["<40", "40-60", ">60", "<40"], ["<50", ">=50"] * 2]
)
def test_such_words_among_categories_make_no_feature(read, cells):
    text = table(cells, AMOUNTS)
    turned = "\n".join(map("\t".join, zip(*(line.split("\t") for line in text.splitlines()), strict=True)))
    for data in (read(text), read(turned)):
        assert (data.X.columns.tolist(), data.findings) == (["TNF"], [])


def test_the_users_missing_counts_but_is_doubted(read):
    data = read(table([*CT, "Undetermined", ">40", 40], CT * 2), missing=["Undetermined", ">40"])
    assert data.X["IL6"].isna().tolist() == [False] * 4 + [True, True, False]
    assert actions(data) == {("beyond-limit", "doubted")}


@pytest.mark.parametrize(("numbers", "word", "right"), [(AMOUNTS, "Undetermined", "<LOD"), (CT, "ND", "Undetermined")])
def test_a_word_that_does_not_suit_the_numbers_stops(read, numbers, word, right):
    with pytest.raises(InputError, match=f"write {right} in those cells.*limit-side"):
        read(table([word, *numbers * 3], numbers * 4))
    assert actions(read(table([right, *numbers * 3], numbers * 4))) == {("beyond-limit", "mended")}
    assert read(table([word, *numbers * 3], numbers * 4), accept=["limit-side"]).X.notna().all(axis=None)


def test_a_clinical_column_has_limits_too_but_bands_of_age_are_categories(read):
    values = read(table([*AMOUNTS, "<0.5", "<LOD", ">ULOQ"]), clinical=["IL6"]).clinical["IL6"].to_numpy()
    assert (values[4].round(9), sides_of(values[5:]).tolist(), values[6] > 120.25) == (0.5, [LOW, HIGH], True)
    assert read(table(["<50", ">=50"] * 2), clinical=["IL6"]).clinical["IL6"].tolist() == ["<50", ">=50"] * 2
    with pytest.raises(InputError, match="'ND' on line 6"):
        read(table([*AMOUNTS, "ND"]), clinical=["IL6"])
    with pytest.raises(InputError, match="'>60' on line 6"):
        read(table([*AMOUNTS, ">60"]), label=None, value="IL6")


def test_the_workbooks_words_are_the_readers():
    spaced = {"NOTDETECTED": "NOT DETECTED"}
    for kind, words in SPELLINGS.items():
        assert {limit_in(spaced.get(word, word)).kind for word in words} == {kind}


def test_points_that_may_separate_thousands_stop_among_whole_counts(read):
    counts = table(["16.923", 950, "1.200", 87, "2.417"], [312, "4.051", 45, "12.880", 700])
    with pytest.raises(InputError, match=r"16\.923.*decimal=','"):
        read(counts)
    assert read(counts, decimal=",").X["IL6"].tolist() == [16923, 950, 1200, 87, 2417]
    assert actions(read(table(["16.923", 950], [3, 11]))) == {("decimal-mark", "doubted")}
    # Each quantity keeps to one form.
    assert not read(table(["16.923", "9.500", "1.200", "8.712"], [31, 64, 45, 70])).findings


def test_ordinary_numbers_have_no_mark():
    rng = np.random.default_rng(0)
    values = rng.lognormal(0, 5, 100_000)
    assert not sides_of(np.r_[values, values.round(2), values.round(1).cumsum(), 0, 40, np.nan, np.inf]).any()


@pytest.mark.parametrize("centre", [-5.0, 0.3, 25.0, 1e6])
def test_a_training_set_learns_its_stand_ins_from_its_own_measurements(centre):
    rng = np.random.default_rng(0)
    values, sides = centre + rng.normal(size=(30, 3)), rng.choice([LOW, 0, 0, HIGH], (30, 3))
    train, y, results = np.arange(20), np.arange(30) % 2, []
    for held_out, number in [(0, 1.0), (1000, 77.0)]:
        X = marked(np.where(sides == 0, values + held_out * (np.arange(30) >= 20)[:, None], number), sides)
        cohort = Cohort.of(X, y, None)
        scaling, learned = PanelScaling.learn(cohort, np.arange(3), train, standardises=False)
        np.testing.assert_array_equal(for_selection(cohort, train).X[train], learned)
        results.append(np.r_[learned.ravel(), scaling.apply_to_rows(cohort, np.arange(3), cohort.all_rows)[sides != 0]])
    np.testing.assert_array_equal(*results)
    low, high = StandIns.of(learned)
    assert (low < np.nanmin(measured(learned), axis=0)).all()
    assert (high > np.nanmax(measured(learned), axis=0)).all()


@cache
def _plate(name):
    model, plate = case(name)
    plate = plate.iloc[7:19].drop(columns="site").astype(object).rename_axis("sample")
    plate.loc["s7", model.features], plate.loc["s8", model.features] = "<LOD", ">ULOQ"
    plate.loc["s9", model.features], plate.loc["s10", model.features] = ">99999", "<99999"
    return model, plate


@pytest.mark.xdist_group("exports")  # whose models it shares
@pytest.mark.parametrize("name", ["plain", "logistic, zeros missing", "first is positive, ratio"])
def test_a_new_sample_gets_the_last_knots_points_alone_as_in_a_plate(tmp_path, name):
    model, plate = _plate(name)
    save_model(model, tmp_path / "model")
    model = load_model(tmp_path / "model")

    def predicted(rows):
        plate.loc[rows].to_csv(tmp_path / "new.csv")
        X = read_data(tmp_path / "new.csv", features=model.required_features, zeros_missing=model.zeros_missing).X
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            return model.predict(X, points=True, accept=["limit-side"]).select_dtypes(float)

    together = predicted(plate.index)
    for sample in ("s7", "s8", "s9"):
        pd.testing.assert_frame_equal(predicted([sample]), together.loc[[sample]])
    points = together.filter(like="points_").to_numpy()
    ends = model.scorecard.points[..., [0, -1]].transpose(2, 1, 0).reshape(2, -1)
    np.testing.assert_allclose(points[:2], ends, atol=1e-6)
    np.testing.assert_allclose(points[2], ends[1], atol=1e-6)
    if name == "plain":
        # A lower limit that lies far above all training values is in other units.
        assert np.isnan(points[3]).all()


def test_a_limit_is_no_outlier_and_no_sign_of_other_units():
    values = np.random.default_rng(0).uniform(2, 9, (30, 4))
    for number, n_findings in [(1000, 1), (just_beyond(1000, HIGH), 0)]:
        values[0, 0] = number
        cohort = Cohort.of(values, np.arange(30) % 2, None)
        assert len(list(outliers(cohort, cohort))) == n_findings
    psa = np.array([0.01, just_beyond(0.01, LOW), just_beyond(500, LOW)])
    assert is_in_other_units(Term.of(pd.Series(values[:, 1], name="PSA")), psa).tolist() == [True, False, True]


@pytest.mark.xdist_group("exports")
def test_a_calibrated_model_has_stand_ins_on_its_own_scale():
    X, outcomes, _ = samples("normal", 40, seed=2)
    X = X + 100
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        model = calibrate_model(case("plain").model, X.mask(X > 127, float(marked(40.0, HIGH))), outcomes["two"])
        new = pd.DataFrame(marked(np.full((1, X.shape[1]), 40.0), HIGH), columns=X.columns)
        points = model.predict(new, points=True).filter(like="points_").to_numpy()
    np.testing.assert_allclose(points[0], model.scorecard.points[0, :, -1])
