"""A file that is read in many pieces gives what it gives in one."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest

from arise_jax import InputError, read_data
from arise_jax.io.cells import grid
from arise_jax.io.containers import delimited

VALUES = np.random.default_rng(0).gamma(1, 20, (120, 4)).round(4)
LINES = [f"g{row}¦" + "¦".join(map(str, values)) for row, values in enumerate(VALUES)]
HEADER = "gene¦a_1¦b_1¦a_2¦b_2"


def table(changes=(), header=HEADER):
    return "\n".join([header, *(dict(changes).get(row, line) for row, line in enumerate(LINES))]) + "\n"


@pytest.fixture(params=["arrow", "no arrow"])
def in_pieces(request, monkeypatch):
    def in_pieces(file, **options):
        with monkeypatch.context() as patch:
            for name, size in [("FIRST_BYTES", 200), ("PIECE_BYTES", 600), ("LAST_BYTES", 40)]:
                patch.setattr(delimited, name, size)
            patch.setattr(grid, "MANY_CELLS", 10)
            if request.param == "no arrow":
                patch.setattr(delimited, "find_spec", lambda _: None)
            return read_data(file, **options)

    return in_pieces


WHOLE_AT_FIRST = {row: f"g{row}¦{row}¦7¦300¦1" for row in range(60)}
TEXTS = {
    "plain": table(),
    "gaps": table({50: "g50¦NA¦¦.¦null", 90: "g90¦.¦n/a¦1¦2"}),
    "Windows": table().replace("\n", "\r\n"),
    "empty rows and a remark": table({50: "", 70: "¦¦¦¦"}) + "Exported today¦¦¦¦\n",
    "decimal commas": table().replace("¦", ";").replace(".", ","),
    "decimal commas late": table(WHOLE_AT_FIRST).replace("¦", ";").replace(".", ","),
    "quotes": table({50: '"g¦50"¦"1"¦2¦3¦4', 70: '"two\nlines"¦1¦2¦3¦4', 90: '5" end¦1¦2¦3¦4'}),
    "names": table({50: "Aβ42¦1¦2¦3¦4", 70: "007¦1¦2¦3¦4", 90: "¦1¦2¦3¦4"}),
    "GEO": "!Sample_title¦a¦b¦c¦d\n" * 20 + f"!series_matrix_table_begin\n{table()}!series_matrix_table_end\n",
}


@pytest.mark.parametrize("form", TEXTS)
def test_pieces_change_nothing(saved, in_pieces, form):
    file = saved(TEXTS[form])
    whole, pieced = read_data(file, label_pattern="^(a|b)_"), in_pieces(file, label_pattern="^(a|b)_")
    pd.testing.assert_frame_equal(pieced.X, whole.X, check_exact=True)
    assert pieced.notes == whole.notes
    assert pieced.X["g119"].tolist() == VALUES[119].tolist()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({80: "g80¦1¦low¦3¦4"}, "'g80' must hold numbers, but has 'low' on column 3"),
        ({80: "g80¦1¦2¦3"}, "Line 82 has 4 cells"),
        ({80: "g80¦1¦2¦3¦4¦5"}, "Line 82 has 6 cells"),
        ({60: '"g60¦1¦2¦3¦4', 80: '"g80¦1¦2¦3¦4'}, "A quote opens before"),
        ({row: f"g{row}¦1¦2¦3¦{'1,200' if row > 80 else 4}" for row in range(120)}, "decimal=','"),
    ],
)
def test_late_mistakes_are_found(saved, in_pieces, changes, message):
    with pytest.raises(InputError, match=message):
        in_pieces(saved(table(changes)), label_pattern="^(a|b)_")


def test_ids_and_labels_stay_text(saved, in_pieces):
    rows = [f"{row % 7}¦{row}.10¦{row % 2}.0¦{values[0]}" for row, values in enumerate(VALUES)]
    data = in_pieces(saved("\n".join(["age¦sample¦kind¦ALB", *rows])), label="kind")
    assert (data.X.index[-1], set(data.y)) == ("119.10", {"0.0", "1.0"})


def test_a_large_matrix_is_never_in_memory_as_text(saved, monkeypatch):
    monkeypatch.setattr(delimited, "FIRST_BYTES", 2**13)
    monkeypatch.setattr(delimited, "PIECE_BYTES", 2**19)
    cells = "¦".join(f"{value:.6f}" for value in np.random.default_rng(0).random(200))
    header = "¦".join(["probe", *(f"{'ab'[sample % 2]}_{sample}" for sample in range(200))])
    file = saved("\n".join([header, *(f"cg{row}¦{cells}" for row in range(6000))]))
    tracemalloc.start()
    try:
        X = read_data(file, label_pattern="^(a|b)_").X
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert X.shape == (200, 6000)
    assert peak < 2 * 8 * X.size


def test_too_many_cells_are_refused(saved, in_pieces, monkeypatch):
    monkeypatch.setattr("arise_jax.io.cells.text.MOST_CELLS", 300)
    with pytest.raises(InputError, match="past the limit"):
        in_pieces(saved(table()), label_pattern="^(a|b)_")
