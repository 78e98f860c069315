"""Encoding, selection, imputation and scaling, all learned from one training part."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype, is_numeric_dtype
from sklearn.utils import get_tags

from arise_jax.compute.arrays import to_host
from arise_jax.data.inputs import NUMBER_KINDS, check_matrix
from arise_jax.data.splits import Views
from arise_jax.data.values import Scaling, dense, fill_gaps, finite_medians
from arise_jax.support.foreign import fit_with_groups, seeded_clone
from arise_jax.support.messages import InputError, some

_MISSING = "(missing)"


@dataclass(frozen=True)
class MixedColumns:
    """The user's columns, with NaN for infinity. `is_text` marks the text and categorical ones."""

    given: Any
    numbers: np.ndarray
    texts: np.ndarray
    is_text: np.ndarray

    @classmethod
    def of(cls, X: Any, is_text: np.ndarray | None = None) -> "MixedColumns":
        """At prediction `is_text` is the training set's: a column's kind must not depend on the rows at hand."""
        if not isinstance(X, pd.DataFrame):
            if is_text is None or not is_text.any():
                numbers = _finite_or_nan(dense(check_matrix(X)))
                return cls(numbers, numbers, np.empty((len(numbers), 0), object), np.zeros(numbers.shape[1], bool))
            X = pd.DataFrame(to_host(X))
        is_text = _text_columns(X) if is_text is None else is_text
        numeric = X.loc[:, ~is_text]
        numbers = np.empty((len(X), 0)) if is_text.any() and is_text.all() else dense(check_matrix(numeric))
        given = X.replace([np.inf, -np.inf], np.nan) if np.isinf(numbers).any() else X
        texts = X.loc[:, is_text].to_numpy(dtype=object)
        return cls(given, _finite_or_nan(numbers), np.where(pd.isna(texts), _MISSING, texts), is_text)

    def take(self, rows: np.ndarray) -> "MixedColumns":
        numbers = self.numbers[rows]
        given = self.given.iloc[rows] if isinstance(self.given, pd.DataFrame) else numbers
        return MixedColumns(given, numbers, self.texts[rows], self.is_text)


class ColumnPreparer:
    """It learns from one training part how to encode, select, fill and scale the columns of any rows."""

    def __init__(
        self, table: MixedColumns, labels: np.ndarray, groups: np.ndarray | None, selector: Any, seed: int
    ) -> None:
        self.is_text = table.is_text
        self.categories = [pd.Index(sorted(pd.unique(column), key=str), dtype=object) for column in table.texts.T]
        self.selector = None
        if selector is not None:
            self.selector, self.names = seeded_clone(selector, seed), self._encoded_names(table)
            self.selector_medians = (
                None if get_tags(selector).input_tags.allow_nan else finite_medians(self._encode(table))
            )
            try:
                fit_with_groups(self.selector, self._selector_input(table), labels, groups)
            except ValueError as error:
                raise InputError(f"The selector failed on a training part of {len(labels)} samples. {error}") from error
        values = self._select(table)[1]
        self.medians = finite_medians(values)
        self.scaling = Scaling.of(fill_gaps(values, self.medians))

    def views(self, table: MixedColumns) -> Views:
        raw, values = self._select(table)
        return Views(raw, self.scaling.apply(fill_gaps(values, self.medians)))

    def _encode(self, table: MixedColumns) -> np.ndarray:
        """An unseen category belongs to none of the indicator columns."""
        pairs = zip(self.categories, table.texts.T, strict=True)
        indicators = [known.get_indexer(column)[:, None] == np.arange(len(known)) for known, column in pairs]
        return np.hstack([table.numbers, *indicators]) if indicators else table.numbers

    def _encoded_names(self, table: MixedColumns) -> pd.Index | None:
        if not isinstance(table.given, pd.DataFrame):
            return None
        names = table.given.columns
        pairs = zip(names[self.is_text], self.categories, strict=True)
        indicators = [f"{name}={category}" for name, known in pairs for category in known]
        return pd.Index([*map(str, names[~self.is_text]), *indicators]) if indicators else names

    def _selector_input(self, table: MixedColumns) -> Any:
        values = self._encode(table)
        values = values if self.selector_medians is None else fill_gaps(values, self.selector_medians)
        return values if self.names is None else pd.DataFrame(values, columns=self.names, copy=False)

    def _select(self, table: MixedColumns) -> tuple[Any, np.ndarray]:
        if self.selector is None:
            return table.given, self._encode(table)
        selected = self.selector.transform(self._selector_input(table))
        return selected, dense(selected)


def _finite_or_nan(values: np.ndarray) -> np.ndarray:
    return np.where(np.isinf(values), np.nan, values) if np.isinf(values).any() else values


def _text_columns(frame: pd.DataFrame) -> np.ndarray:
    kinds = [
        "floating" if is_numeric_dtype(dtype) else infer_dtype(frame[name]) for name, dtype in frame.dtypes.items()
    ]
    is_text = ~np.isin(kinds, list(NUMBER_KINDS))
    for name, kind in zip(frame.columns[is_text], np.array(kinds)[is_text], strict=True):
        values = frame[name].dropna()
        if kind == "categorical":
            continue
        if kind not in {"string", "mixed", "mixed-integer"}:
            raise InputError(f"Column {name!r} holds {kind} values. Convert it to numbers or categories, or drop it.")
        is_word = pd.to_numeric(values, errors="coerce").isna()
        if is_word.mean() < 0.5:
            words = f", beside {some(values[is_word].unique())}" if is_word.any() else ""
            raise InputError(
                f"Column {name!r} holds numbers but is stored as text{words}. Convert it with pandas.to_numeric, "
                "or with astype('category') if its values are codes."
            )
        if values.nunique() > max(10, len(values) / 2):
            warnings.warn(
                f"Column {name!r} has {values.nunique()} different texts, each of which becomes a feature. "
                "Drop it if it is an ID.",
                stacklevel=4,
            )
    return is_text
