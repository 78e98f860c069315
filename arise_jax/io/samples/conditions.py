"""Conditions such as `tissue=liver` and `age>=50`, which keep some samples. They are never run as code."""

import operator
import re
from collections.abc import Collection
from fnmatch import fnmatchcase
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from arise_jax.io.cells.grid import cell_text
from arise_jax.io.samples import dates
from arise_jax.io.samples.columns import (
    Spellings,
    has_column,
    is_unknown,
    listed_values,
    meaning,
    text_column,
    unquoted,
)
from arise_jax.io.tables.matrix import SampleMatrix
from arise_jax.support.messages import InputError, option, some

_ORDERS = {">=": operator.ge, "≥": operator.ge, "<=": operator.le, "≤": operator.le, ">": operator.gt, "<": operator.lt}
_EQUAL, _UNEQUAL = ("==", "="), ("!=", "<>", "≠")
_SIGN = "|".join([*_UNEQUAL, *_ORDERS, *_EQUAL])
_CONDITION = re.compile(rf"""\s*("[^"]+"|'[^']+'|`[^`]+`|[^=<>≥≤≠]+?)\s*({_SIGN})\s*(.*?)\s*""", re.DOTALL)


class Filter(NamedTuple):
    """A condition, with the cells of its column that meet it. The empty cell stands for all missing ones."""

    condition: "Condition"
    kept: set[str]

    def meets(self, matrix: SampleMatrix) -> np.ndarray:
        return self.condition.cells(matrix).isin(self.kept).to_numpy()


class Condition(NamedTuple):
    text: str
    column: str
    sign: str
    wanted: str

    @classmethod
    def of(cls, text: str) -> Self:
        found = _CONDITION.fullmatch(text)
        if found is None:
            raise InputError(
                f"{option('where')} must be a column, a sign and a value, such as 'tissue=liver', 'stage!=III,IV' or "
                f"'age>=50', not {text!r}. In a shell, put it in quotes."
            )
        return cls(text, unquoted(found[1]), found[2], found[3])

    @classmethod
    def of_having(cls, column: str) -> Self:
        """The condition that a column is not missing."""
        return cls.of(f"`{column}`!=NA" if re.search(_SIGN, column) else f"{column}!=NA")

    @property
    def is_unequal(self) -> bool:
        return self.sign in _UNEQUAL

    @property
    def is_order(self) -> bool:
        return self.sign in _ORDERS

    def cells(self, matrix: SampleMatrix) -> pd.Series:
        if self.column in matrix.features and not has_column(matrix, self.column):
            values = matrix.stored[matrix.rows, matrix.columns[matrix.features.index(self.column)]]
            return pd.Series(list(map(cell_text, values.tolist())), dtype=object, name=self.column)
        cells = text_column(matrix, self.column, "where")
        return cells.mask(is_unknown(cells), "")

    def among(self, matrix: SampleMatrix, spellings: Spellings) -> Filter:
        """Settle which of these samples' values meet the condition."""
        cells = self.cells(matrix)
        distinct = cells.unique().tolist()
        if self.is_order:
            return Filter(self, self._in_order(cells, matrix.places, spellings))
        named = {
            cell for value in listed_values(self.wanted, distinct) for cell in self._like(value, distinct, spellings)
        }
        return Filter(self, set(distinct) - named if self.is_unequal else named)

    def _like(self, value: str, cells: Collection[str], spellings: Spellings) -> list[str]:
        if is_unknown([value])[0] or spellings.is_code(value):
            return [""]
        number, filled = spellings.number(value), list(filter(None, cells))
        found = [cell for cell in filled if meaning(cell) == meaning(value) or spellings.number(cell) == number]
        found = found or [cell for cell in filled if fnmatchcase(meaning(cell), meaning(value))]
        if not found:
            raise InputError(
                f"No sample has {value!r} in {self.column!r}, as the condition {self.text!r} asks. "
                f"Its values are {some(filled, 12) or 'all missing'}."
            )
        return found

    def _in_order(self, cells: pd.Series, places: list[str], spellings: Spellings) -> set[str]:
        bound, filled = unquoted(self.wanted), cells[~spellings.lack_number(cells)]
        is_dated = dates.is_date(bound) and any(map(dates.is_date, filled))
        days = dates.days_of([bound, *filled], spellings.date_order) if is_dated else {}
        numbers = {text: days.get(text, np.nan) if is_dated else spellings.number(text) for text in {bound, *filled}}
        if np.isnan(numbers[bound]):
            raise InputError(
                f"The condition {self.text!r} needs a number or a date after {self.sign}. Name other values with =, as "
                "in 'stage=III,IV', and give each condition by itself."
            )
        for row, cell in zip(filled.index, filled, strict=True):
            if np.isnan(numbers[cell]):
                raise InputError(
                    f"The condition {self.text!r} cannot be compared with {cell!r} on {places[row]}. Correct that "
                    "cell, or name the values with =, as in 'stage=III,IV'."
                )
        return {cell for cell in filled if _ORDERS[self.sign](numbers[cell], numbers[bound])}
