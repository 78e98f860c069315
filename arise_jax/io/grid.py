"""From a delimited text file to a rectangle of cells, all still text."""

import csv
import gzip
import io
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice, pairwise
from pathlib import Path
from statistics import median_high

import charset_normalizer
import numpy as np

from arise_jax.errors import InputError
from arise_jax.io import limits
from arise_jax.io.limits import check_size
from arise_jax.wording import counted

# In order of preference: commas and spaces also occur inside the cells of files that they do not separate.
_DELIMITERS = "\t;,| "
_ROWS_SNIFFED, _LETTERS_SNIFFED = 30, 2**20
MAXQUANT_COLUMN = "Majority protein IDs"

Row = tuple[int, list[str]]
"""A line number and the line's cells."""


@dataclass(frozen=True)
class Grid:
    """A table whose first row is its header. `places` and `column_places` say where in the file each lies."""

    cells: np.ndarray
    places: list[str]
    column_places: list[str]
    delimiter: str
    notes: list[str]

    def transposed(self) -> "Grid":
        return Grid(self.cells.T, self.column_places, self.places, self.delimiter, self.notes)

    def part(self, rows: np.ndarray, columns: np.ndarray) -> "Grid":
        places = [self.places[row] for row in rows], [self.column_places[column] for column in columns]
        return Grid(self.cells[rows][:, columns], *places, self.delimiter, self.notes)


def read_grid(path: Path) -> Grid:
    text = read_text(path)
    delimiter = max(_DELIMITERS, key=lambda one: _regularity(text[:_LETTERS_SNIFFED], one))
    return grid_of_rows(list(split_rows(text, delimiter)), path, delimiter)


def grid_of_rows(rows: list[Row], path: Path, delimiter: str, unit: str = "line") -> Grid:
    if delimiter:
        _refuse_swallowed_rows(rows, delimiter)
    rows, notes = _without_remarks(rows)
    if len(rows) < 2:
        raise InputError(f"{path.name} holds no table. It needs a header and at least one more row.")
    check_size(path, n_cells=len(rows) * len(rows[0][1]))
    cells = np.array(_rectangle(rows), dtype=np.dtypes.StringDType())
    used = np.flatnonzero((cells != "").any(axis=0))
    return Grid(
        cells[:, used], [f"{unit} {line}" for line, _ in rows], [f"column {i + 1}" for i in used], delimiter, notes
    )


def read_text(path: Path, *, start_only: bool = False) -> str:
    check_size(path, n_bytes=path.stat().st_size)
    try:
        with (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rb") as file:
            raw = file.read(1024 if start_only else limits.MOST_BYTES + 1)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{path.name} is not a whole gzip file: {error}.") from error
    check_size(path, n_bytes=len(raw))
    # Tables of symbols look like noise to the library's test for prose, so that test is off.
    decoded = charset_normalizer.from_bytes(raw, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=np.inf).best()
    text = "\0" if decoded is None else str(decoded)
    if "\0" in text and not start_only:
        raise InputError(
            f"{path.name} is not text, and its name does not end as a format that we read. Save it as CSV."
        )
    return text


def split_rows(text: str, delimiter: str) -> Iterator[Row]:
    # MaxQuant's lists of evidence pass the default limit.
    csv.field_size_limit(max(2**27, csv.field_size_limit()))
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    try:
        for row in reader:
            if any(cells := [cell.strip() for cell in row]):
                yield reader.line_num, cells
    except csv.Error as error:
        raise InputError(f"Line {reader.line_num} cannot be read: {error}. Check for an unclosed quote.") from error


def _regularity(text: str, delimiter: str) -> int:
    """How many of the first rows the delimiter cuts into the usual number of cells, or one fewer as R's header has."""
    try:
        widths = Counter(
            len(cells) for _, cells in islice(split_rows(text, delimiter), _ROWS_SNIFFED) if len(cells) > 1
        )
    except ValueError:
        return 0
    return max((count + (width - 1 in widths) for width, count in widths.items()), default=0)


def _refuse_swallowed_rows(rows: list[Row], delimiter: str) -> None:
    """A stray quote makes one cell of the lines after it, and the table may still be a rectangle."""
    separators = max(1, median_high([len(cells) for _, cells in rows] or [0]) - 1)
    for (before, _), (line, cells) in pairwise([(0, []), *rows]):
        for cell in cells if line > before + 1 else []:
            first, *others = [part for part in cell.splitlines() if part.strip()] or [""]
            if others and cell.count(delimiter) >= separators * len(others):
                raise InputError(
                    f"A quote opens before {first[:40]!r}, and makes one cell of all up to line {line}. "
                    "Remove that quote, or if the cell is meant so, its line breaks."
                )


def _without_remarks(rows: list[Row]) -> tuple[list[Row], list[str]]:
    """Drop titles above the header, and lone cells below the last row."""
    filled = [sum(map(bool, cells)) for _, cells in rows]
    table = [number for number, count in enumerate(filled) if count > 1]
    if not table:
        return [], []
    half = np.median([filled[number] for number in table]) / 2
    headers = [number for number in table if filled[number] > half and not _is_comment(rows[number])]
    first, end = (headers or table)[0], table[-1] + 1
    remarks = {"above": rows[:first], "below": rows[end:]}
    return rows[first:end], [f"Left out {_lines(found)} {side} the table." for side, found in remarks.items() if found]


def _is_comment(row: Row) -> bool:
    """QIIME's headers start with # too, but with no space after it."""
    return row[1][0].startswith("# ")


def _lines(rows: Iterable[Row]) -> str:
    first, *others = (line for line, _ in rows)
    return f"lines {first} to {others[-1]}" if others else f"line {first}"


def _rectangle(rows: list[Row]) -> list[list[str]]:
    (_, header), *body = rows
    if MAXQUANT_COLUMN in header:  # it leaves out a row's last cells where they are empty
        body = [(line, cells + [""] * (len(header) - len(cells))) for line, cells in body]
    width = Counter(len(cells) for _, cells in body).most_common(1)[0][0]
    if width == len(header) + 1 and any(cells[-1] for _, cells in body):
        header = ["", *header]  # R writes no name above its row names
    width = max(number + 1 for number, name in enumerate(header) if name)
    width = len(header) if any(any(cells[width:]) for _, cells in body) else width
    for line, cells in body:
        if len(cells) < width or any(cells[width:]):
            raise InputError(
                f"Line {line} has {counted(len(cells), 'cell')}, but the header has {width}. "
                "Give every row one cell for each column, and quote any text that holds the separator."
            )
    return [header[:width], *(cells[:width] for _, cells in body)]
