import csv
import gzip
import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from arise_jax import read_data
from arise_jax.support.writing import to_tsv

CLEAN = "sample,class,Müller,b\ns1,x,1.5,1200\ns2,y,-0.25,\ns3,x,3e-2,7\n"
EXPECTED = pd.DataFrame({"Müller": [1.5, -0.25, 0.03], "b": [1200, np.nan, 7]})


@pytest.fixture
def read(tmp_path):
    def read(content, name="table.csv", **options):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_data(tmp_path / name, options.pop("label", "class"), **options)

    return read


SAVED = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "thousands": CLEAN.replace("1200", '"1,200"'),
    "thousands with points": CLEAN.replace(",", ";").replace(".", ",").replace("1200", "1.200"),
    "R's short header": CLEAN.removeprefix("sample,"),
    "R's spaces": CLEAN.removeprefix("sample,").replace(",\n", ",NA\n").replace(",", " "),
    "title": "Study 12, final\n\n" + CLEAN,
    "padded title": "Study 12,,,\n,,,\n" + CLEAN + ",,,\nExported today,,,\n",
    "separator hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "trailing commas": CLEAN.replace("\n", ",\n"),
    "trailing commas below the header": CLEAN.replace("\n", ",\n").replace("b,\n", "b\n"),
    "spaces": CLEAN.replace(",", " , "),
    "Windows line ends": CLEAN.replace("\n", "\r\n"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "Windows encoding": CLEAN.encode("cp1252"),
    "UTF-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "spelled missing": CLEAN.replace(",\n", ",#N/A\n"),
    "real minus": CLEAN.replace("-0", "−0"),
    "IDs that Python reads as numbers": CLEAN.replace("sample", "tube").replace("\ns", "\n1_"),
    "samples in columns": "id,s1,s2,s3\nclass,x,y,x\nMüller,1.5,-0.25,0.03\nb,1200,NA,7\n",
}


@pytest.mark.parametrize("form", SAVED)
def test_files_as_people_save_them(read, form):
    table = read(SAVED[form])
    pd.testing.assert_frame_equal(table.X.reset_index(drop=True), EXPECTED)
    assert table.y.tolist() == ["x", "y", "x"]
    assert table.notes[0] == "Read 3 samples, 2 features, 2 classes (x: 2, y: 1) and 1 missing cell."


@pytest.mark.parametrize("delimiter", ",;\t")
@pytest.mark.parametrize("column", [0, 1, 3])
@pytest.mark.parametrize("quoted_rows", [[5], [5, 6], [3, 8]])
def test_a_stray_quote_swallows_no_rows(read, delimiter, column, quoted_rows):
    rows = [["sample", "class", "gene", "note"], *([f"s{i}", "xy"[i % 2], f"{i * i}", "ok"] for i in range(10))]
    for row in quoted_rows:
        rows[row][column] = '"' + rows[row][column]
    with pytest.raises(ValueError, match="A quote opens before"):
        read("\n".join(map(delimiter.join, rows)))


def test_a_note_may_have_line_breaks(read):
    table = read('sample,class,gene,note\ns1,x,1,"thawed, twice\n\nsee log"\ns2,y,5,\ns3,x,2,ok\n')
    assert table.X["gene"].tolist() == [1, 5, 2]


def test_gzip(read):
    pd.testing.assert_frame_equal(
        read(gzip.compress(CLEAN.encode()), "table.csv.gz").X.reset_index(drop=True), EXPECTED
    )


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "holds no table"),
        (b"PK\x03\x04\x00\x00\x81\x90", "is not text"),
        (CLEAN.replace("class", "Class"), "Did you mean 'Class'"),
        (CLEAN.replace(",b", ",class"), "2 columns are named"),
        (CLEAN.replace(",y,", ",,"), "missing for 1 sample, first on line 3"),
        (CLEAN.replace(",y,", ",X,"), "differ only in spelling: 'x', 'X'"),
        (CLEAN.replace("1200", "clot"), r"'b' must hold numbers, but has 'clot' on line 2.*missing='clot'"),
        (CLEAN.replace("1200", '"1,2"'), "'1,2' on line 2"),
        (CLEAN.replace(",7", ""), "Line 4 has 3 cells"),
        (CLEAN.replace(",7", ",7,8"), "Line 4 has 5 cells"),
        (CLEAN + CLEAN, "on line 5"),
        ("class;a\nx;1,200\ny;17\n", "decimal=','"),
        ("class;a\nx;1.200\ny;17\n", "decimal=','"),
        ("class,site\nx,north\ny,south\n", "no column of numbers"),
    ],
)
def test_mistakes_are_named(read, content, message):
    with pytest.raises(ValueError, match=message):
        read(content)


def test_options_settle_what_the_file_leaves_open(read):
    assert read("class;a\nx;1,200\ny;17\n", decimal=",").X["a"].tolist() == [1.2, 17]
    assert read("class;a\nx;1,200\ny;17\n", decimal=".").X["a"].tolist() == [1200, 17]
    assert read(CLEAN.replace("1200", "clot"), missing=["clot"]).X["b"].isna().tolist() == [True, True, False]
    assert read(CLEAN, drop=["M*"]).X.columns.tolist() == ["b"]
    with pytest.raises(ValueError, match="matches no column"):
        read(CLEAN, drop=["c"])


