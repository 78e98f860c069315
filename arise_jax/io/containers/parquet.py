"""Parquet files, with the index that pandas stores in them."""

from pathlib import Path

import numpy as np
import pandas as pd

from arise_jax.io import limits
from arise_jax.io.grid import LARGEST_EXACT, Cells, Grid, cell_text
from arise_jax.io.request import Request, Sheet
from arise_jax.support.errors import blamed_on_input, import_extra


def read_parquet(path: Path, request: Request) -> Grid:
    parquet = import_extra("pyarrow.parquet", "formats")
    unreadable = f"{path.name} cannot be read as Parquet: "
    with path.open("rb") as file:
        with blamed_on_input(unreadable):
            shape = parquet.read_metadata(file)
        limits.check_size(path, n_cells=shape.num_rows * shape.num_columns)
        with blamed_on_input(unreadable):
            frame = parquet.read_table(file).to_pandas()
    if _index_says_something(frame, request.sheet):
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
    """With the header as its first row."""
    height, width = len(frame) + 1, frame.shape[1]
    content, is_text = np.full((height, width), np.nan), np.zeros((height, width), bool)
    is_numeric = np.array([dtype.kind in "fiu" for dtype in frame.dtypes], bool)
    content[1:, is_numeric] = frame.iloc[:, is_numeric].to_numpy(np.float64, na_value=np.nan)
    for column in np.flatnonzero([dtype.kind in "iu" for dtype in frame.dtypes]):
        is_numeric[column] = not (np.abs(content[1:, column]) >= LARGEST_EXACT).any()

    texts = [cell_text(name) for name in frame.columns]
    content[0], is_text[0] = np.arange(width), True
    for column in np.flatnonzero(~is_numeric):
        content[1:, column], is_text[1:, column] = len(texts) + np.arange(len(frame)), True
        texts += map(cell_text, frame.iloc[:, column].tolist())
    stored = np.array(texts, object)
    is_blank = is_text.copy()
    is_blank[is_text] = stored[content[is_text].astype(np.intp)] == ""
    content[is_blank], is_text[is_blank] = np.nan, False
    # A typed table has no titles or remarks, so each row counts as full.
    widths = np.full(height, width)
    filled = np.where(np.isnan(content).all(axis=1), 0, width)
    return Grid.of(Cells(content, is_text, stored, np.arange(1, height + 1), widths, filled))
