"""From a delimited text file to a rectangle of cells, all still text."""

import csv
import gzip
import io
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import charset_normalizer
import numpy as np

from arise_jax.core.wording import counted

# In order of preference: commas and spaces also occur inside the cells of files that they do not separate.
_DELIMITERS = "\t;,| "
_ROWS_SNIFFED = 30

_Row = tuple[int, list[str]]
"""A line number and the line's cells."""


@dataclass(frozen=True)
class Grid:
    """A table whose first row is its header. `places` says where in the file each row lies."""

    cells: np.ndarray
    places: list[str]
    delimiter: str
    notes: list[str]

    def transposed(self) -> "Grid":
        places = [f"column {number + 1}" for number in range(self.cells.shape[1])]
        return Grid(self.cells.T, places, self.delimiter, self.notes)


def read_grid(path: Path) -> Grid:
    text = _read_text(path)
    delimiter = max(_DELIMITERS, key=lambda one: _regularity(text, one))
    try:
        rows = list(_rows(text, delimiter))
    except csv.Error as error:
        raise ValueError(f"{path.name} is not a delimited table: {error}. Check for an unclosed quote.") from error
    rows, notes = _without_remarks(rows)
    if len(rows) < 2:
        raise ValueError(f"{path.name} holds no table. It needs a header and then one row for each sample.")
    cells = np.array(_rectangle(rows), dtype=np.dtypes.StringDType())
    places = [f"line {line}" for line, _ in rows]
    return Grid(cells[:, (cells != "").any(axis=0)], places, delimiter, notes)


def _read_text(path: Path) -> str:
    try:
        raw = gzip.decompress(path.read_bytes()) if path.suffix.lower() == ".gz" else path.read_bytes()
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise ValueError(f"{path.name} is not a whole gzip file: {error}.") from error
    # Tables of symbols look like noise to the library's test for prose, so that test is off.
    decoded = charset_normalizer.from_bytes(raw, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=np.inf).best()
    if decoded is None or "\0" in (text := str(decoded)):
        raise ValueError(f"{path.name} is not a text file. Save it as CSV or TSV, in UTF-8.")
    return text


def _rows(text: str, delimiter: str) -> Iterator[_Row]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    for row in reader:
        if any(cells := [cell.strip() for cell in row]):
            yield reader.line_num, cells


def _regularity(text: str, delimiter: str) -> int:
    """How many of the first rows the delimiter cuts into the usual number of cells, or one fewer as R's header has."""
    try:
        widths = Counter(len(cells) for _, cells in islice(_rows(text, delimiter), _ROWS_SNIFFED) if len(cells) > 1)
    except csv.Error:
        return 0
    return max((count + (width - 1 in widths) for width, count in widths.items()), default=0)


def _without_remarks(rows: list[_Row]) -> tuple[list[_Row], list[str]]:
    """Drop titles above the header, and lone cells below the last row."""
    filled = [sum(map(bool, cells)) for _, cells in rows]
    table = [number for number, count in enumerate(filled) if count > 1]
    if not table:
        return [], []
    half = np.median([filled[number] for number in table]) / 2
    first, end = next(number for number in table if filled[number] > half), table[-1] + 1
    remarks = {"above": rows[:first], "below": rows[end:]}
    return rows[first:end], [f"Left out {_lines(found)} {side} the table." for side, found in remarks.items() if found]


def _lines(rows: Iterable[_Row]) -> str:
    first, *others = (line for line, _ in rows)
    return f"lines {first} to {others[-1]}" if others else f"line {first}"


def _rectangle(rows: list[_Row]) -> list[list[str]]:
    (_, header), *body = rows
    width = Counter(len(cells) for _, cells in body).most_common(1)[0][0]
    if width == len(header) + 1 and any(cells[-1] for _, cells in body):
        header = ["", *header]  # R writes no name above its row names
    width = max(number + 1 for number, name in enumerate(header) if name)
    width = len(header) if any(any(cells[width:]) for _, cells in body) else width
    for line, cells in body:
        if len(cells) < width or any(cells[width:]):
            raise ValueError(
                f"Line {line} has {counted(len(cells), 'cell')}, but the header has {width}. "
                "Give every row one cell for each column, and quote any text that holds the separator."
            )
    return [header[:width], *(cells[:width] for _, cells in body)]
