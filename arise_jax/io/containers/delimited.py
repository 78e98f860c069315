"""Delimited text, read in pieces so that a large matrix is never in memory as text.

The first piece stays text, and shows which columns hold plain numbers. In later pieces, those are converted at once:
with Arrow, or cell by cell if anything is unusual. Empty lines are counted, and take no memory.
"""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from importlib.util import find_spec
from itertools import compress, count, islice
from pathlib import Path
from statistics import median_high
from typing import Any, NamedTuple

import numpy as np

from arise_jax.io.cells import vocabulary
from arise_jax.io.cells.grid import Cells, Grid, Row, cells_of, padded
from arise_jax.io.cells.limits import limit_in
from arise_jax.io.cells.numbers import USUAL_GAPS, decimal_mark, parse_numbers
from arise_jax.io.cells.text import check_size, decode, in_lines, unpacked
from arise_jax.io.settings import ReadSettings
from arise_jax.support.messages import InputError, import_extra

FIRST_BYTES, PIECE_BYTES, LAST_BYTES = 2**19, 2**22, 2**14
# Numbers that are converted as they are read take less memory than their text, so such a file may be longer.
_STREAMED_FACTOR = 4
LONGEST_LINE, MOST_EMPTY_BYTES = 2**26, 2**29
_FEWEST_LINES = 4
# A spreadsheet may end each row with thousands of separators. No more than these are kept.
_SPARE_CELLS = 64
_ROWS_STUDIED = 50
_CODE = re.compile(r"0\d+|\d{16,}")
# Arrow spends time on each column of each piece, so it is slow on very wide tables.
_MOST_ARROW_COLUMNS = 5000
# In order of preference: commas and spaces also occur inside the cells of files that they do not separate.
_DELIMITERS = "\t;,| "
_EMPTY = f"{_DELIMITERS}\r\n".encode()
_ROWS_SNIFFED, _LETTERS_SNIFFED = 30, 2**20
_REMARK = re.compile(r"^[*#] [^\r\n]*", re.MULTILINE)
_GCT_STARTS = ("#1.2", "#1.3")


class _Dialect(NamedTuple):
    """`quoted` says whether a quote can protect a separator or a line break."""

    delimiter: str
    quoted: bool = True


