"""Tables whose cells have types: the workbooks of Excel and OpenDocument, Weka's ARFF, and Parquet."""

import io
import re
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from arise_jax.io.cells.grid import LARGEST_EXACT, Cells, Grid, cell_text, grid_of_typed
from arise_jax.io.cells.text import check_archive, check_size, read_text
from arise_jax.io.settings import ReadSettings, Sheet
from arise_jax.support.messages import InputError, blamed_on_input, import_extra, option, some

_ROWS_SEARCHED = 30
_ATTRIBUTE = re.compile(r"""^[ \t]*@attribute\s+('[^']*'|"[^"]*"|\S+)[ \t]+(integer|date)\b.*""", re.I | re.M)
# In Weka, an integer is any number. The library would cut off its fraction, and it knows no dates.
_AS_IN_WEKA = {"integer": "numeric", "date": "string"}


def read_workbook(path: Path, worksheet: str | None, wanted: str | None) -> tuple[Grid, list[str]]:
    """Of several worksheets, `worksheet` names one; or else the only table that has the cell `wanted` is read."""
    calamine = import_extra("python_calamine", "formats")
    check_archive(path)
    try:
        with calamine.CalamineWorkbook.from_path(str(path)) as book:
            offered = book.sheet_names
            pages = {name: _page(book.get_sheet_by_name(name), path) for name in offered if worksheet in (None, name)}
    except calamine.CalamineError as error:
        raise InputError(f"{path.name} cannot be read as a workbook ({error}). If it is text, name it .csv.") from error
    names = [name for name, page in pages.items() if (page.filled > 1).sum() > 1]
    if len(names) > 1 and wanted:
        names = [name for name in names if wanted in pages[name].top(_ROWS_SEARCHED).text()]
    if len(names) != 1:
        raise InputError(
            f"{path.name} has the worksheets {some(offered, 10)}. Name one that holds a table with "
            f"{option('sheet')}, or with {option('samples_sheet')} for the sample sheet."
        )
    return pages[names[0]], [f"Read the worksheet {names[0]!r} of {path.name}."] if len(offered) > 1 else []


def _page(sheet: Any, path: Path) -> Grid:
    check_size(path, n_cells=sheet.total_height * sheet.total_width)
    return grid_of_typed(sheet.to_python(skip_empty_area=False))


def read_arff(path: Path, _: ReadSettings) -> Grid:
    arff = import_extra("arff", "formats")
    text = io.StringIO(read_text(path), newline=None).read()
    text = _ATTRIBUTE.sub(lambda found: f"@attribute {found[1]} {_AS_IN_WEKA[found[2].lower()]}", text)
    try:
        content = arff.loads(text)
    except arff.ArffException as error:
        raise InputError(f"{path.name} is not valid ARFF: {error}") from error
    return grid_of_typed([[name for name, _ in content["attributes"]], *content["data"]])


def read_parquet(path: Path, settings: ReadSettings) -> Grid:
    parquet = import_extra("pyarrow.parquet", "formats")
    unreadable = f"{path.name} cannot be read as Parquet: "
    with path.open("rb") as file:
        with blamed_on_input(unreadable):
            shape = parquet.read_metadata(file)
        check_size(path, n_cells=shape.num_rows * shape.num_columns)
        with blamed_on_input(unreadable):
            frame = parquet.read_table(file).to_pandas()
    if _index_says_something(frame, settings.sheet):
        names = [*(name or "" for name in frame.index.names), *frame.columns]
        frame = frame.reset_index(allow_duplicates=True).set_axis(names, axis=1)
    return _grid_of(frame)


def _index_says_something(frame: pd.DataFrame, sheet: Sheet | None) -> bool:
    """pandas stores any evenly spaced IDs as a range. Only the unnamed one from 0 is what it makes up itself."""
    index = frame.index
    is_made_up = isinstance(index, pd.RangeIndex) and (index.start, index.step, index.name) == (0, 1, None)
    if not is_made_up or sheet is None:
        return not is_made_up
    # Even that one names the samples, if nothing else can and the sheet lists its numbers.
    listed = {*sheet.cells.columns, *sheet.cells.to_numpy().ravel()}
    has_names = any(cells.dtype.kind == "O" and cells.astype(str).is_unique for _, cells in frame.items())
    return not has_names and listed.isdisjoint(frame.columns) and listed.issuperset(map(str, index))


def _grid_of(frame: pd.DataFrame) -> Grid:
    """The frame's cells, with the header as the first row."""
    height, width = len(frame) + 1, frame.shape[1]
    content, is_text = np.full((height, width), np.nan), np.zeros((height, width), bool)
    is_numeric = np.array([dtype.kind in "fiu" for dtype in frame.dtypes], bool)
    content[1:, is_numeric] = frame.iloc[:, is_numeric].to_numpy(np.float64, na_value=np.nan)
    for column in np.flatnonzero([dtype.kind in "iu" for dtype in frame.dtypes]):
        is_numeric[column] = not (np.abs(content[1:, column]) >= LARGEST_EXACT).any()

    # The header and the other columns are text, which is listed row by row, as a mask takes it.
    others = frame.iloc[:, ~is_numeric].astype(object).to_numpy().ravel()
    texts = np.array([cell_text(cell) for cell in [*frame.columns, *others]], object)
    is_text[0] = is_text[:, ~is_numeric] = True
    content[is_text] = np.where(texts == "", np.nan, np.arange(len(texts)))
    is_text[is_text] = texts != ""
    # A typed table has no titles or remarks, so each row counts as full.
    widths = np.full(height, width)
    filled = np.where(np.isnan(content).all(axis=1), 0, width)
    return Grid.of(Cells(content, is_text, texts, np.arange(1, height + 1), widths, filled))
