"""The workbook and the script give `predict`'s numbers, when LibreOffice and R really run them."""

from functools import cache

import numpy as np
import pandas as pd
import pytest

from arise_jax import read_data
from arise_jax.io.exports import WORKBOOK, export_files
from tests.exports.cases import CASES, N_NEW, REFERENCES, case
from tests.exports.programs import (
    files_of,
    needs_calc,
    needs_r,
    pasted,
    read_results,
    recalculated,
    rscript,
    script_for,
)

pytestmark = pytest.mark.xdist_group("exports")
RATIO, CPM = "first is positive, ratio", "quantity, log-cpm"


def assert_same(found, expected):
    """In every column of `predict`. A sample that only `predict` finds to be off the scale must be flagged."""
    assert found.index.tolist() == expected.index.tolist()
    is_flagged = found["warning"].str.endswith("check the scale") & expected["warning"].str.startswith("off the")
    found, expected = found[~is_flagged], expected[~is_flagged]
    expected = expected.drop(columns=["warning", "standardised"], errors="ignore")
    assert set(found.columns) == {*expected.columns, "warning"}
    has_call = expected.notna().all(axis=1)
    assert has_call.sum() >= len(is_flagged) - 3
    assert found["warning"].str.startswith("no call").tolist() == (~has_call).tolist()
    assert found.loc[~has_call, expected.columns].isna().all(axis=None)
    for name, column in expected[has_call].items():
        if column.dtype.kind == "f":
            assert found.loc[has_call, name].astype(float).tolist() == pytest.approx(column.tolist(), abs=1e-9), name
        else:
            assert found.loc[has_call, name].map(str).tolist() == column.map(str).tolist(), name


@cache
def troubles():
    """Plates with a sample for each trouble, and how its warning must start. Without any, it has its usual call."""
    model, plate = case(RATIO)
    plate, (first, second, *_) = plate.iloc[7:19].astype(object), model.features
    plate.loc["s7", second], plate.loc["s8", "g21"], plate.loc["s9", first] = "Undetermined", "clot", "NA"
    plate.loc["s10", first], plate.loc["s11", first], plate.loc["s12", first] = -3, "#N/A", -99
    plate.loc["s13", model.features] *= 1e18
    plate.loc["s14", REFERENCES], plate.loc["s15", "g10"], plate.loc["s16", first] = 0, "not needed", 1e9
    of_ratio = {
        **{"s7": f"no call: text in {second}", "s8": "no call: text in g21", "s9": "1 missing"},
        **{"s10": f"no call: a negative value in {first}", "s11": "1 missing", "s12": "1 missing"},
        **{"s13": "no call: off the training scale", "s14": "no call: no value", "s15": "", "s16": "1 far"},
    }
    model, whole = case(CPM)
    whole = whole.iloc[7:12]
    counts = whole[model.features].assign(total_count=whole[model.required_features].sum(axis=1))
    counts.loc["s7", "total_count"], counts.loc["s8", "total_count"] = np.nan, 5
    spoiled = whole.astype(object)
    spoiled.loc["s7", "g15"], spoiled.loc["s8", "g15"] = "Undetermined", -2
    sites = case("sites").plate.iloc[7:12].copy()
    sites.loc["s7", "site"], sites.loc["s8", "site"] = "west", np.nan
    model, unclear = case("plain")
    unclear, first = unclear.iloc[7:12].astype(object), model.features[0]
    unclear.loc[["s7", "s8", "s9"], first] = ["<LOD", "ND", 0]
    return {
        "unclear": ("plain", unclear, {"s7": "no call: text", "s8": "no call: text", "s9": "no call: a 0"}),
        "cells": (RATIO, plate, of_ratio),
        "totals": (CPM, counts, dict.fromkeys(["s7", "s8"], "no call: the total count")),
        "other counts": (CPM, spoiled, dict.fromkeys(["s7", "s8"], "no call: ")),
        "new site": (
            "sites",
            sites,
            dict.fromkeys(["s7", "s8"], "no call: the site is not named, or needs calibrating"),
        ),
    }


