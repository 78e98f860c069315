"""From a file's bytes to text, and from text to rows of cells. A file that would fill the memory is refused at once."""

import csv
import gzip
import io
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from statistics import median_high
from typing import Any, NamedTuple

import charset_normalizer
import numpy as np

from arise_jax.io.cells.grid import Row
from arise_jax.io.cells.vocabulary import composed
from arise_jax.support.errors import InputError

MOST_BYTES = 2**31
MOST_CELLS = 250_000_000
# Numbers that are converted as they are read take less memory than their text, so such a file may be longer.
STREAMED_FACTOR = 4
# In order of preference: commas and spaces also occur inside the cells of files that they do not separate.
_DELIMITERS = "\t;,| "
_ROWS_SNIFFED, _LETTERS_SNIFFED = 30, 2**20
_GCT_STARTS = ("#1.2", "#1.3")


def check_size(path: Path, *, n_bytes: int = 0, n_cells: int = 0) -> None:
    if n_bytes > MOST_BYTES or n_cells > MOST_CELLS:
        raise InputError(
            f"{path.name} is past the limit of {MOST_BYTES / 2**30:g} GiB of text or {MOST_CELLS:,} cells. "
            "Filter its features first, or pass the matrix to the Python library."
        )


def check_archive(path: Path) -> None:
    """Count what a zip file unpacks to. Python unpacks no more than a member declares."""
    check_size(path, n_bytes=path.stat().st_size)
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            check_size(path, n_bytes=sum(member.file_size for member in archive.infolist()))


class Dialect(NamedTuple):
    """`quoted` says whether a quote can protect a separator or a line break."""

    delimiter: str
    quoted: bool = True


def kind_of(path: Path) -> str:
    """The ending of the file's name, before any .gz."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


@contextmanager
def unpacked(path: Path) -> Iterator[Any]:
    """The file, open for reading its bytes, through gzip if its name says so."""
    try:
        with (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rb") as file:
            yield file
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{path.name} is not a whole gzip file: {error}.") from error


def read_bytes(path: Path) -> bytes:
    check_size(path, n_bytes=path.stat().st_size)
    with unpacked(path) as file:
        raw: bytes = file.read(MOST_BYTES + 1)
    check_size(path, n_bytes=len(raw))
    return raw


def read_text(path: Path) -> str:
    return decode(read_bytes(path), path)


def decode(raw: bytes, path: Path) -> str:
    # Tables of symbols look like noise to the library's test for prose, so that test is off, and its ranking unused.
    readings = charset_normalizer.from_bytes(
        raw, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=np.inf, preemptive_behaviour=False
    )
    reading = min(readings, key=lambda one: one.could_be_from_charset == ["cp1252"], default="\0")
    text = str(reading)
    if "\0" in text:
        raise InputError(
            f"{path.name} is not text, and its name does not end as a format that we read. Save it as CSV."
        )
    return composed(text)


def dialect_of(text: str) -> Dialect:
    start = text[:_LETTERS_SNIFFED]
    lines = [line for line in start.splitlines() if line.strip()][:_ROWS_SNIFFED]
    if sum("\t" in line for line in lines) >= 0.8 * len(lines):
        delimiter = "\t"
    else:
        delimiter = max(_DELIMITERS, key=lambda one: _regularity(start, one))
    # GCT has no quoting, so a quote in a description is only a character.
    return Dialect(delimiter, quoted=not (delimiter == "\t" and text.startswith(_GCT_STARTS)))


def split_rows(text: str, dialect: Dialect, lines_before: int = 0) -> tuple[list[Row], int]:
    """The rows that are not empty, and the number of the last line."""
    reader = _reader(text, dialect)
    rows = []
    try:
        for row in reader:
            cells = list(map(str.strip, row))
            if any(cells):
                rows.append((lines_before + reader.line_num, cells if dialect.quoted else list(map(unquoted, cells))))
    except csv.Error as error:
        line = lines_before + reader.line_num
        raise InputError(f"Line {line} cannot be read: {error}. Check for an unclosed quote.") from error
    _refuse_swallowed_rows(rows, dialect.delimiter, lines_before)
    return rows, lines_before + reader.line_num


def unquoted(cell: str) -> str:
    """Without the quotes that R puts around all text."""
    return cell[1:-1].strip() if len(cell) > 1 and cell[0] == cell[-1] == '"' else cell


def _reader(text: str, dialect: Dialect) -> Any:
    # MaxQuant's lists of evidence pass the default limit.
    csv.field_size_limit(max(2**27, csv.field_size_limit()))
    return csv.reader(
        io.StringIO(text, newline=""),
        delimiter=dialect.delimiter,
        skipinitialspace=True,
        quoting=csv.QUOTE_MINIMAL if dialect.quoted else csv.QUOTE_NONE,
    )


def _regularity(text: str, delimiter: str) -> int:
    """How many of the first rows the delimiter cuts into the usual number of cells, or one fewer as R's header has."""
    rows = (row for row in _reader(text, Dialect(delimiter)) if "".join(row).strip())
    try:
        widths = Counter(len(row) for row in islice(rows, _ROWS_SNIFFED) if len(row) > 1)
    except csv.Error:
        return 0
    return max((count + (width - 1 in widths) for width, count in widths.items()), default=0)


def _refuse_swallowed_rows(rows: list[Row], delimiter: str, line_before: int) -> None:
    """A stray quote makes one cell of the lines after it, and the table may still be a rectangle."""
    separators = max(1, median_high([len(cells) for _, cells in rows] or [0]) - 1)
    for line, cells in rows:
        spans_lines = line > line_before + 1
        line_before = line
        for cell in cells if spans_lines else []:
            first, *others = [part for part in cell.splitlines() if part.strip()] or [""]
            if others and cell.count(delimiter) >= separators * len(others):
                raise InputError(
                    f"A quote opens before {first[:40]!r}, and makes one cell of all up to line {line}. "
                    "Remove that quote, or if the cell is meant so, its line breaks."
                )
