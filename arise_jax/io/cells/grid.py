"""A file's cells as a rectangle, before anything is known of their meaning."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from arise_jax.data.beyond import HIGH, LOW, sides_at_limit
from arise_jax.io.cells.limits import findings_on_limits
from arise_jax.io.cells.numbers import beyond_limit, decimal_mark, doubts_of_thousands, is_value, is_word, parse_numbers
from arise_jax.io.cells.vocabulary import composed
from arise_jax.support.findings import Finding

Row = tuple[int, list[Any]]
"""A line number and the line's cells."""

Subset = np.ndarray | Sequence[int] | slice
ALL = slice(None)
LARGEST_EXACT = 2**53
MANY_CELLS = 1_000_000
_FEWEST_OTHER_WORDS = 0.1


class Cells(NamedTuple):
    """`content` holds each cell's number, or NaN if it is empty, or where `is_text` its position in `texts`.

    So a large matrix takes little more memory than its numbers, and a number that the file typed stays one.
    For each row, `lines` says where in the file it is, `widths` how many cells it has, and `filled` how many are used.
    """

    content: np.ndarray
    is_text: np.ndarray
    texts: np.ndarray
    lines: np.ndarray
    widths: np.ndarray
    filled: np.ndarray

    def without_empty_rows(self) -> "Cells":
        used = self.filled > 0
        if used.all():
            return self
        by_row = {name: part[used] for name, part in self._asdict().items() if name != "texts"}
        return self._replace(**by_row)


class Numbers(NamedTuple):
    """`values` is NaN for gaps and for words. `words` has the `row`, `column` and `text` of each word.

    A value beyond a limit is no word. `doubts` has the findings on those, and on the decimal mark.
    """

    values: np.ndarray
    words: pd.DataFrame
    doubts: list[Finding]

    def turned(self) -> "Numbers":
        return Numbers(self.values.T, self.words.rename(columns={"row": "column", "column": "row"}), self.doubts)


