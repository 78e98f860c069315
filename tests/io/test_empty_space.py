"""Empty lines, empty ranges and unused columns change nothing that is read, and take no memory."""

import gzip
import tracemalloc

import numpy as np
import pandas as pd
import pytest

from arise_jax import InputError, read_data
from arise_jax.io.containers import delimited, typed

HEADER, *LINES = [
    "sample,group,ALB,CRP",
    *(f"S{row},{'ab'[row % 2]},{row * 7 % 11}.5,{row * row % 7}" for row in range(40)),
]
ALB = [row * 7 % 11 + 0.5 for row in range(40)]


@pytest.fixture(autouse=True)
def _small_pieces(monkeypatch):
    for name, size in [("FIRST_BYTES", 200), ("PIECE_BYTES", 2**15), ("LAST_BYTES", 40)]:
        monkeypatch.setattr(delimited, name, size)


def packed(tmp_path, text, encoding="utf-8", name="table.csv.gz"):
    (file := tmp_path / name).write_bytes(gzip.compress(text.encode(encoding), 1))
    return file


def peak_of(file):
    read_data(packed(file.parent, "\n".join([HEADER, *LINES]), name="first.csv.gz"), "group")  # for the imports
    tracemalloc.start()
    try:
        return read_data(file, "group").X, tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("n_before", "empty", "encoding"),
    [(0, "\n", "utf-8"), (1, "\r\n", "utf-8"), (30, ",,,\n", "utf-8"), (41, " \n", "utf-8"), (30, "\n", "utf-16")],
)
def test_empty_lines_take_no_memory(tmp_path, n_before, empty, encoding):
    lines = [f"{line}\n" for line in [HEADER, *LINES]]
    X, peak = peak_of(packed(tmp_path, "".join([*lines[:n_before], empty * 2**21, *lines[n_before:]]), encoding))
    assert X["ALB"].tolist() == ALB
    assert peak < 2**22  # one number for each empty line would be 2**24


@pytest.mark.parametrize("end", ["\n", "\r"])
def test_a_fault_after_empty_lines_is_on_its_own_line(tmp_path, end):
    text = end.join([HEADER, *LINES, *[""] * 100_000, "S99,a,1,clot", ""])
    with pytest.raises(InputError, match="'clot' on line 100042"):
        read_data(packed(tmp_path, text), "group")


def test_separators_after_each_row_are_no_cells(tmp_path, monkeypatch):
    monkeypatch.setattr("arise_jax.io.cells.text.MOST_CELLS", 5000)
    text = "".join(line + "," * 3000 + "\n" for line in [HEADER, *LINES])
    assert read_data(packed(tmp_path, text), "group").X["ALB"].tolist() == ALB


@pytest.mark.parametrize(
    ("rest", "message"), [("\n", "empty lines of table.csv.gz are past"), ("x", "has a line that is past the limit")]
)
def test_there_are_caps(tmp_path, monkeypatch, rest, message):
    monkeypatch.setattr(delimited, "MOST_EMPTY_BYTES", 2**17)
    monkeypatch.setattr(delimited, "LONGEST_LINE", 2**17)
    with pytest.raises(InputError, match=message):
        read_data(packed(tmp_path, "\n".join([HEADER, *LINES, rest * 2**18])), "group")


@pytest.mark.parametrize("address", ["B5000", "XFD20000"])
def test_a_stray_cell_far_from_a_workbooks_table_is_left_out(tmp_path, address):
    book = pytest.importorskip("openpyxl").Workbook()
    pytest.importorskip("python_calamine")
    book.active.append([])
    for line in [HEADER, *LINES]:
        book.active.append([None, *(float(cell) if cell[0].isdigit() else cell for cell in line.split(","))])
    book.active["E4"], book.active[address] = "#DIV/0!", "checked"
    book.save(tmp_path / "book.xlsx")
    data = read_data(tmp_path / "book.xlsx", "group")
    assert (data.X["ALB"].tolist(), data.X["CRP"].isna().sum(), data.X.shape) == (ALB, 1, (40, 2))
    assert f"Left out row {address.lstrip('BXFD')} below the table." in data.notes


@pytest.mark.parametrize(("unused", "n_describing"), [(0.5, 10**6), ("text", 10)])
def test_a_long_parquet_files_unused_columns_do_not_count(tmp_path, monkeypatch, unused, n_describing):
    pytest.importorskip("pyarrow")
    values = np.arange(60.0).reshape(10, 6) ** 1.5
    long = pd.DataFrame({"sample": np.repeat(list("ABCDEFGHIJ"), 6), "gene": list("uvwxyz") * 10})
    long = long.assign(group=np.repeat(list("ab"), 30), area=values.ravel(), **{f"n{n}": unused for n in range(40)})
    long.to_parquet(file := tmp_path / "long.parquet")
    monkeypatch.setattr("arise_jax.io.cells.text.MOST_CELLS", 500)
    monkeypatch.setattr(typed, "MOST_DESCRIBING_CELLS", n_describing)
    with pytest.raises(InputError, match=r"past the limit.*`measure`"):
        read_data(file, "group")
    np.testing.assert_array_equal(read_data(file, "group", measure="area").X, values)
