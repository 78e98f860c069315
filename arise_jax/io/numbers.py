"""From text cells to numbers, with the decimal mark settled for the whole table."""

import re
from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from arise_jax.errors import InputError, option

MISSING_LABELS = ("", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", "?")
_MISSING_NUMBERS = {*map(str.lower, MISSING_LABELS), "none", "missing", "n.a.", "\\n", ".", "-", "--", "–", "—"}
_COLUMNS_AT_ONCE = 128


def _grammar(mark: str, grouping: str) -> re.Pattern[str]:
    whole = rf"[1-9]\d{{0,2}}(?:[{grouping}'’ \u00a0\u202f]\d{{3}})+|\d+"
    return re.compile(rf"[-+−]?(?:(?:{whole})(?:[{mark}]\d*)?|[{mark}]\d+)(?:e[-+]?\d+)?|[-+]?inf(?:inity)?", re.I)


_GRAMMARS = {".": _grammar(".", ","), ",": _grammar(",", ".")}


class Numbers(NamedTuple):
    """`values` is NaN where a cell is missing, and where it holds a word."""

    values: np.ndarray
    is_word: np.ndarray


def parse_numbers(cells: np.ndarray, *, delimiter: str, decimal: str | None, missing: Collection[str]) -> Numbers:
    if decimal not in (None, *_GRAMMARS):
        raise InputError(f"The decimal mark must be '.' or ',', not {decimal!r}.")
    values, is_word = np.full(cells.shape, np.nan), np.zeros(cells.shape, bool)
    pending = ~np.isin(cells, [*MISSING_LABELS[:2], *missing])
    point_is_usual = decimal == "." or (decimal is None and delimiter != ";")
    if point_is_usual and not (np.strings.find(cells, ",") >= 0).any():
        _parse_plain_columns(cells, values, pending)
    texts = cells[pending].tolist()
    distinct = [text for text in dict.fromkeys(texts) if text.lower() not in _MISSING_NUMBERS]
    mark = decimal or _decimal_mark(distinct, point_is_usual)
    parsed = {text: _number(text, mark) for text in distinct}
    values[pending] = [parsed.get(text) for text in texts]
    is_word[pending] = [text in parsed and parsed[text] is None for text in texts]
    return Numbers(values, is_word)


def _parse_plain_columns(cells: np.ndarray, values: np.ndarray, pending: np.ndarray) -> None:
    """The fast way, for the columns that need nothing else. Python would read the ID 1_2 as twelve."""
    plain = np.flatnonzero(~(np.strings.find(cells, "_") >= 0).any(axis=0))
    for start in range(0, len(plain), _COLUMNS_AT_ONCE):
        columns = plain[start : start + _COLUMNS_AT_ONCE]
        if not _parse_columns(cells, values, pending, columns):
            for column in columns[:, None]:
                _parse_columns(cells, values, pending, column)


def _parse_columns(cells: np.ndarray, values: np.ndarray, pending: np.ndarray, columns: np.ndarray) -> bool:
    texts = cells[:, columns].astype(object)
    texts[~pending[:, columns]] = np.nan
    try:
        values[:, columns] = texts.astype(np.float64)
    except ValueError:
        return False
    pending[:, columns] = False
    return True


def _number(text: str, mark: str) -> float | None:
    if not _GRAMMARS[mark].fullmatch(text):
        return None
    return float(re.sub(rf"[^\w+\-{mark}]", "", text.replace("−", "-")).replace(mark, "."))


def _decimal_mark(texts: list[str], point_is_usual: bool) -> str:
    """The mark under which most cells are numbers. Cells written the other way then count as words."""
    votes, ambiguous = dict.fromkeys(_GRAMMARS, 0), None
    for text in texts:
        marks = [mark for mark, grammar in _GRAMMARS.items() if grammar.fullmatch(text)]
        if len(marks) == 1:
            votes[marks[0]] += 1
        elif marks and ("," in text or ("." in text and not point_is_usual)):
            ambiguous = text
    if ambiguous and not any(votes.values()):
        raise InputError(
            f"A number such as {ambiguous} could hold a decimal mark or a thousands separator. "
            f"Name the file's decimal mark with {option('decimal', ',')} or {option('decimal', '.')}."
        )
    return max(votes, key=votes.__getitem__)
