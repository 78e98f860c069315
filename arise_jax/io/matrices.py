"""Opening any matrix file, and settling whether its samples are rows or columns."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from arise_jax.errors import InputError, option
from arise_jax.io import omics
from arise_jax.io.assay import Assay, ReadOptions
from arise_jax.io.containers import kind_of, open_grid
from arise_jax.io.grid import Grid
from arise_jax.io.joining import Sheet, best_match
from arise_jax.io.labels import compile_pattern
from arise_jax.io.layout import is_maxquant, samples_as_columns, samples_as_rows, with_names_first
from arise_jax.io.numbers import MISSING_LABELS
from arise_jax.wording import some

_BINARY = {".xlsx", ".xlsm", ".xls", ".ods", ".parquet", ".pq"}
_ID_COLUMNS_TRIED = 10


class Clues(NamedTuple):
    """What can tell the orientation, in the order in which it is asked."""

    sheet: Sheet | None
    by_position: bool
    label: str | None
    label_pattern: str | None
    features: Collection[str]


def open_sheet(path: Path, worksheet: str | None, label: str | None) -> Sheet:
    if kind_of(path) not in _BINARY and omics.is_geo(path):
        cells = omics.geo_samples(path)
        return Sheet(cells, [f"column {number + 2}" for number in range(len(cells))])
    grid = open_grid(path, worksheet, label)
    return Sheet(
        pd.DataFrame(grid.cells[1:].astype(object), columns=grid.cells[0].tolist(), dtype=object), grid.places[1:]
    )


def open_matrix(path: Path, options: ReadOptions, clues: Clues, reserved: Collection[str]) -> Assay:
    kind = kind_of(path)
    if options.samples_in not in (None, "rows", "columns"):
        raise InputError(f"{option('samples_in')} must be rows or columns, not {options.samples_in!r}.")
    if kind == ".h5ad":
        return _require_match(omics.read_h5ad(path, options), clues, options)
    if kind == ".gct" or (kind not in _BINARY and omics.is_geo(path)):
        grid, described = (omics.read_gct if kind == ".gct" else omics.read_geo)(path)
        names = grid.cells[0, 1:].tolist()
        assay = samples_as_columns(grid, options, (), names)
        described = described.reindex(range(len(names))).iloc[[names.index(name) for name in assay.samples or []]]
        return _require_match(replace(assay, annotations=described.reset_index(drop=True)), clues, options)

    grid = open_grid(path, options.sheet, None if clues.sheet else clues.label)
    ids = _id_column(grid, options, clues)
    if (options.samples_in or _orientation(grid, ids, options, clues)) == "rows":
        return _require_match(samples_as_rows(grid, options, reserved, ids), clues, options)
    grid.notes.append("The samples are the columns.")
    known = set(clues.sheet.cells.to_numpy().ravel()) if clues.sheet else ()
    corner, pattern = grid.cells[0, 0], clues.label_pattern
    if corner and (corner in known or (pattern and compile_pattern(pattern).search(corner))):
        grid = with_names_first(grid, options)
    return _require_match(samples_as_columns(grid, options, reserved, known), clues, options)


def _id_column(grid: Grid, options: ReadOptions, clues: Clues) -> int | None:
    """The column that would name the samples, were they the rows."""
    header = grid.cells[0].tolist()
    if options.id in header:
        return header.index(options.id)
    if clues.sheet is None:
        if options.id is not None:
            raise InputError(f"There is no column {options.id!r} for {option('id')}. There are {some(header, 12)}.")
        return None
    columns = [grid.cells[1:, column].tolist() for column in range(min(len(header), _ID_COLUMNS_TRIED))]
    # Counts can match a sheet's numbers by chance, and two files' row numbers always match, so names come first.
    merits = [(best_match(ids, clues.sheet, options.id).shared, _mostly_names(ids)) for ids in columns]
    named = [column for column, (count, is_text) in enumerate(merits) if is_text and count > len(grid.cells) / 2]
    plausible = [
        column
        for column in range(len(columns))
        if column == 0 or header[column] in clues.sheet.cells or merits[column][1]
    ]
    return max(named or plausible, key=lambda column: (merits[column][0], bool(header[column])))


def _mostly_names(cells: list[str]) -> bool:
    names = pd.Series(cells, dtype=object).mask(lambda text: text.isin(MISSING_LABELS), "0")
    return bool(pd.to_numeric(names.str.replace(",", "."), errors="coerce").isna().mean() > 0.5)


def _orientation(grid: Grid, ids: int | None, options: ReadOptions, clues: Clues) -> str:
    header, first = grid.cells[0].tolist(), grid.cells[1:, ids or 0].tolist()
    if is_maxquant(grid) or header[0] in ("Geneid", "#OTU ID") or clues.by_position:
        return "columns"
    if clues.sheet:
        # As shares, since thousands of numbered features will contain any sheet's small numbers.
        rows, columns = (
            best_match(names, clues.sheet, options.id).shared / len(names) for names in (first, header[1:])
        )
        if not rows and not columns:
            raise _no_match(f"{some(header[1:])} along its top and {some(first)} down its side", clues.sheet, options)
    elif clues.label:
        return "columns" if clues.label not in header and clues.label in first else "rows"
    elif clues.label_pattern:
        search = compile_pattern(clues.label_pattern).search
        rows, columns = (sum(map(bool, map(search, names))) / len(names) for names in (first, header[1:]))
    else:
        rows, columns = (len(set(names) & set(clues.features)) for names in (header, first))
    if min(rows, columns) > max(rows, columns) / 2 or (rows == columns and not clues.features):
        raise InputError(
            f"The samples could be the rows ({some(first, 3)}) or the columns ({some(header[1:], 3)}). "
            f"Check the IDs or the pattern, or say which with {option('samples_in')}."
        )
    return "rows" if rows >= columns else "columns"


def _require_match(assay: Assay, clues: Clues, options: ReadOptions) -> Assay:
    if clues.sheet and not best_match(assay.samples or [], clues.sheet, options.id).shared:
        raise _no_match(some(assay.samples or []), clues.sheet, options)
    return assay


def _no_match(found: str, sheet: Sheet, options: ReadOptions) -> InputError:
    column = sheet.cells[options.id] if options.id else sheet.cells.iloc[:, 0]
    return InputError(
        f"No sample ID is in both files. The matrix has {found}; the sheet's column {column.name!r} has "
        f"{some(column)}. Spell them alike, or name the sheet's column of IDs with {option('id')}."
    )