def assert_troubles(found, trouble):
    name, plate, starts = troubles()[trouble]
    usual = case(name).predicted()["score"]
    assert found.index.tolist() == plate.index.tolist()
    for sample, row in found.iterrows():
        start = starts.get(sample, "")
        assert row["warning"].startswith(start), sample
        assert row.drop("warning").isna().tolist() == [start.startswith("no call")] * (len(row) - 1), sample
        if not start:
            assert (row["warning"], float(row["score"])) == ("", pytest.approx(usual[sample], abs=1e-9)), sample


BEYOND = {
    "survival, difference": ["Undetermined", "No Ct", "undet.", ">40", "< 22,5", "*27.1", "<LOD", "≥ 26", "ND"],
    "four classes, log": ["<LOD", "OOR <", "BLQ", "N.D.", "OOR >", "> ULOQ", ">999", "<=0.5", ">1,000", "<0,005"],
    "pqn": ["<LLOQ", ">ULOQ", "<3"],
}


def with_limits(name):
    """A sample for each word in one feature, one with a word in a reference feature, and three with nothing else."""
    (model, plate), words = case(name), BEYOND[name]
    plate = plate.iloc[7:20].astype(object)
    plate.loc[plate.index[: len(words)], model.features[0]] = words
    plate = pd.concat([plate, plate.iloc[[-1]].set_axis(["outer"])])
    plate.loc["outer", model.features] = ">9000000"
    plate.loc["s17", "g21"], plate.loc["s18", model.features], plate.loc["s19", model.features] = words[0], *words[:2]
    return plate


def assert_limits(found, name, folder):
    plate = with_limits(name)
    plate.to_csv(folder / "limits.tsv", sep="\t", index_label="sample")
    X = read_data(folder / "limits.tsv", features=case(name).model.required_features, accept=["limit-side"]).X
    expected = case(name).predicted(X.assign(site=plate["site"]))
    assert expected.filter(like="score").notna().all(axis=None)
    expected = expected.loc[:, expected.columns.isin(found.columns)]
    assert_same(found, expected if "warning" in expected else expected.assign(warning=""))


TROUBLES = ["unclear", "cells", "totals", "other counts", "new site"]


@pytest.fixture(scope="module")
def sheets(tmp_path_factory):
    contents = {name: files_of(case(name).model, N_NEW)[WORKBOOK] for name in CASES}
    books = {name: pasted(contents[name], case(name).plate) for name in CASES}
    books |= {trouble: pasted(contents[name], plate) for trouble, (name, plate, _) in troubles().items()}
    books |= {f"limits, {name}": pasted(contents[name], with_limits(name)) for name in BEYOND}
    model, plate = case("plain")
    books["absent"] = pasted(contents["plain"], plate.drop(columns=model.features[1]))
    books["repeated"] = pasted(contents["plain"], pd.concat([plate, plate[model.features[2]]], axis=1))
    # One sample too many, after an empty row.
    books["full"] = pasted(export_files(model)[WORKBOOK], case("plain", 384).plate)
    books["full"]["Plate"].insert_rows(12)
    return recalculated(books, tmp_path_factory.mktemp("workbooks"))


@needs_calc
@pytest.mark.parametrize("name", CASES)
def test_the_workbook_gives_the_numbers_of_predict(sheets, name):
    assert_same(sheets[name], case(name).predicted())


@needs_calc
@pytest.mark.parametrize("trouble", TROUBLES)
def test_the_workbook_says_what_is_wrong_with_a_sample(sheets, trouble):
    assert_troubles(sheets[trouble], trouble)


@needs_calc
@pytest.mark.parametrize("name", BEYOND)
def test_the_workbook_reads_values_beyond_a_limit_as_predict_does(sheets, tmp_path, name):
    assert_limits(sheets[f"limits, {name}"], name, tmp_path)


@needs_r
@pytest.mark.parametrize("name", BEYOND)
def test_the_script_reads_values_beyond_a_limit_as_predict_does(tmp_path, name):
    with_limits(name).to_csv(tmp_path / "samples.csv")
    done = rscript(script_for(case(name).model, tmp_path), "samples.csv", folder=tmp_path)
    assert "Warning" not in done.stderr
    assert_limits(read_results(done.stdout), name, tmp_path)


