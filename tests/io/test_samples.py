"""Follow-up as it is recorded, and the choice of samples. The messages that advise an option are in `advice/`."""

from io import StringIO

import numpy as np
import pandas as pd
import pytest

from arise_jax import InputError, read_data
from arise_jax.io.samples.losses import bands_of_values, uneven_loss
from tests.io.follow_up import (
    DAYS,
    DEAD,
    END,
    GROUP,
    IDS,
    START,
    STATUS,
    SURVIVAL,
    N,
    changed,
    has_follow_up,
    has_samples,
    sheet,
    table,
)

ROWS = np.arange(N)
DATED = {"time": "seen", "start": "diagnosed", "event": "status"}
DIAGNOSES = ["GC", "BN", "HE", "QC"] * 6


@pytest.fixture
def read(saved):
    def read(options, **columns):
        return read_data(saved(table(**columns)), **options)

    return read


@pytest.fixture
def join(saved):
    def join(sheet_text, matrix_text=None, **options):
        return read_data(saved(matrix_text or table()), samples=saved(sheet_text, "sheet.csv"), **options)

    return join


def codes(data):
    return [(finding.code, finding.action) for finding in data.findings]


def test_the_first_time_with_a_value_counts(read):
    columns = {"status": STATUS, "death": changed(DAYS, ~DEAD, -9), "contact": np.where(DEAD, 1, DAYS)}
    data = read({"time": ["death", "contact"], "event": "status", "missing": [-9]}, **columns)
    assert has_follow_up()(data)
    assert "The time is 'death' for 16 samples, or else 'contact' for 8 samples." in data.notes
    with pytest.raises(InputError, match="different units"):
        read({"time": ["days_to_death", "followup_months"], "event": "status"})


def test_an_uneven_drop_stops_unless_it_is_accepted(read):
    columns, options = {"status": STATUS, "days": changed(DAYS, ~DEAD, "")}, SURVIVAL | {"drop_unknown": True}
    with pytest.raises(InputError, match="would bias the result"):
        read(options, **columns)
    data = read(options | {"accept": ["uneven-loss"]}, **columns)
    assert has_follow_up(ROWS[~DEAD])(data)
    assert data.findings[0].accepted


def test_a_loss_at_random_is_seldom_called_uneven():
    rng, bands = np.random.default_rng(0), [bands_of_values(pd.Series(GROUP, name="group"))]
    assert sum(uneven_loss(rng.random(N) < 0.3, bands) is not None for _ in range(100)) <= 5


