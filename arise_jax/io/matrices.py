"""Opening any matrix or sample sheet: first its container, then its maker's format, then the general rules."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from arise_jax.io import long, makers
from arise_jax.io.assay import Assay, text_frame
from arise_jax.io.containers import arff, biom, delimited, folder, h5ad, parquet, workbook
from arise_jax.io.grid import Grid
from arise_jax.io.header import find_table, require_whole_rows
from arise_jax.io.layout import Table
from arise_jax.io.makers import geo
from arise_jax.io.orientation import id_column, orientation
from arise_jax.io.request import Request, Sheet
from arise_jax.io.wide import samples_as_columns, samples_as_rows
from arise_jax.support.errors import InputError

_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
# By the ending of a file's name. Any other file is delimited text.
_GRID_READERS: dict[str, Callable[[Path, Request], Grid]] = {
    ".parquet": parquet.read_parquet,
    ".pq": parquet.read_parquet,
    ".arff": arff.read_arff,
}
_ASSAY_READERS: dict[str, Callable[[Path, Request], Assay]] = {
    ".h5ad": h5ad.read_h5ad,
    ".biom": biom.read_biom,
    ".qza": biom.read_qza,
}


def kind_of(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def open_matrix(path: Path, request: Request) -> Assay:
    if path.is_dir():
        return folder.read_folder(path, request)
    if kind_of(path) in _ASSAY_READERS:
        return _ASSAY_READERS[kind_of(path)](path, request)
    page, notes = _open_grid(path, request, None if request.sheet else request.outcome)
    table = makers.cut_out(page, path) or makers.recognise(find_table(page, path), request)
    table.notes[:0] = notes
    require_whole_rows(table)
    return _interpret(table, request)


def open_sheet(path: Path, request: Request) -> Sheet:
    page, _ = _open_grid(path, request, request.outcome)
    if geo.is_series_matrix(page):
        return geo.as_sheet(page)
    table = makers.cut_out(page, path) or find_table(page, path, request.outcome)
    require_whole_rows(table)
    places = [table.body.place(row) for row in range(len(table.body))]
    return Sheet(text_frame(table.body.text(), table.names), places, table.aliases, path)


def _open_grid(path: Path, request: Request, wanted: str | None) -> tuple[Grid, list[str]]:
    kind = kind_of(path)
    if kind in _WORKBOOKS:
        return workbook.read_workbook(path, request.worksheet, wanted)
    if request.worksheet is not None:
        raise InputError(f"{path.name} is not a workbook, and so has no worksheet {request.worksheet!r}.")
    return _GRID_READERS.get(kind, delimited.read_delimited)(path, request), []


def _interpret(table: Table, request: Request) -> Assay:
    request = replace(request, reserved={table.aliases.get(name, name) for name in request.reserved})
    roles = long.roles_in(table, request)
    if roles is not None:
        return long.pivot(table, roles, request)
    ids = None if (table.samples_in or request.samples_in) == "columns" else id_column(table, request)
    if orientation(table, ids, request) == "rows":
        return samples_as_rows(table, request, ids)
    table.notes.append("The samples are the columns.")
    return samples_as_columns(table, request)
