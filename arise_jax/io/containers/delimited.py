"""Delimited text, read in pieces so that a large matrix is never in memory as text.

The first piece stays text, and shows which columns hold plain numbers. In later pieces, those are converted at once.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from arise_jax.io.cells.grid import Cells, Grid, cells_of_text, padded
from arise_jax.io.cells.text import (
    MOST_BYTES,
    STREAMED_FACTOR,
    Dialect,
    check_size,
    decode,
    dialect_of,
    split_rows,
    unpacked,
)
from arise_jax.io.containers.pieces import ColumnTypes, cell_by_cell, types_from, with_arrow
from arise_jax.io.settings import ReadSettings

FIRST_BYTES, PIECE_BYTES, LAST_BYTES = 2**19, 2**22, 2**14
_FEWEST_LINES = 4


def read_delimited(path: Path, settings: ReadSettings) -> Grid:
    check_size(path, n_bytes=path.stat().st_size // STREAMED_FACTOR)
    with unpacked(path) as file:
        first = _first_piece(file, path)
        dialect = dialect_of(decode(first, path))
        reader = _Reader(path, dialect, settings)
        reader.add_slowly(_with_quotes_closed(first, file, path, dialect))
        for piece in _later_pieces(file, path, dialect):
            reader.add(piece)
            reader.check_projected_size(file)
    return reader.grid()


def _first_piece(file: Any, path: Path) -> bytes:
    piece: bytes = file.read(FIRST_BYTES)
    # In UTF-16, a line break's byte can be half of another character, so such a file is one piece.
    if b"\0" in piece:
        return _with_the_rest(piece, file, path)
    for _ in range(_FEWEST_LINES):
        piece = _to_end_of_line(piece, file, path)
    return piece


def _later_pieces(file: Any, path: Path, dialect: Dialect) -> Iterator[bytes]:
    while piece := file.read(PIECE_BYTES):
        piece = _with_quotes_closed(_to_end_of_line(piece, file, path), file, path, dialect)
        # Remarks below the table would slow a whole piece down, so the last lines get their own.
        cut = 0 if file.peek(1) else piece.rfind(b"\n", 0, -LAST_BYTES) + 1
        if cut and not _has_open_quote(piece[cut:], dialect):
            yield piece[:cut]
            piece = piece[cut:]
        yield piece


def _to_end_of_line(piece: bytes, file: Any, path: Path) -> bytes:
    piece += file.readline(MOST_BYTES + 1)
    check_size(path, n_bytes=len(piece))
    return piece


def _with_the_rest(piece: bytes, file: Any, path: Path) -> bytes:
    check_size(path, n_bytes=path.stat().st_size)
    piece += file.read(MOST_BYTES + 1)
    check_size(path, n_bytes=len(piece))
    return piece


def _has_open_quote(piece: bytes, dialect: Dialect) -> bool:
    return dialect.quoted and b'"' in piece and piece.count(b'"') % 2 == 1


def _with_quotes_closed(piece: bytes, file: Any, path: Path, dialect: Dialect) -> bytes:
    """A piece must not end inside a quoted cell. A quote within a cell, as in 5" UTR, opens nothing."""
    if not _has_open_quote(piece, dialect):
        return piece
    before_last_quote = piece[: piece.rindex(b'"')].rstrip(b' "')
    opens_a_cell = before_last_quote.endswith((dialect.delimiter.encode(), b"\n"))
    return _with_the_rest(piece, file, path) if opens_a_cell or b'""' in piece else piece


class _Reader:
    """Collects the pieces' cells. Byte arrays grow in place, whereas joining arrays would need twice the memory."""

    def __init__(self, path: Path, dialect: Dialect, settings: ReadSettings) -> None:
        self.path, self.dialect, self.settings = path, dialect, settings
        self.content, self.is_text = bytearray(), bytearray()
        self.texts: list[str] = []
        self.about_rows: list[np.ndarray] = []
        self.n_rows = self.width = self.last_line = self.bytes_as_text = self.bytes_read = 0
        self.last_text: Cells | None = None
        self.types: ColumnTypes | None = None

    def add(self, piece: bytes) -> None:
        if self.last_text is not None:
            self.types = types_from(Grid.of(self.last_text, self.dialect.delimiter), self.settings)
            self.last_text = None
        is_short = len(piece) < 2 * LAST_BYTES
        cells = None if self.types is None or is_short else with_arrow(piece, self.dialect, self.types, self.last_line)
        if cells is None:
            self.add_slowly(piece)
        else:
            self.last_line += len(cells.lines)
            self._append(cells, len(piece))

    def add_slowly(self, piece: bytes) -> None:
        rows, self.last_line = split_rows(decode(piece, self.path), self.dialect, self.last_line)
        width = max([self.width, *(len(cells) for _, cells in rows)])
        check_size(self.path, n_cells=(self.n_rows + len(rows)) * width)
        text = padded(rows, width)
        converted = None if self.types is None else cell_by_cell(text, rows, self.types)
        if converted is None:
            self.bytes_as_text += len(piece)
            check_size(self.path, n_bytes=self.bytes_as_text)
            cells = self.last_text = cells_of_text(text, rows)
        else:
            cells, self.types = converted
        self._append(cells, len(piece))

    def check_projected_size(self, file: Any) -> None:
        """Refuse a file as soon as its start shows that it is far too large."""
        on_disk = getattr(file, "fileobj", file)
        share_read = max(on_disk.tell(), 1) / max(self.path.stat().st_size, 1)
        growth = max(1, 0.5 / share_read)
        allowance = 1 if self.types is None else STREAMED_FACTOR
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