@needs_calc
def test_the_workbook_calls_nothing_while_a_column_is_absent_or_repeated(sheets):
    features = case("plain").model.features
    assert set(sheets["absent"]["warning"]) == {f"no call: the plate lacks the column {features[1]}"}
    assert set(sheets["repeated"]["warning"]) == {f"no call: the plate repeats the column {features[2]}"}
    assert sheets["absent"]["score"].isna().all()


@needs_calc
def test_the_workbook_takes_384_rows_and_says_when_there_are_more(sheets):
    assert_same(sheets["full"], case("plain", 384).predicted().iloc[:-1])
    assert sheets["full"]["warning"].str.endswith("more than 384 samples, and the rest have no results").all()


@needs_r
@pytest.mark.parametrize("name", CASES)
def test_the_script_gives_the_numbers_of_predict(tmp_path, name):
    case(name).plate.to_csv(tmp_path / "samples.csv")
    done = rscript(script_for(case(name).model, tmp_path), "samples.csv", folder=tmp_path)
    assert done.returncode == 0, done.stderr
    assert "Warning" not in done.stderr
    expected = case(name).predicted()
    assert_same(read_results(done.stdout), expected.loc[:, ~expected.columns.str.startswith("points_")])


@needs_r
@pytest.mark.parametrize("trouble", TROUBLES)
def test_the_script_says_what_is_wrong_with_a_sample(tmp_path, trouble):
    name, plate, _ = troubles()[trouble]
    plate.to_csv(tmp_path / "samples.tsv", sep="\t")
    done = rscript(script_for(case(name).model, tmp_path), "samples.tsv", "results.csv", folder=tmp_path)
    assert "samples have no call" in done.stderr
    assert_troubles(read_results((tmp_path / "results.csv").read_text("utf-8"), ","), trouble)


@needs_r
@pytest.mark.parametrize("layout", ["decimal commas", "features in rows"])
def test_the_script_reads_other_layouts(tmp_path, layout):
    (model, plate), path = case("plain"), tmp_path / "samples.csv"
    if layout == "decimal commas":
        path.write_text(plate.to_csv(sep=";", decimal=",") + ";" * plate.shape[1] + "\n\n", "utf-8-sig")
    else:
        plate.T.to_csv(path)
    found = read_results(rscript(script_for(model, tmp_path), path.name, folder=tmp_path).stdout)
    assert found["score"].astype(float).tolist() == pytest.approx(
        case("plain").predicted()["score"].tolist(), nan_ok=True
    )


@needs_r
def test_the_script_can_be_sourced_and_gives_each_features_points(tmp_path):
    name = "four classes, log"
    case(name).plate.to_csv(tmp_path / "samples.csv")
    script_for(case(name).model, tmp_path)
    (tmp_path / "use.R").write_text("""
        source("scorecard.R")
        stopifnot(identical(ls(), "predict_scorecard"))
        x <- utils::read.csv("samples.csv", row.names = 1, check.names = FALSE, encoding = "UTF-8")
        all <- predict_scorecard(x, points = TRUE)
        one <- predict_scorecard(as.matrix(x[9, names(x) != "site"]), points = TRUE)
        stopifnot(identical(unname(unlist(one)), unname(unlist(all[9, ]))))
        all[is.na(all)] <- ""
        header <- paste0('"', gsub('"', '""', names(all)), '"', collapse = "\\t")
        writeLines(c(header, do.call(paste, c(unname(all), sep = "\\t"))), useBytes = TRUE)
    """)
    done = rscript("use.R", folder=tmp_path)
    assert done.stderr == ""
    assert_same(read_results(done.stdout), case(name).predicted())


@needs_r
@pytest.mark.parametrize(
    ("name", "dropped", "more", "message"),
    [
        (RATIO, "g21", [], "lack the column 'g21'"),
        (CPM, "g15", [], "total count in a column 'total_count'"),
        ("sites", "site", [], "new site needs calibrating"),
        ("plain", "site", ["./samples.csv"], "would replace the samples"),
    ],
)
def test_the_script_stops_with_a_reason(tmp_path, name, dropped, more, message):
    case(name).plate.drop(columns=dropped).to_csv(tmp_path / "samples.csv")
    done = rscript(script_for(case(name).model, tmp_path), "samples.csv", *more, folder=tmp_path)
    assert (done.returncode, done.stdout) == (1, "")
    assert message in done.stderr