def test_ids_are_left_out_with_a_note_and_stay_text(read):
    rows = "".join(f"{row},{'0' * (row % 2)}01,{row + 101},{row % 2},{row**2},n\n" for row in range(8))
    content = ",patient_id,tube,class,ID1,site\n" + rows
    table = read(content, id="")
    assert "has only one 'patient_id'" in table.notes[-1]
    assert table.X.columns.tolist() == ["ID1"]
    assert "1 text column: 'site'" in table.notes[-3]
    assert "'patient_id', 'tube'" in table.notes[-2]
    table = read(content, group="patient_id", keep=["tube"])
    assert table.X.columns.tolist() == ["tube", "ID1"]
    assert set(table.groups) == {"01", "001"}


def test_repeated_names_are_told_apart(read):
    table = read("class,a,a (1),a\nx,1,2,3\ny,4,5,6\n")
    assert table.X.iloc[0].to_dict() == {"a (2)": 1, "a (1)": 2, "a (3)": 3}
    assert "repeated name" in table.notes[-1]


def test_names_do_not_become_formulas():
    assert to_tsv(pd.DataFrame({"feature": ["=1+1", "a"], "x": [-1, 2]})) == "feature\tx\n'=1+1\t-1\na\t2\n"


def test_the_column_of_ids_is_not_said_to_be_left_out():
    table = read_data(Path(__file__).parents[2] / "examples/simulated.csv", "subtype")
    assert (table.X.index[0], len(table.notes)) == ("S01", 1)


def test_labels_that_differ_only_in_tabs_or_line_breaks_get_a_message(tmp_path):
    (tmp_path / "table.csv").write_text('class,a,b\n"x\ty",1,5\n"x\ny",3,2\nz,7,1\n', newline="")
    with pytest.raises(ValueError, match="differ only in tabs or line breaks"):
        read_data(tmp_path / "table.csv", "class")
    (tmp_path / "table.csv").write_text("class,a,b\nx  y,1,5\nx y,3,2\nz,7,1\n")
    assert read_data(tmp_path / "table.csv", "class").y.tolist() == ["x y", "x y", "z"]


def test_any_name_stays_one_cell_of_a_tsv():
    names = ["a\rb", "a\nb", "a\r\nb", "a\tb", 'a"b', '"', "plain"]
    text = to_tsv(pd.DataFrame({"x\ry": names, "n": 1}))
    rows = list(csv.reader(io.StringIO(text, newline=""), delimiter="\t"))
    assert rows == [["x\ry", "n"], *([name, "1"] for name in names)]
    assert text.endswith("\nplain\t1\n")


@pytest.mark.parametrize("name", ["Aβ42", "IFN-γ", "µg", "Ã©", "TNF‑α", "白蛋白"])
def test_utf8_is_always_utf8(read, name):
    assert read(CLEAN.replace("Müller", name)).X.columns[0] == name


def test_the_fly_genes_run_and_row_are_features(read):
    rows = zip("xyxyxy", "112233", [310, 7, 0, 95, 12, 48], strict=True)
    table = read("class,run,row\n" + "".join(f"{label},{run},{count}\n" for label, run, count in rows))
    assert table.X.columns.tolist() == ["row"]
    assert read("id,a,b,c\nclass,x,y,x\nrun,30,2,11\nrow,0.5,1,2\n").X.columns.tolist() == ["run", "row"]


@pytest.mark.parametrize("name", ["2-Sep", "Mar-01", "2021-03-01", "01/03/2021", "44256"])
def test_genes_that_became_dates_get_a_warning(read, name):
    table = read(f"id,a,b\nclass,x,y\nTP53,1,2\n{name},3,5\nMYC,8,1\n")
    assert f"with a date for a name: '{name}'" in table.notes[-1]


def test_points_that_may_separate_thousands_get_a_warning(read):
    content = "class\ta\tb\tc\nx\t23.756\t7.804\t950\ny\t110.500\t3.420\t12.001\n"
    assert "If the point separates thousands" in read(content).notes[-1]
    assert read(content, decimal=",").X["a"].tolist() == [23756, 110500]
    assert len(read(content.replace("950", "0.950")).notes) == 1


def test_a_footnote_is_no_sample_but_a_failed_measurement_is(read):
    assert read(CLEAN + "s4,y,,\nNote,see the log,,\n").y.tolist() == ["x", "y", "x", "y"]


@pytest.mark.parametrize("name", ["patient_id", "Mouse ID"])
def test_a_repeated_column_of_patients_does_not_name_the_samples(saved, name):
    rows = [f"m{row // 2},tube{row},{'ab'[row // 4]},{row * 7 % 5}.5" for row in range(8)]
    data = read_data(saved("\n".join([f"{name},tube,kind,ALB", *rows])), "kind")
    assert (data.X.index[1], data.groups.iloc[1]) == ("tube1", "m0")