def read_delimited(path: Path, settings: ReadSettings) -> Grid:
    check_size(path, n_bytes=path.stat().st_size // _STREAMED_FACTOR)
    reader = _Reader(path, settings)
    with unpacked(path) as source, in_lines(source, path) as file:
        first = _first_piece(file, path)
        while first and reader.skips(first):
            first = _first_piece(file, path)
        dialect = reader.dialect = _dialect_of(decode(first, path))
        reader.add_slowly(_with_quotes_closed(first, file, path, dialect))
        for piece in _later_pieces(file, path, dialect):
            if not reader.skips(piece):
                reader.add(piece)
                reader.check_projected_size(source)
    return reader.grid()


def _first_piece(file: Any, path: Path) -> bytes:
    piece: bytes = file.read(FIRST_BYTES)
    # What is no text may have no end of a line, and is refused as it is.
    for _ in range(0 if b"\0" in piece else _FEWEST_LINES):
        piece = _to_end_of_line(piece, file, path)
    return piece


def _later_pieces(file: Any, path: Path, dialect: _Dialect) -> Iterator[bytes]:
    while piece := file.read(PIECE_BYTES):
        piece = _with_quotes_closed(_to_end_of_line(piece, file, path), file, path, dialect)
        # Remarks below the table would slow a whole piece down, so the last lines get their own.
        cut = 0 if file.peek(1) else piece.rfind(b"\n", 0, -LAST_BYTES) + 1
        if cut and not _has_open_quote(piece[cut:], dialect):
            yield piece[:cut]
            piece = piece[cut:]
        yield piece


def _to_end_of_line(piece: bytes, file: Any, path: Path) -> bytes:
    rest: bytes = file.readline(LONGEST_LINE)
    if len(rest) == LONGEST_LINE:
        raise InputError(
            f"{path.name} has a line that is past the limit of {LONGEST_LINE / 2**20:g} MiB. Check that it is a table, "
            "with a line for each row. If it has millions of features, save it with those in the rows."
        )
    return piece + rest


def _has_open_quote(piece: bytes, dialect: _Dialect) -> bool:
    return dialect.quoted and b'"' in piece and piece.count(b'"') % 2 == 1


def _with_quotes_closed(piece: bytes, file: Any, path: Path, dialect: _Dialect) -> bytes:
    """A piece must not end inside a quoted cell. A quote within a cell, as in 5" UTR, opens nothing."""
    if not _has_open_quote(piece, dialect):
        return piece
    before_last_quote = piece[: piece.rindex(b'"')].rstrip(b' "')
    opens_a_cell = before_last_quote.endswith((dialect.delimiter.encode(), b"\n"))
    is_open, whole = opens_a_cell or b'""' in piece, bytearray(piece)
    while is_open and len(whole) < LONGEST_LINE and (more := _to_end_of_line(file.read(LAST_BYTES), file, path)):
        whole += more
        is_open = not _has_open_quote(more, dialect)
    return bytes(whole)


def _dialect_of(text: str) -> _Dialect:
    # A long preamble of remarks, as QuantStudio writes, would be all that is seen, and is cut by spaces.
    start = _REMARK.sub("", text[:_LETTERS_SNIFFED])
    lines = [line for line in start.splitlines() if line.strip()][:_ROWS_SNIFFED]
    if sum("\t" in line for line in lines) >= 0.8 * len(lines):
        delimiter = "\t"
    else:
        delimiter = max(_DELIMITERS, key=lambda one: _regularity(start, one))
    # GCT has no quoting, so a quote in a description is only a character.
    return _Dialect(delimiter, quoted=not (delimiter == "\t" and text.startswith(_GCT_STARTS)))


def _split_rows(text: str, dialect: _Dialect, lines_before: int = 0) -> tuple[list[Row], int]:
    """The rows that are not empty, and the number of the last line."""
    reader = _csv_reader(text, dialect)
    rows = []
    try:
        for row in filter(any, reader):
            cells = list(map(str.strip, row))
            if any(cells):
                rows.append((lines_before + reader.line_num, cells if dialect.quoted else list(map(_unquoted, cells))))
    except csv.Error as error:
        line = lines_before + reader.line_num
        raise InputError(f"Line {line} cannot be read: {error}. Check for an unclosed quote.") from error
    _refuse_swallowed_rows(rows, dialect.delimiter, lines_before)
    return rows, lines_before + reader.line_num


def _without_margin(rows: list[Row], least_width: int) -> list[Row]:
    """The rows without most of the empty cells that all of them end with."""
    width = max([0, *(len(cells) for _, cells in rows)])
    needed = max(least_width, _SPARE_CELLS)
    if width <= needed:
        return rows
    for _, cells in rows:
        if any(cells[needed - _SPARE_CELLS :]):
            needed = max(needed, len(cells) - next(compress(count(), reversed(cells))) + _SPARE_CELLS)
    return rows if width <= needed else [(line, cells[:needed]) for line, cells in rows]


def _unquoted(cell: str) -> str:
    """The cell without the quotes that R puts around all text."""
    return cell[1:-1].strip() if len(cell) > 1 and cell[0] == cell[-1] == '"' else cell


def _csv_reader(text: str, dialect: _Dialect) -> Any:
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
    rows = (row for row in _csv_reader(text, _Dialect(delimiter)) if "".join(row).strip())
    try:
        widths = Counter(len(row) for row in islice(rows, _ROWS_SNIFFED) if len(row) > 1)
    except csv.Error:
        return 0
    return max((n_rows + (width - 1 in widths) for width, n_rows in widths.items()), default=0)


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


class _Reader:
    """Collects the pieces' cells. Byte arrays grow in place, whereas joining arrays would need twice the memory."""

    dialect: _Dialect

    def __init__(self, path: Path, settings: ReadSettings) -> None:
        self.path, self.settings = path, settings
        self.content, self.is_text = bytearray(), bytearray()
        self.texts: list[str] = []
        self.about_rows: list[np.ndarray] = []
        self.n_rows = self.width = self.last_line = self.bytes_as_text = self.bytes_read = self.empty_bytes = 0
        self.last_text: Cells | None = None
        self.types: _ColumnTypes | None = None

    def skips(self, piece: bytes) -> bool:
        """Whether the piece has only empty lines. If so, they are now counted."""
        if piece[:LAST_BYTES].translate(None, _EMPTY) or piece.translate(None, _EMPTY):
            return False
        self.last_line += piece.count(b"\n")
        self._count_empty(len(piece))
        return True

    def _count_empty(self, n_bytes: int) -> None:
        self.empty_bytes += n_bytes
        if self.empty_bytes > MOST_EMPTY_BYTES:
            limit = f"{MOST_EMPTY_BYTES / 2**20:g} MiB"
            raise InputError(f"The empty lines of {self.path.name} are past the limit of {limit}. Remove them.")

    def add(self, piece: bytes) -> None:
        if self.last_text is not None:
            self.types = _types_from(Grid.of(self.last_text, self.dialect.delimiter), self.settings)
            self.last_text = None
        is_short = len(piece) < 2 * LAST_BYTES
        cells = None if self.types is None or is_short else _with_arrow(piece, self.dialect, self.types, self.last_line)
        if cells is None:
            self.add_slowly(piece)
        else:
            self.last_line += len(cells.lines)
            empty_bytes = int((cells.filled == 0).sum()) * cells.content.shape[1]
            self._count_empty(empty_bytes)
            self._append(cells.without_empty_rows(), len(piece) - empty_bytes)

    def add_slowly(self, piece: bytes) -> None:
        lines_before = self.last_line
        rows, self.last_line = _split_rows(decode(piece, self.path), self.dialect, lines_before)
        n_empty = self.last_line - lines_before - len(rows)
        self._count_empty(n_empty)
        n_bytes, rows = len(piece) - n_empty, _without_margin(rows, self.width)
        width = max([self.width, *(len(cells) for _, cells in rows)])
        check_size(self.path, n_cells=(self.n_rows + len(rows)) * width)
        text = padded(rows, width)
        converted = None if self.types is None else _cell_by_cell(text, rows, self.types)
        if converted is None:
            self.bytes_as_text += n_bytes
            check_size(self.path, n_bytes=self.bytes_as_text)
            cells = self.last_text = cells_of(rows, text, text != "")
        else:
            cells, self.types = converted
        self._append(cells, n_bytes)

    def check_projected_size(self, file: Any) -> None:
        """Refuse a file as soon as its start shows that it is far too large."""
        on_disk = getattr(file, "fileobj", file)
        share_read = max(on_disk.tell(), 1) / max(self.path.stat().st_size, 1)
        growth = max(1, 0.5 / share_read)
        allowance = 1 if self.types is None else _STREAMED_FACTOR
        n_bytes = int(growth * self.bytes_read / allowance)
        check_size(self.path, n_bytes=n_bytes, n_cells=int(growth * self.n_rows * self.width))

    def grid(self) -> Grid:
        lines, widths, filled = np.concatenate(self.about_rows, axis=1)
        cells = Cells(*self._arrays(), np.array(self.texts, object), lines, widths, filled)
        return Grid.of(cells, self.dialect.delimiter, self.types.mark if self.types else None)

    def _arrays(self) -> tuple[np.ndarray, np.ndarray]:
        shape = self.n_rows, self.width
        return np.frombuffer(self.content).reshape(shape), np.frombuffer(self.is_text, bool).reshape(shape)

    def _append(self, cells: Cells, n_bytes: int) -> None:
        width = cells.content.shape[1]
        if width > self.width:
            content, is_text = _widened(*self._arrays(), width)
            self.content, self.is_text, self.width = bytearray(content), bytearray(is_text), width
        content, is_text = _widened(cells.content, cells.is_text, self.width)
        start = len(self.content)
        self.content += content.ravel().data
        self.is_text += is_text.ravel().data
        np.frombuffer(self.content, offset=start)[np.flatnonzero(is_text)] += len(self.texts)
        self.texts += cells.texts.tolist()
        self.about_rows.append(np.stack([cells.lines, cells.widths, cells.filled]))
        self.n_rows += len(content)
        self.bytes_read += n_bytes


def _widened(content: np.ndarray, is_text: np.ndarray, width: int) -> tuple[np.ndarray, np.ndarray]:
    if content.shape[1] == width:
        return content, is_text
    margins = (0, 0), (0, width - content.shape[1])
    return np.pad(content, margins, constant_values=np.nan), np.pad(is_text, margins)


class _ColumnTypes(NamedTuple):
    """Which columns hold plain numbers, and the spellings of a gap. `mark` is None while all numbers are whole."""

    is_numeric: np.ndarray
    mark: str | None
    gaps: frozenset[str]


def _types_from(piece: Grid, settings: ReadSettings) -> _ColumnTypes | None:
    """Learn from a piece that was kept as text. None if it does not yet show how its numbers are written."""
    n_studied = min(_ROWS_STUDIED, len(piece) // 2)
    if not n_studied:
        return None
    last_rows = piece.part(rows=slice(-n_studied, None))
    width = int(np.median(last_rows.widths))
    last_rows = last_rows.part(columns=slice(width))
    text = last_rows.text()
    numbers, words = last_rows.kinds(settings.missing)
    is_numeric = numbers.sum(axis=0) >= words.sum(axis=0)
    # IDs and labels stay text, since 007 is not 7.
    is_numeric &= ~vocabulary.are(_CODE, text.ravel()).reshape(text.shape).any(axis=0)
    is_numeric &= ~_named_as_describing(piece.part(rows=slice(n_studied), columns=slice(width)), settings)
    is_numeric[0] = False
    written = text[:, is_numeric].ravel().tolist()
    try:
        mark = decimal_mark(written, piece.delimiter, settings.decimal)
    except InputError:
        return None
    is_settled = settings.decimal or _has_marks(written)
    # A limit stays text even where the user calls it missing, so that a finding can count such cells.
    gaps = frozenset([*USUAL_GAPS, *(text for text in settings.missing if not limit_in(text))])
    types = _ColumnTypes(is_numeric, mark if is_settled else None, gaps)
    return types if numbers[:, is_numeric].any() else None


def _named_as_describing(top: Grid, settings: ReadSettings) -> np.ndarray:
    width = len(top.columns)
    named = {*settings.reserved, settings.id, settings.feature_id}
    found = np.zeros(width, bool)
    text, (_, words) = top.text(), top.kinds()
    for row, column in np.argwhere(words).tolist():
        if text[row, column] in named or vocabulary.ID.fullmatch(text[row, column]):
            # R's header lacks a name for the first column, which shifts the others.
            shift = int(top.widths[row] == width - 1)
            found[column + shift] = True
    return found


def _has_marks(texts: list[str]) -> bool:
    joined = "".join(texts)
    return "." in joined or "," in joined


def _cell_by_cell(text: np.ndarray, rows: Sequence[Row], types: _ColumnTypes) -> tuple[Cells, _ColumnTypes] | None:
    """Convert a piece that is already cut into cells. The types that come back allow for what was unusual in it."""
    numeric = np.flatnonzero(types.is_numeric)
    written = text[:, numeric]
    cells = written.ravel().tolist()
    if types.mark is None and _has_marks(cells):
        return None
    values, words = (part.reshape(written.shape) for part in parse_numbers(cells, types.mark or ".", types.gaps))
    gaps = np.isnan(values) & ~words

    stays_text, numbers = text != "", np.full(text.shape, np.nan)
    filled = stays_text.sum(axis=1)  # a gap that is spelled out, such as NA, fills its cell too
    stays_text[:, numeric], numbers[:, numeric] = words, values
    converted = cells_of(rows, text, stays_text, numbers)._replace(filled=filled)

    is_numeric = types.is_numeric.copy()
    is_numeric[numeric] = words.sum(axis=0) <= np.maximum(1, (~np.isnan(values)).sum(axis=0))
    return converted, _ColumnTypes(is_numeric, types.mark, types.gaps | set(written[gaps]))


def _with_arrow(piece: bytes, dialect: _Dialect, types: _ColumnTypes, lines_before: int) -> Cells | None:
    """Convert a piece's bytes with Arrow, which is many times faster. None if Arrow cannot read this piece."""
    width = len(types.is_numeric)
    has_quotes = b'"' in piece
    # Arrow sees no quote after a space.
    if width > _MOST_ARROW_COLUMNS or not find_spec("pyarrow") or (has_quotes and b' "' in piece):
        return None
    n_lines = piece.count(b"\n") + (not piece.endswith(b"\n"))
    # Arrow would make a whole row of each empty line.
    table = _arrow_table(piece, dialect, types) if n_lines * width <= len(piece) + 1 else None
    # Without quotes, no cell can span lines.
    if table is None or (has_quotes and table.num_rows != n_lines):
        return None

    arrow = import_extra("pyarrow", "formats")
    is_text = np.zeros((table.num_rows, width), bool)
    texts: list[str] = []
    for column in np.flatnonzero(~types.is_numeric).tolist():
        encoded = table.column(column).combine_chunks().dictionary_encode()
        distinct = [vocabulary.composed(text.strip()) for text in encoded.dictionary.to_pylist()]
        distinct = distinct if dialect.quoted else list(map(_unquoted, distinct))
        codes = encoded.indices.to_numpy()
        is_text[:, column] = np.array(list(map(bool, distinct)))[codes]
        positions = np.where(is_text[:, column], codes + len(texts), np.nan)
        table = table.set_column(column, str(column), arrow.array(positions))
        texts += distinct
    content = np.concatenate([batch.to_tensor(null_to_nan=True).to_numpy() for batch in table.to_batches()])
    is_empty = ~is_text[:, 0]
    is_empty[is_empty] = np.isnan(content[is_empty]).all(axis=1)
    lines = lines_before + 1 + np.arange(len(content))
    widths = np.full(len(content), width)
    return Cells(content, is_text, np.array(texts, object), lines, widths, np.where(is_empty, 0, width))


def _arrow_table(piece: bytes, dialect: _Dialect, types: _ColumnTypes) -> Any:
    arrow, arrow_csv = import_extra("pyarrow", "formats"), import_extra("pyarrow.csv", "formats")
    arrow_types = {
        str(number): arrow.float64() if plain else arrow.string() for number, plain in enumerate(types.is_numeric)
    }
    quote = '"' if dialect.quoted else False
    # With a mark that no file uses, the first fraction fails, and is looked at.
    mark = types.mark or "~"
    try:
        return arrow_csv.read_csv(
            arrow.py_buffer(piece),
            arrow_csv.ReadOptions(column_names=list(arrow_types), block_size=2**21 + 2**16),
            arrow_csv.ParseOptions(delimiter=dialect.delimiter, quote_char=quote, ignore_empty_lines=False),
            arrow_csv.ConvertOptions(column_types=arrow_types, null_values=list(types.gaps), decimal_point=mark),
        )
    except arrow.ArrowInvalid:
        return None
