"""Worksheets as lists of cells, whose addresses formulas can use before the file is written."""

import io
import re
import zipfile
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Any, NamedTuple

import numpy as np

from arise_jax.support.messages import import_extra

ROW = "§"
"""In the formula of a column, it stands for the number of each row."""
# XML cannot hold these characters, and a spreadsheet reads _x0041_ as the letter A.
_NEEDS_ESCAPE = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")
# The files of one model are the same bytes each time.
_NO_DATE = datetime(2000, 1, 1)


class Computed(NamedTuple):
    """A formula, without its equals sign. Any other text is written as text, whatever it starts with."""

    text: str
    is_array: bool = False
    width: int = 1
    """How many cells of its row an array fills."""


class Sheet:
    """It is filled either row by row, or column by column with one formula for all rows."""

    def __init__(self, title: str, widths: Sequence[float] = (), *, is_locked: bool = True) -> None:
        self.title, self.widths, self.is_locked = title, widths, is_locked
        self.rows: list[list[Any]] = []
        self.headings: set[int] = set()
        self.columns: list[Computed] = []

    def add_row(self, cells: Iterable[Any], *, is_heading: bool = False) -> int:
        """The result is the row's number. Rows and columns count from 1."""
        self.rows.append(list(cells))
        if is_heading:
            self.headings.add(len(self.rows))
        return len(self.rows)

    def add_column(self, heading: str, formula: str, *, is_array: bool = False) -> str:
        """The result is the address of the column's cell in the row at hand."""
        if not self.rows:
            self.add_row([], is_heading=True)
        self.rows[0].append(heading)
        self.columns.append(Computed(formula, is_array))
        return f"{self.title}!${_letters(len(self.columns))}{ROW}"

    def address(self, row: int, column: int, width: int = 1, height: int = 1) -> str:
        first, last = f"${_letters(column)}${row}", f"${_letters(column + width - 1)}${row + height - 1}"
        return f"{self.title}!{first}" if first == last else f"{self.title}!{first}:{last}"


def across(cells: Sequence[str]) -> str:
    """The range of some neighbouring columns, from the results of `add_column`."""
    return f"{cells[0]}:{cells[-1].partition('!')[2]}"


def workbook_file(sheets: Sequence[Sheet], names: dict[str, str], n_rows: int) -> bytes:
    """Each column's formula fills `n_rows` rows. `names` are the ranges that formulas may use by name."""
    openpyxl = import_extra("openpyxl", "study")
    from openpyxl.workbook.defined_name import DefinedName
    from openpyxl.writer.excel import ExcelWriter

    book = openpyxl.Workbook()
    book.remove(book.active)
    for sheet in sheets:
        _fill(book.create_sheet(sheet.title), sheet, n_rows)
    for name, reference in names.items():
        book.defined_names[name] = DefinedName(name, attr_text=reference)
    book.properties.creator = "arise-jax"
    book.properties.created = book.properties.modified = _NO_DATE
    draft, final = io.BytesIO(), io.BytesIO()
    ExcelWriter(book, zipfile.ZipFile(draft, "w")).save()
    with zipfile.ZipFile(draft) as dated, zipfile.ZipFile(final, "w") as undated:
        for name in dated.namelist():
            undated.writestr(zipfile.ZipInfo(name), dated.read(name), zipfile.ZIP_DEFLATED)
    return final.getvalue()


def _fill(page: Any, sheet: Sheet, n_rows: int) -> None:
    from openpyxl.styles import Alignment, Font
    from openpyxl.worksheet.formula import ArrayFormula

    def write(row: int, column: int, content: Any) -> Any:
        cell = page.cell(row, column)
        if isinstance(content, Computed):
            text = "=" + content.text.replace(ROW, str(row))
            last = f":{_letters(column + content.width - 1)}{row}" if content.width > 1 else ""
            cell.value = ArrayFormula(cell.coordinate + last, text) if content.is_array else text
        elif isinstance(content, str | bool | np.bool_):
            cell.value = _NEEDS_ESCAPE.sub(lambda found: f"_x{ord(found[0]):04X}_", str(content))
            cell.data_type = "s"
        else:
            cell.value = content
        return cell

    bold, wrapped = Font(bold=True), Alignment(wrap_text=True, vertical="top")
    for row, cells in enumerate(sheet.rows, start=1):
        for column, content in enumerate(cells, start=1):
            cell = write(row, column, content)
            if row in sheet.headings:
                cell.font = bold
            if row in sheet.headings or len(sheet.widths) == 1:
                cell.alignment = wrapped
    for column, formula in enumerate(sheet.columns, start=1):
        # A sheet's formulas are easier to read without its own name.
        own = formula._replace(text=formula.text.replace(f"{sheet.title}!", ""))
        for row in range(2, n_rows + 2):
            write(row, column, own)
    page.sheet_format.defaultColWidth = 14
    for column, width in enumerate(sheet.widths, start=1):
        page.column_dimensions[_letters(column)].width = width
    if sheet.columns or not sheet.is_locked:
        page.freeze_panes = "B2"
    # Without a password. It only keeps a paste from landing on the formulas.
    page.protection.sheet = sheet.is_locked
    page.protection.formatColumns = page.protection.formatCells = False


def _letters(column: int) -> str:
    return import_extra("openpyxl.utils", "study").get_column_letter(column)
