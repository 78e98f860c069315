"""Excel, Parquet and ARFF files as grids of text, so that they are interpreted exactly as a CSV file is."""

import io
import zipfile
from pathlib import Path
from typing import Any

import pandas as pd

from arise_jax.errors import InputError, blamed_on_input, option
from arise_jax.extras import import_extra
from arise_jax.io.grid import Grid, Row, grid_of_rows, read_grid, read_text
from arise_jax.io.limits import check_size
from arise_jax.wording import some


def kind_of(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def open_grid(path: Path, worksheet: str | None = None, wanted: str | None = None) -> Grid:
    """Of several worksheets, `worksheet` names one; or else the only one that has the cell `wanted` is read."""
    kind = kind_of(path)
    if kind in {".xlsx", ".xlsm", ".xls", ".ods"}:
        return _excel(path, worksheet, wanted)
    if worksheet is not None:
        raise InputError(f"{path.name} is not a workbook, and so has no worksheet {worksheet!r}.")
    if kind in {".parquet", ".pq"}:
        return _parquet(path)
    return _arff(path) if kind == ".arff" else read_grid(path)


def cell_text(cell: Any) -> str:
    if pd.isna(cell) is True:
        return ""
    return repr(float(cell)).removesuffix(".0") if isinstance(cell, float) else str(cell).strip()


def _rows(cells: Any) -> list[Row]:
    rows = ((number, [cell_text(cell) for cell in row]) for number, row in enumerate(cells, start=1))
    return [row for row in rows if any(row[1])]


def _excel(path: Path, worksheet: str | None, wanted: str | None) -> Grid:
    calamine = import_extra("python_calamine", "formats")
    check_size(path, n_bytes=path.stat().st_size)
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            check_size(path, n_bytes=sum(member.file_size for member in archive.infolist()))
    try:
        with calamine.CalamineWorkbook.from_path(str(path)) as book:
            sheets = {
                name: _rows(book.get_sheet_by_name(name).to_python(skip_empty_area=False)) for name in book.sheet_names
            }
    except calamine.CalamineError as error:
        raise InputError(f"{path.name} cannot be read as a workbook ({error}). If it is text, name it .csv.") from error
    names = [name for name, rows in sheets.items() if rows and worksheet in (None, name)]
    if len(names) > 1 and wanted:
        names = [name for name in names if any(wanted in cells for _, cells in sheets[name][:30])] or names
    if len(names) != 1:
        raise InputError(
            f"{path.name} has the worksheets {some(sheets, 10)}. Name one that holds a table with "
            f"{option('sheet')}, or with {option('samples_sheet')} for the sample sheet."
        )
    grid = grid_of_rows(sheets[names[0]], path, "", "row")
    grid.notes.extend([f"Read the worksheet {names[0]!r} of {path.name}."] * (len(sheets) > 1))
    return grid


def _parquet(path: Path) -> Grid:
    parquet = import_extra("pyarrow.parquet", "formats")
    unreadable = f"{path.name} cannot be read as Parquet: "
    with path.open("rb") as file:
        with blamed_on_input(unreadable):
            shape = parquet.read_metadata(file)
        check_size(path, n_cells=shape.num_rows * shape.num_columns)
        with blamed_on_input(unreadable):
            frame = parquet.read_table(file).to_pandas()
    index = [] if isinstance(frame.index, pd.RangeIndex) else [name or "" for name in frame.index.names]
    rows = frame.reset_index(drop=not index, allow_duplicates=True).itertuples(index=False, name=None)
    return grid_of_rows(_rows([[*index, *frame.columns], *rows]), path, "", "row")


def _arff(path: Path) -> Grid:
    arff = import_extra("arff", "formats")
    try:
        content = arff.load(io.StringIO(read_text(path), newline=None))
    except arff.ArffException as error:
        raise InputError(f"{path.name} is not valid ARFF: {error}") from error
    return grid_of_rows(_rows([[name for name, _ in content["attributes"]], *content["data"]]), path, "", "row")
