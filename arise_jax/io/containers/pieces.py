"""Converting a piece of a large text file straight to numbers. A piece with anything unusual in it stays text."""

from collections.abc import Sequence
from importlib.util import find_spec
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from arise_jax.errors import InputError
from arise_jax.extras import import_extra
from arise_jax.io import vocabulary
from arise_jax.io.grid import Cells, Grid, Row, cells_of_text
from arise_jax.io.numbers import USUAL_GAPS, decimal_mark
from arise_jax.io.request import Request
from arise_jax.io.text import Dialect, unquoted

_ROWS_STUDIED = 50
# Arrow spends time on each column of each piece, so NumPy is faster on very wide tables.
_MOST_ARROW_COLUMNS = 5000


class Plan(NamedTuple):
    """Which columns hold plain numbers, their decimal mark, and the spellings of a gap."""

    is_numeric: np.ndarray
    mark: str
    gaps: list[str]


def plan_from(piece: Grid, request: Request, earlier: Plan | None) -> Plan | None:
    """Learn from a piece that was read as text. IDs and labels stay text, since 007 is not 7."""
    if len(piece) < 2:
        return earlier
    last_rows = piece.part(rows=slice(-min(_ROWS_STUDIED, len(piece) // 2), None))
    last_rows = last_rows.part(columns=slice(int(np.median(last_rows.widths))))
    numbers, words = last_rows.kinds(request.missing)
    text = last_rows.text()
    is_numeric = (numbers.sum(axis=0) >= words.sum(axis=0)) & ~last_rows.is_empty().all(axis=0)
    is_numeric &= ~np.vectorize(_is_code, otypes=[bool])(text).any(axis=0)
    is_numeric[0] = False
    gaps = [*USUAL_GAPS, *request.missing]
    if earlier is not None and len(earlier.is_numeric) == len(is_numeric):
        return Plan(is_numeric & earlier.is_numeric, earlier.mark, gaps)

    top = piece.part(rows=slice(min(_ROWS_STUDIED, len(piece) // 2)), columns=slice(len(is_numeric)))
    top_text, (_, top_words) = top.text(), top.kinds()
    named = {*request.reserved, request.id, request.feature_id}
    for row, column in np.argwhere(top_words):
        name = top_text[row, column]
        if name in named or vocabulary.ID.fullmatch(name):
            # R's header lacks a name for the first column, which shifts the others.
            shift = top.widths[row] == len(is_numeric) - 1
            is_numeric[column + shift] = False
    written = text[:, is_numeric].ravel().tolist()
    try:
        mark = decimal_mark(written, piece.delimiter, request.decimal)
    except InputError:
        return earlier  # later numbers may settle it
    is_settled = request.decimal or piece.delimiter != ";" or any(mark in cell for cell in written)
    return Plan(is_numeric, mark, gaps) if is_settled else earlier


def _is_code(text: str) -> bool:
    return text.isdecimal() and len(text) > 1 and (text[0] == "0" or len(text) > 15)


def with_numpy(text: np.ndarray, rows: Sequence[Row], plan: Plan) -> Cells | None:
    """From a piece that is already cut into cells."""
    if text.shape[1] < len(plan.is_numeric):
        return None
    numeric = np.flatnonzero(plan.is_numeric)
    written = text[:, numeric].ravel()
    joined = "\n".join(written)
    # Python would read the ID 1_2 as twelve.
    if "_" in joined or (plan.mark == "," and "." in joined):
        return None
    if plan.mark == ",":
        written = np.array([cell.replace(",", ".") for cell in written], object)
    written[pd.Series(written, dtype=object).isin(plan.gaps).to_numpy()] = np.nan
    try:
        numbers = written.astype(np.float64).reshape(len(text), len(numeric))
    except ValueError:
        return None
    others = np.setdiff1d(np.arange(text.shape[1]), numeric, assume_unique=True)
    rest = cells_of_text(text[:, others], rows)
    content, is_text = np.empty(text.shape), np.zeros(text.shape, bool)
    content[:, numeric] = numbers
    content[:, others], is_text[:, others] = rest.content, rest.is_text
    return rest._replace(content=content, is_text=is_text, filled=(text != "").sum(axis=1))


def with_arrow(piece: bytes, dialect: Dialect, plan: Plan, lines_before: int) -> Cells | None:
    """From a piece's bytes, many times faster."""
    width = len(plan.is_numeric)
    has_quotes = b'"' in piece
    # Arrow sees no quote after a space.
    if width > _MOST_ARROW_COLUMNS or not find_spec("pyarrow") or (has_quotes and b' "' in piece):
        return None
    table = _arrow_table(piece, dialect, plan)
    if table is None:
        return None
    # Without quotes, no cell can span lines.
    if has_quotes and table.num_rows != piece.count(b"\n") + (not piece.endswith(b"\n")):
        return None

    arrow = import_extra("pyarrow", "formats")
    is_text = np.zeros((table.num_rows, width), bool)
    texts: list[str] = []
    for column in np.flatnonzero(~plan.is_numeric).tolist():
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


def _arrow_table(piece: bytes, dialect: Dialect, plan: Plan) -> Any:
    arrow, csv = import_extra("pyarrow", "formats"), import_extra("pyarrow.csv", "formats")
    types = {str(number): arrow.float64() if plain else arrow.string() for number, plain in enumerate(plan.is_numeric)}
    quote = '"' if dialect.quoted else False
    try:
        return csv.read_csv(
            arrow.py_buffer(piece),
            csv.ReadOptions(column_names=list(types), block_size=2**21 + 2**16),
            csv.ParseOptions(delimiter=dialect.delimiter, quote_char=quote, ignore_empty_lines=False),
            csv.ConvertOptions(column_types=types, null_values=plan.gaps, decimal_point=plan.mark),
        )
    except arrow.ArrowInvalid:
        return None
