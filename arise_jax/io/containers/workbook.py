"""Excel and OpenDocument workbooks."""

from pathlib import Path

from arise_jax.io import limits
from arise_jax.io.grid import Grid, grid_of_typed
from arise_jax.support.errors import InputError, import_extra, option
from arise_jax.support.wording import some

_ROWS_SEARCHED = 30


def read_workbook(path: Path, worksheet: str | None, wanted: str | None) -> tuple[Grid, list[str]]:
    """Of several worksheets, `worksheet` names one; or else the only table that has the cell `wanted` is read."""
    pages = _pages(path, worksheet)
    names = [name for name, page in pages.items() if page is not None and (page.filled > 1).sum() > 1]
    if len(names) > 1 and wanted:
        names = [name for name in names if _has_cell(pages[name], wanted)] or names
    page = pages[names[0]] if len(names) == 1 else None
    if page is None:
        raise InputError(
            f"{path.name} has the worksheets {some(pages, 10)}. Name one that holds a table with "
            f"{option('sheet')}, or with {option('samples_sheet')} for the sample sheet."
        )
    return page, [f"Read the worksheet {names[0]!r} of {path.name}."] if len(pages) > 1 else []


def _pages(path: Path, worksheet: str | None) -> dict[str, Grid | None]:
    """Each worksheet's cells, or None if another was asked for."""
    calamine = import_extra("python_calamine", "formats")
    limits.check_archive(path)
    try:
        with calamine.CalamineWorkbook.from_path(str(path)) as book:
            pages: dict[str, Grid | None] = dict.fromkeys(book.sheet_names)
            for name in [name for name in pages if worksheet in (None, name)]:
                sheet = book.get_sheet_by_name(name)
                limits.check_size(path, n_cells=sheet.total_height * sheet.total_width)
                pages[name] = grid_of_typed(sheet.to_python(skip_empty_area=False))
    except calamine.CalamineError as error:
        raise InputError(f"{path.name} cannot be read as a workbook ({error}). If it is text, name it .csv.") from error
    return pages


def _has_cell(page: Grid | None, wanted: str) -> bool:
    return page is not None and wanted in page.part(rows=slice(_ROWS_SEARCHED)).text()