@dataclass(frozen=True)
class Grid:
    """Some rows and columns of a file's cells. Taking a part copies no cell."""

    cells: Cells
    rows: np.ndarray
    columns: np.ndarray
    delimiter: str = ""
    mark: str | None = None
    """The decimal mark, if numbers have already been converted with it."""

    @classmethod
    def of(cls, cells: Cells, delimiter: str = "", mark: str | None = None) -> "Grid":
        return cls(cells, np.flatnonzero(cells.filled), np.arange(cells.content.shape[1]), delimiter, mark)

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def lines(self) -> np.ndarray:
        return self.cells.lines[self.rows]

    @property
    def filled(self) -> np.ndarray:
        return self.cells.filled[self.rows]

    @property
    def widths(self) -> np.ndarray:
        return self.cells.widths[self.rows]

    @property
    def unit(self) -> str:
        return "line" if self.delimiter else "row"

    def place(self, row: int) -> str:
        return f"{self.unit} {self.cells.lines[self.rows[row]]}"

    def part(self, rows: Subset = ALL, columns: Subset = ALL) -> "Grid":
        return replace(self, rows=self.rows[rows], columns=self.columns[columns])  # type: ignore[index]

    def top(self, n_rows: int) -> "Grid":
        return self.part(rows=slice(n_rows))

    def row(self, row: int) -> list[str]:
        return self.part(rows=[row]).text()[0].tolist()

    def column(self, column: int) -> list[str]:
        return self.part(columns=[column]).text()[:, 0].tolist()

    def codes(self, column: int) -> np.ndarray:
        """A number for each cell of the column, alike for those that read alike."""
        one = self.part(columns=[column])
        _, is_text = one._blocks()
        # Writing out a column of measurements would be slow, and of no use.
        cells = one.text() if is_text.mean() > 0.5 else one.numbers(self.mark or ".", ()).values
        return pd.factorize(cells.ravel(), use_na_sentinel=False)[0]

    def text(self) -> np.ndarray:
        content, is_text = self._blocks()
        text = np.full(content.shape, "", object)
        text[is_text] = self.cells.texts[content[is_text].astype(np.intp)]
        is_number = ~is_text & ~np.isnan(content)
        text[is_number] = [cell_text(number) for number in content[is_number].tolist()]
        return text

    def is_empty(self) -> np.ndarray:
        return np.isnan(block(self.cells.content, self.rows, self.columns))

    def empty_columns(self) -> np.ndarray:
        """Which columns have nothing in them. The first rows settle it for most."""
        empty = self.top(100).is_empty().all(axis=0)
        empty[empty] = self.part(columns=empty).is_empty().all(axis=0)
        return empty

    def kinds(self, missing: Collection[str] = ()) -> tuple[np.ndarray, np.ndarray]:
        """Which cells are numbers, with either decimal mark or beyond a limit; and which are words."""
        content, is_text = self._blocks()
        codes, texts = self._distinct_texts(content[is_text])
        are_values = np.array([is_value(text) for text in texts], bool)
        are_words = ~are_values
        are_words[are_words] = [text not in missing and is_word(text) for text in compress(texts, are_words)]
        words = np.zeros(content.shape, bool)
        words[is_text] = are_words[codes]
        numbers = ~np.isnan(content)
        numbers[is_text] = are_values[codes]
        return numbers, words

    def text_columns(self, missing: Collection[str] = ()) -> np.ndarray:
        """Which columns have more words than numbers."""
        numbers, words = self.kinds(missing)
        return words.sum(axis=0) > numbers.sum(axis=0)

    def numbers(self, decimal: str | None, missing: Collection[str], *, last_use: bool = False) -> Numbers:
        """On their `last_use`, many cells that are all numbers are converted where they are, which spares a copy."""
        content, is_text = self._blocks()
        with_text = np.flatnonzero(is_text.any(axis=1))
        rows, columns = np.nonzero(is_text[with_text])
        rows = with_text[rows]
        codes, texts = self._distinct_texts(content[rows, columns])
        mark = decimal_mark(texts, self.delimiter, decimal or self.mark)
        parsed, are_words = parse_numbers(texts, mark, missing)
        limits = np.full(len(texts), np.nan)
        limits[np.isnan(parsed)] = [beyond_limit(text, mark) for text in compress(texts, np.isnan(parsed))]
        is_other, is_limit = are_words[codes], ~np.isnan(limits)[codes]
        if is_limit.any():
            is_plain = ~is_text & ~np.isnan(content)
            is_plain[rows, columns] = ~np.isnan(parsed)[codes]
            is_limit &= ~_are_categories(is_plain, (rows, columns), is_other & ~is_limit, limits[codes])
        # One that the user calls missing is no word, and stays a gap.
        is_read, is_other = is_limit & is_other, is_other & ~is_limit

        is_shared = np.may_share_memory(content, self.cells.content)
        in_place = is_shared and last_use and content.size > MANY_CELLS and not is_other.any()
        values = content.copy() if is_shared and not in_place else content
        if in_place:
            is_text[rows, columns] = False
        values[rows, columns] = parsed[codes]
        blank_codes(values, missing, mark)
        values[rows[is_read], columns[is_read]] = limits[codes[is_read]]

        written = np.array(texts, object)
        words = {"row": rows[is_other], "column": columns[is_other], "text": written[codes[is_other]]}
        warnings = doubts_of_thousands(texts, codes, (rows, columns)) if mark == "." and decimal is None else []
        warnings += findings_on_limits(Counter(written[codes[is_limit]]), values, missing)
        return Numbers(values, pd.DataFrame(words), warnings)

    def _blocks(self) -> tuple[np.ndarray, np.ndarray]:
        return block(self.cells.content, self.rows, self.columns), block(self.cells.is_text, self.rows, self.columns)

    def _distinct_texts(self, positions: np.ndarray) -> tuple[np.ndarray, list[str]]:
        codes, distinct = pd.factorize(positions.astype(np.intp))
        return codes, self.cells.texts[distinct].tolist()