@pytest.mark.parametrize(
    "form",
    ["%Y-%m-%d", "%Y-%m-%dT%H:%M:%S", "%Y%m%d", "%d%m%Y", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%d%b%Y", "%B %d, %Y"],
)
def test_dates(read, form):
    assert has_follow_up()(read(DATED, status=STATUS, diagnosed=START.dt.strftime(form), seen=END.dt.strftime(form)))


def test_dates_in_a_workbook_of_which_some_have_lost_their_format(tmp_path):
    pytest.importorskip("python_calamine")
    pytest.importorskip("openpyxl")
    seen = changed(END, [0], (END[0] - pd.Timestamp("1899-12-30")).days)
    cells = {"sample": IDS, "status": STATUS, "diagnosed": START, "seen": seen, "ALB": ROWS * 11 % N + 0.5}
    pd.DataFrame(cells).to_excel(tmp_path / "book.xlsx", index=False)
    assert has_follow_up()(read_data(tmp_path / "book.xlsx", **DATED))


def half_converted(dates):
    """As an American spreadsheet saves day-first text."""
    return np.where(dates.dt.day <= 12, dates.dt.strftime("%Y-%d-%m"), dates.dt.strftime("%d/%m/%Y"))


@pytest.mark.parametrize(
    ("seen", "message"),
    [
        (changed(END, [2], "2001-01-01"), "'seen' is before 'diagnosed' for 1 sample, first on line 4"),
        (changed(END, [2], "2019-02-30"), "has '2019-02-30' on line 4"),
        (changed(END, [2], "2019"), "has '2019' on line 4"),
        (changed(END, [2, 3], ["25/12/2020", "12/25/2020"]), "Write them all in one way"),
        (half_converted(END), "swapped the day and the month"),
        (DAYS, "holds no dates"),
    ],
)
def test_wrong_dates(read, seen, message):
    with pytest.raises(InputError, match=message):
        read(DATED, status=STATUS, diagnosed=START, seen=seen)


@pytest.mark.parametrize("seen", [END.dt.strftime("%Y%m%d"), END.dt.strftime("%Y%m"), END.dt.year])
def test_dates_are_no_durations(read, seen):
    with pytest.raises(InputError, match="runs from a start"):
        read({"time": "seen", "event": "status"}, status=STATUS, seen=seen)


def test_ages_at_the_start_and_the_end(read):
    assert has_follow_up()(read(DATED, status=STATUS, diagnosed=50 + ROWS, seen=50 + ROWS + DAYS))


def test_event_words_need_no_option(read):
    status = changed(STATUS, [0, 1, 2, 3], ["DEAD.", "Lost to follow-up", "1E+00", "Unknown"])
    assert has_follow_up([3])(read(SURVIVAL | {"drop_unknown": True}, status=status, days=DAYS))


def test_rows_that_agree_are_one_sample(join):
    barcodes = [f"TCGA-AB-00{row:02}" for row in ROWS]
    first = pd.DataFrame({"case": barcodes, "status": STATUS, "days": DAYS, "treatment": "drug"})
    second = first.assign(
        status=changed(STATUS, [0, 1], ["", "ALIVE"]), days=first["days"].map("{}.0".format), treatment="ray"
    )
    matrix = pd.read_csv(StringIO(table())).assign(sample=[f"{one}-01A" for one in barcodes])
    for options in ({}, {"where": "treatment!=ray"}):
        data = join(pd.concat([second, first]).to_csv(index=False), matrix.to_csv(index=False), **SURVIVAL, **options)
        assert has_follow_up()(data)


def test_the_matrix_may_repeat_a_row_but_not_an_id_alone(saved):
    text = table(status=STATUS, days=DAYS)
    again = text.splitlines()[1]
    assert has_follow_up()(read_data(saved(f"{text}{again}\n"), **SURVIVAL))
    with pytest.raises(InputError, match="'P00' is repeated in the matrix"):
        read_data(saved(f"{text}{again}1\n"), **SURVIVAL)


def test_a_join_that_loses_one_outcome(join):
    described = sheet(group=GROUP)
    of_cases = "".join(
        line for line, kept in zip(table().splitlines(True), [True, *DEAD | (ROWS < 3)], strict=True) if kept
    )
    assert codes(join(described, of_cases, label="group")) == [("uneven-loss", "doubted")]
    assert not join(described, of_cases, label="group", classes=["case"]).findings
    with pytest.raises(InputError, match=r"lacks 8 of the 8 samples whose 'group' is 'control'.*spell them alike"):
        join(sheet(sample=np.where(DEAD, IDS, [f"healthy {row}" for row in ROWS]), group=GROUP), label="group")
    deaths = pd.DataFrame({"sample": IDS, "status": STATUS, "days": DAYS})[DEAD].to_csv(index=False)
    with pytest.raises(InputError, match=r"The sheet lacks 8 samples.*'Dead' for all the others"):
        join(deaths, **SURVIVAL)


@pytest.mark.parametrize("code", ["-9", "-9.0", "−9"])
def test_a_code_is_missing_in_every_column(read, code):
    columns = {"group": changed(1 * DEAD, [0], code), "age": changed(40 + ROWS, [1], code)}
    options = {"label": "group", "clinical": ["age"], "missing": ["-9"], "drop_unknown": True}
    data = read(options, **columns)
    assert data.y.tolist() == DEAD[1:].tolist()
    assert data.clinical["age"].isna().tolist() == (ROWS[1:] == 1).tolist()
    assert len(read({"value": "age", "missing": [-9.0], "drop_unknown": True}, **columns).y) == N - 1
    with pytest.raises(InputError, match="'age' is missing for 1 sample"):
        read(options | {"clinical": [], "group": "age"}, **columns)


def test_a_code_is_missing_in_the_sheet_but_may_be_an_id(join):
    matrix, described = "gene,98,99,100\nALB,99,2,3\n", "id,days\n98,5\n99,7\n100,99\n"
    data = join(described, matrix, value="days", missing=["99"], drop_unknown=True)
    assert data.y.to_dict() == {"98": 5, "99": 7}
    assert data.X["ALB"].isna().tolist() == [True, False]


def test_an_infinite_age_is_missing(read):
    data = read({"label": "group", "covariates": ["age"]}, group=GROUP, age=changed(40 + ROWS, [1], "inf"))
    assert data.covariates["age"].isna().tolist() == (ROWS == 1).tolist()
    assert "'age' is infinite for 'P01', and so counts as missing there." in data.notes


TISSUES = ["liver", "Liver", "gut, small", "skin"] * 6
DESCRIBED = {"group": GROUP, "tissue type": TISSUES, "age": changed(40 + ROWS, [0], "NA"), "seen": START}


@pytest.mark.parametrize(
    ("where", "kept"),
    [
        ("tissue type=liver", ROWS % 4 < 2),
        (" `tissue type` == 'liver' ", ROWS % 4 < 2),
        ("tissue type!=liver", ROWS % 4 > 1),
        ("tissue type=gut, small,skin", ROWS % 4 > 1),
        ("tissue type=gut*", ROWS % 4 == 2),
        ("age>=50", ROWS >= 10),
        ("age < 50", (ROWS < 10) & (ROWS > 0)),
        ("age=41.0,NA", ROWS < 2),
        ("age!=41", ROWS != 1),
        (["age>50", "tissue type=skin"], (ROWS > 10) & (ROWS % 4 == 3)),
        ("seen<2016-01-01", ROWS < 9),
        ("sample!=P03", ROWS != 3),
    ],
)
def test_conditions(join, where, kept):
    assert has_samples(kept)(join(sheet(**DESCRIBED), label="group", where=where))


def test_a_conditions_column_is_no_feature_but_may_still_name_the_samples_or_patients(read):
    data = read(
        {"label": "group", "where": ["age>41", "mouse!=m11", "sample!=P02"]},
        **DESCRIBED,
        mouse=[f"m{row // 2}" for row in ROWS],
    )
    assert (list(data.X), data.X.index[0], data.groups.nunique()) == (["ALB"], "P03", 10)


@pytest.mark.parametrize("asked", ["keep", "features"])
def test_a_conditions_column_stays_a_feature_if_it_is_asked_for(read, asked):
    data = read({"label": "group", "where": "ALB>20", asked: ["ALB"]}, group=GROUP)
    assert sorted(data.X["ALB"]) == [20.5, 21.5, 22.5, 23.5]


@pytest.mark.parametrize(
    ("where", "message"),
    [
        ("liver", "a column, a sign and a value"),
        ("tisue type=liver", "Did you mean 'tissue type'"),
        ("tissue type=liver,lung", "No sample has 'lung'.*'liver'"),
        ("tissue type!=lung", "No sample has 'lung'"),
        ("age>100", "No sample is left that meets 'age>100'"),
        ("age>__import__('os')", "needs a number or a date"),
        ("tissue type>3", "cannot be compared with 'liver' on line 2"),
    ],
)
def test_wrong_conditions(read, where, message):
    with pytest.raises(InputError, match=message):
        read({"label": "group", "where": where}, **DESCRIBED)


@pytest.mark.parametrize(
    "classes", [["GC", "other=BN,HE"], ["other = BN", "other=HE", "GC"], {"GC": "GC", "other": ["BN", "HE"]}]
)
def test_merged_classes(read, classes):
    assert read({"label": "dx", "classes": classes}, dx=DIAGNOSES).y.tolist() == ["GC", "other", "other"] * 6


def test_labels_may_hold_the_signs_of_a_merge(read):
    labels = ["ER=1", "ductal, NOS", "ER=0", "lobular"] * 6
    data = read({"label": "dx", "classes": ["ER=1", "rest=ductal, NOS,ER=0"]}, dx=labels)
    assert data.y.tolist() == ["ER=1", "rest", "rest"] * 6


@pytest.mark.parametrize(
    ("classes", "message"),
    [
        (["GC", "other=BN,EH"], "'EH' is not among"),
        (["a=GC,BN", "b=BN"], "in both"),
        (["GC", "other="], "needs a name"),
    ],
)
def test_wrong_merges(read, classes, message):
    with pytest.raises(InputError, match=message):
        read({"label": "dx", "classes": classes}, dx=DIAGNOSES)


def test_new_samples_may_lack_a_label_of_the_merge_or_have_it_merged(read):
    options = {"label": "dx", "classes": ["GC", "other=BN,HE"], "features": ["ALB"]}
    assert read(options, dx=["GC", "HE", "other"] * 8).y.tolist() == ["GC", "other", "other"] * 8
    with pytest.raises(InputError, match="'BN' is not among"):
        read(options, dx=["GC", "HE", "benign"] * 8)
