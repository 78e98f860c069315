"""Labels, survival, quantities and sites."""

import numpy as np
import pytest

from arise_jax import InputError, read_data
from arise_jax.data.audit.leaks import leaking_features
from arise_jax.data.audit.technical import unknown_classes
from arise_jax.data.cohort import Cohort


@pytest.fixture
def read(saved):
    def read(cells, name="status", months=("5", "12.5", "3", "40"), **options):
        rows = zip("pqrs", cells, months, "xxyy", "7193", strict=True)
        text = "\n".join(map(",".join, [("id", name, "months", "centre", "ALB"), *rows]))
        return read_data(saved(text), **options or {"time": "months", "event": name})

    return read


@pytest.mark.parametrize(
    ("event", "none"),
    [("1", "0"), ("1.0", "0.0"), ("TRUE", "FALSE"), ("Dead", "alive"), ("1:DECEASED", "0:LIVING"), ("yes", "no")],
)
def test_spellings_of_an_event(read, event, none):
    data = read([event, none, none, event])
    assert data.y.to_dict("list") == {"status": [True, False, False, True], "months": [5, 12.5, 3, 40]}
    assert data.X.columns.tolist() == ["ALB"]
    assert "2 events" in data.notes[0]


@pytest.mark.parametrize(
    ("cells", "name", "message"),
    [("2112", "status", "holds 1 and 2"), ("ABBA", "status", "not clear which"), ("1001", "censored", "could mean")],
)
def test_an_unclear_event_must_be_named(read, cells, name, message):
    with pytest.raises(InputError, match=f"{message}.*`event_values`"):
        read(cells, name)
    assert read(cells, name, time="months", event=name, event_values=[cells[0]]).y[name].tolist() == [1, 0, 0, 1]
    with pytest.raises(InputError, match="is not among the values"):
        read(cells, name, time="months", event=name, event_values=["7"])


def test_unknown_outcomes(read):
    given = {"cells": ["1", "[Not Available]", "0", "1"], "months": ["5", "6", "NA", "8"]}
    with pytest.raises(InputError, match=r"'status' is missing for 1 sample, first on line 3.*`drop_unknown`"):
        read(**given)
    data = read(**given, time="months", event="status", drop_unknown=True)
    assert data.y["months"].to_dict() == {"p": 5, "s": 8}
    assert "2 samples whose outcome is missing: 'q', 'r'" in " ".join(data.notes)


def test_a_quantity_and_sites(read):
    data = read("abab", value="months", site="centre")
    assert (data.y.tolist(), data.sites.tolist(), list(data.X)) == ([5, 12.5, 3, 40], list("xxyy"), ["ALB"])
    with pytest.raises(InputError, match=r"`value` needs numbers.*`label`"):
        read("abab", value="status")


@pytest.mark.parametrize(
    ("options", "message"),
    [({"time": "months"}, "two columns"), ({"label": "status", "value": "months"}, "not both")],
)
def test_one_whole_outcome_is_needed(read, options, message):
    with pytest.raises(InputError, match=message):
        read("0101", **options)


@pytest.mark.parametrize("spelling", ["[Not Available]", "[Unknown]", "not reported", "'--", "#N/A", "n/a"])
def test_spellings_of_a_missing_label(read, spelling):
    with pytest.raises(InputError, match="missing for 1 sample"):
        read(["a", spelling, "b", "a"], label="status")
    assert read(["a", spelling, "b", "a"], label="status", drop_unknown=True).y.tolist() == ["a", "b", "a"]


def test_signs_and_none_are_classes_and_unknown_gets_a_warning(read):
    assert read(["-", "+", "None", "Na"], label="status").y.nunique() == 4
    data = read(["a", "b", "Unknown", "a"], label="status")
    assert [finding.found for finding in unknown_classes(Cohort.of(data.X, data.y).outcome)] == [
        "'Unknown' counts as a class."
    ]


def test_two_ways_to_store_an_accent_are_one_class(read):
    assert read(["t\u00e9", "te\u0301", "b", "b"], "\u00e9tat", label="e\u0301tat").y.nunique() == 2


@pytest.mark.parametrize("slip", ["case.", "ｃａｓｅ", "case\u200b"])
def test_slips_do_not_make_a_class(read, slip):
    with pytest.raises(InputError, match="differ only in spelling"):
        read(["case", slip, "b", "b"], label="status")


def test_copies_of_the_outcome(saved):
    def copies(data, kind):
        return [one.features for one in leaking_features(Cohort.of(data.X, data.y, kind=kind), np.zeros(0, int))]

    text = "name¦a1¦b1¦a2¦b2¦a3¦b3\nLabel¦0¦1¦0¦1¦0¦1\nill¦2¦5¦2¦5¦2¦5\nALB¦2¦5¦2¦5¦2¦6\nflat¦1¦1¦1¦1¦1¦1\n"
    data = read_data(saved(text), label_pattern=r"([ab])\d")
    assert data.X.columns.tolist() == ["ill", "ALB", "flat"]
    assert copies(data, "classes") == [("ill",)]
    text = "years,months,ALB\n" + "".join(f"{age},{12 * age},{age % 5}\n" for age in (3, 9, 4, 20, 11, 7))
    assert copies(read_data(saved(text), value="years"), "continuous") == [("months",)]