def _are_categories(
    is_plain: np.ndarray, places: tuple[np.ndarray, np.ndarray], is_other: np.ndarray, limits: np.ndarray
) -> np.ndarray:
    """Which cells of text are in a column or a row of categories, where "Undetermined" or "<50" is no measurement.

    Such a one has no plain number; and it has other words, or bands that meet, as <50 and ≥50 do. `is_plain` marks
    the numbers among all cells. The other arrays have an entry for each cell of text, at its row and column.
    """
    found, signs = np.zeros(len(limits), bool), sides_at_limit(limits)
    for axis in (0, 1):
        lines, size = places[1 - axis], is_plain.shape[1 - axis]
        n_texts, n_others = (np.bincount(lines[~found & cells], minlength=size) for cells in (True, is_other))
        has_words = n_others > _FEWEST_OTHER_WORDS * n_texts
        highest_low, lowest_high = np.full(size, -np.inf), np.full(size, np.inf)
        np.maximum.at(highest_low, lines[signs == LOW], limits[signs == LOW].round(9))
        np.minimum.at(lowest_high, lines[signs == HIGH], limits[signs == HIGH].round(9))
        # Two features of one sample may well have limits that overlap, but seldom the same one.
        has_bands = (highest_low == lowest_high) & (is_plain.shape[axis] > 2)
        found |= (~is_plain.any(axis=axis) & (has_words | has_bands))[lines]
    return found


def blank_codes(values: np.ndarray, missing: Collection[str], mark: str = ".") -> None:
    """A code such as -999 is a gap however it is written, and also where the file typed it."""
    codes, _ = parse_numbers(list(missing), mark)
    for code in codes[~np.isnan(codes)]:
        values[values == code] = np.nan


def block(array: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """These rows and columns: as a view where each are neighbours, and otherwise with one copy."""
    if array.strides[0] < array.strides[1]:
        return block(array.T, columns, rows).T
    down, across = _as_slice(rows), _as_slice(columns)
    if isinstance(down, slice) or isinstance(across, slice):
        return array[down, across]
    return array[np.ix_(rows, columns)]


def _as_slice(positions: np.ndarray) -> np.ndarray | slice:
    if len(positions) and (np.diff(positions) == 1).all():
        return slice(positions[0], positions[-1] + 1)
    return positions


def cell_text(cell: Any) -> str:
    if isinstance(cell, float):
        return "" if np.isnan(cell) else repr(float(cell)).removesuffix(".0")
    return "" if pd.isna(cell) is True else composed(str(cell).strip())


def padded(rows: Sequence[Row], width: int = 0) -> np.ndarray:
    """The rows' cells as a rectangle of objects, at least this wide."""
    width = max([width, *(len(cells) for _, cells in rows)])
    rectangle = np.full((len(rows), width), "", object)
    for number, (_, cells) in enumerate(rows):
        rectangle[number, : len(cells)] = cells
    return rectangle


def cells_of(rows: Sequence[Row], text: np.ndarray, is_text: np.ndarray, numbers: np.ndarray | None = None) -> Cells:
    """From a rectangle that `padded` made. The cells that are not text have their `numbers`, or else are empty."""
    content = np.full(text.shape, np.nan) if numbers is None else numbers
    content[is_text], texts = pd.factorize(text[is_text])
    lines, widths = np.array([line for line, _ in rows], int), np.array([len(cells) for _, cells in rows], int)
    return Cells(content, is_text, texts, lines, widths, (~np.isnan(content)).sum(axis=1))


def grid_of_typed(rows: Sequence[Sequence[Any]], lines: Sequence[int] = ()) -> Grid:
    """From rows whose cells are numbers, text or anything else, as a workbook's are. `lines` has their numbers."""
    numbered = [(line, list(row)) for line, row in zip(lines or range(1, len(rows) + 1), rows, strict=True)]
    rectangle = padded(numbered)
    typed = np.vectorize(_is_exact_number, otypes=[bool])(rectangle)
    text = np.full(rectangle.shape, "", object)
    text[~typed] = [cell_text(cell) for cell in rectangle[~typed]]
    numbers = np.where(typed, rectangle, np.nan).astype(np.float64)
    return Grid.of(cells_of(numbered, text, text != "", numbers))


def _is_exact_number(cell: Any) -> bool:
    """A longer whole number is an ID, which a float would round."""
    return isinstance(cell, float) or (type(cell) is int and abs(cell) <= LARGEST_EXACT)
