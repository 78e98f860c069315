"""Converting a piece of a large text file straight to numbers: with Arrow, or cell by cell if anything is unusual."""

import re
from collections.abc import Sequence
from importlib.util import find_spec
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from arise_jax.io.cells import vocabulary
from arise_jax.io.cells.grid import Cells, Grid, Row, extents
from arise_jax.io.cells.numbers import USUAL_GAPS, decimal_mark, parse_numbers
from arise_jax.io.cells.text import Dialect, unquoted
from arise_jax.io.settings import ReadSettings
from arise_jax.support.errors import InputError, import_extra

_ROWS_STUDIED = 50
_CODE = re.compile(r"0\d+|\d{16,}")
# Arrow spends time on each column of each piece, so it is slow on very wide tables.
_MOST_ARROW_COLUMNS = 5000


class ColumnTypes(NamedTuple):
    """Which columns hold plain numbers, and the spellings of a gap. `mark` is None while all numbers are whole."""

    is_numeric: np.ndarray
    mark: str | None
    gaps: frozenset[str]


def types_from(piece: Grid, settings: ReadSettings) -> ColumnTypes | None:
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
    types = ColumnTypes(is_numeric, mark if is_settled else None, frozenset([*USUAL_GAPS, *settings.missing]))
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


def cell_by_cell(text: np.ndarray, rows: Sequence[Row], types: ColumnTypes) -> tuple[Cells, ColumnTypes] | None:
    """From a piece that is already cut into cells. The new plan allows for what was unusual in it."""
    numeric = np.flatnonzero(types.is_numeric)
    written = text[:, numeric]
    cells = written.ravel().tolist()
    if types.mark is None and _has_marks(cells):
        return None
    values, words = (part.reshape(written.shape) for part in parse_numbers(cells, types.mark or ".", types.gaps))
    gaps = np.isnan(values) & ~words

    stays_text = text != ""
    filled = stays_text.sum(axis=1)
    stays_text[:, numeric] = words
    codes, texts = pd.factorize(text[stays_text])
    content = np.full(text.shape, np.nan)
    content[:, numeric] = values
    content[stays_text] = codes

    is_numeric = types.is_numeric.copy()
    is_numeric[numeric] = words.sum(axis=0) <= np.maximum(1, (~np.isnan(values)).sum(axis=0))
    learnt = ColumnTypes(is_numeric, types.mark, types.gaps | set(written[gaps]))
    return Cells(content, stays_text, texts, *extents(rows), filled), learnt


def with_arrow(piece: bytes, dialect: Dialect, types: ColumnTypes, lines_before: int) -> Cells | None:
    """From a piece's bytes, many times faster."""
    width = len(types.is_numeric)
    has_quotes = b'"' in piece
    # Arrow sees no quote after a space.
    if width > _MOST_ARROW_COLUMNS or not find_spec("pyarrow") or (has_quotes and b' "' in piece):
        return None
    table = _arrow_table(piece, dialect, types)
    if table is None:
        return None
    # Without quotes, no cell can span lines.
    if has_quotes and table.num_rows != piece.count(b"\n") + (not piece.endswith(b"\n")):
        return None

    arrow = import_extra("pyarrow", "formats")
    is_text = np.zeros((table.num_rows, width), bool)
    texts: list[str] = []
    for column in np.flatnonzero(~types.is_numeric).tolist():
        encoded = table.column(column).combine_chunks().dictionary_encode()
        distinct = [vocabulary.composed(text.strip()) for text in encoded.dictionary.to_pylist()]
        distinct = distinct if dialect.quoted else list(map(unquoted, distinct))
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


def _arrow_table(piece: bytes, dialect: Dialect, types: ColumnTypes) -> Any:
    arrow, csv = import_extra("pyarrow", "formats"), import_extra("pyarrow.csv", "formats")
    arrow_types = {
        str(number): arrow.float64() if plain else arrow.string() for number, plain in enumerate(types.is_numeric)
    }
    quote = '"' if dialect.quoted else False
    # With a mark that no file uses, the first fraction fails, and is looked at.
    mark = types.mark or "~"
    try:
        return csv.read_csv(
            arrow.py_buffer(piece),
            csv.ReadOptions(column_names=list(arrow_types), block_size=2**21 + 2**16),
            csv.ParseOptions(delimiter=dialect.delimiter, quote_char=quote, ignore_empty_lines=False),
            csv.ConvertOptions(column_types=arrow_types, null_values=list(types.gaps), decimal_point=mark),
        )
    except arrow.ArrowInvalid:
        return None
