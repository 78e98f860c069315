"""Tables whose cells have types: the workbooks of Excel and OpenDocument, Weka's ARFF, and Parquet."""

import io
import re
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from arise_jax.io.cells import vocabulary
from arise_jax.io.cells.grid import LARGEST_EXACT, Cells, Grid, cell_text, grid_of_typed
from arise_jax.io.cells.text import check_size, read_text
from arise_jax.io.containers.worksheets import read_worksheets
from arise_jax.io.makers.proteomics import columns_in_use
from arise_jax.io.makers.qpcr import is_plate
from arise_jax.io.settings import ReadSettings, Sheet
from arise_jax.support.messages import InputError, blamed_on_input, import_extra, option, some

_ROWS_SEARCHED = 30
MOST_DESCRIBING_CELLS = 20_000_000
_ATTRIBUTE = re.compile(r"""^[ \t]*@attribute\s+('[^']*'|"[^"]*"|\S+)[ \t]+(integer|date)\b.*""", re.I | re.M)
# In Weka, an integer is any number. The library would cut off its fraction, and it knows no dates.
_AS_IN_WEKA = {"integer": "numeric", "date": "string"}


def read_workbook(path: Path, worksheet: str | None, wanted: str | None) -> tuple[Grid, list[str]]:
    """Of several worksheets, `worksheet` names one; or else the only table that has the cell `wanted` is read."""
    offered, pages = read_worksheets(path, worksheet)
    names = [name for name, page in pages.items() if (page.filled > 1).sum() > 1]
    if len(names) > 1 and wanted:
        names = [name for name in names if wanted in pages[name].top(_ROWS_SEARCHED).text()]
    if len(names) != 1:
        # A qPCR export has its results beside worksheets of its setup and its curves.
        names = [name for name, page in pages.items() if is_plate(page)]
    if len(names) != 1:
        raise InputError(
            f"{path.name} has the worksheets {some(offered, 10)}. Name one that holds a table with "
            f"{option('sheet')}, or with {option('samples_sheet')} for the sample sheet."
        )
    return pages[names[0]], [f"Read the worksheet {names[0]!r} of {path.name}."] if len(offered) > 1 else []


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
            stored = parquet.ParquetFile(file)
        columns = _columns_in_use(stored.schema_arrow, stored.metadata.num_rows, settings)
        n_columns = len(stored.schema_arrow if columns is None else columns)
        advice = f" If it is a long table, name its column of values with {option('measure')}." * (columns is None)
        check_size(path, n_cells=stored.metadata.num_rows * n_columns, advice=advice)
        with blamed_on_input(unreadable):
            frame = stored.read(columns, use_pandas_metadata=True).to_pandas(self_destruct=True, split_blocks=True)
    if _index_says_something(frame, settings.sheet):
        names = [*(name or "" for name in frame.index.names), *frame.columns]
        frame = frame.reset_index(allow_duplicates=True).set_axis(names, axis=1)
    return _grid_of(frame)


def _columns_in_use(schema: Any, n_rows: int, settings: ReadSettings) -> list[str] | None:
    """The columns that are worth reading of a long table, or None for all."""
    names: list[str] = schema.names
    of_maker = columns_in_use(names, settings)
    if of_maker is not None or settings.measure not in names or settings.samples_in or len(set(names)) < len(names):
        return of_maker
    is_needed = np.isin(
        names, [*settings.reserved, *filter(None, [settings.id, settings.feature_id, settings.measure])]
    )
    for pattern in (vocabulary.ID, vocabulary.SAMPLE, vocabulary.FEATURE, vocabulary.BOOKKEEPING):
        is_needed |= vocabulary.are(pattern, names)
    # Other columns of text or of whole numbers may name patients, so they are read unless that takes much memory.
    is_floating = import_extra("pyarrow.types", "formats").is_floating
    may_describe = is_needed | [not is_floating(field.type) for field in schema]
    is_small = n_rows * may_describe.sum() <= MOST_DESCRIBING_CELLS
    names_both = (settings.id or any(map(vocabulary.SAMPLE.fullmatch, names))) and (
        settings.feature_id or any(map(vocabulary.FEATURE.fullmatch, names))
    )
    return list(compress(names, may_describe if is_small or not names_both else is_needed))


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
    for column in np.flatnonzero([dtype.kind in "iu" for dtype in frame.dtypes]).tolist():
        is_numeric[column] = not (np.abs(content[1:, column]) >= LARGEST_EXACT).any()

    texts = [cell_text(name) for name in frame.columns]
    is_text[0] = np.array(texts, object) != ""
    content[0, is_text[0]] = np.flatnonzero(is_text[0])
    for column in np.flatnonzero(~is_numeric).tolist():
        codes, distinct = _distinct_texts(frame.iloc[:, column])
        is_text[1:, column] = (np.array(distinct, object) != "")[codes]
        content[1:, column] = np.where(is_text[1:, column], codes + len(texts), np.nan)
        texts += distinct
    # A typed table has no titles or remarks, so each row counts as full.
    widths = np.full(height, width)
    filled = np.where(np.isnan(content).all(axis=1), 0, width)
    return Grid.of(Cells(content, is_text, np.array(texts, object), np.arange(1, height + 1), widths, filled))


def _distinct_texts(cells: pd.Series) -> tuple[np.ndarray, list[str]]:
    """A long table repeats its names, so each is made into text only once."""
    try:
        codes, distinct = pd.factorize(cells, use_na_sentinel=False)
    except (TypeError, NotImplementedError):  # the cells are lists
        codes, distinct = np.arange(len(cells)), cells
    return codes, [cell_text(cell) for cell in distinct.astype(object)]
