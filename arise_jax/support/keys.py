"""Keys by content, by which fits that run side by side find the work that they can share."""

import zlib
from collections.abc import Hashable, Mapping
from dataclasses import fields, is_dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator

_CELLS_HASHED = 32
_CELLS_COMPARED_AT_ONCE = 2**16


def content_key(thing: Any) -> Hashable:
    """A hashable stand-in, equal to another only where the two things have the same types and hold the same values.

    It looks into arrays, tables, containers, dataclasses and estimators, and copies no array. Any other object counts
    as equal where it has a hash and says so itself.
    """
    if isinstance(thing, np.ndarray):
        return _ArrayKey(thing)
    if isinstance(thing, pd.Index | pd.Series | pd.DataFrame):
        return _TableKey(thing)
    if (parts := _parts(thing)) is not None:
        return type(thing), *map(content_key, parts)
    try:
        hash(thing)
    except TypeError:
        return object()  # equal to nothing, so that its work is not shared
    # The type counts too: to a forest, max_features=1 and max_features=1.0 are different settings.
    return type(thing), thing  # type: ignore[return-value]


def _parts(thing: Any) -> list[Any] | None:
    if isinstance(thing, list | tuple):
        return list(thing)
    if isinstance(thing, Mapping):
        return list(thing.items())
    if sparse.issparse(thing):
        columns = thing.tocsc()
        return [columns.shape, columns.indptr, columns.indices, columns.data]
    if isinstance(thing, partial):
        return [thing.func, thing.args, thing.keywords]
    if isinstance(thing, BaseEstimator):
        return [vars(thing)]
    if is_dataclass(thing) and not isinstance(thing, type):
        return [getattr(thing, field.name) for field in fields(thing)]
    return None


class _ArrayKey:
    """Its hash reads only a few cells, so a large matrix is read whole only to tell it from a likely copy."""

    def __init__(self, array: np.ndarray) -> None:
        self.array = array
        step = max(1, array.size // _CELLS_HASHED) | 1  # odd, so that it seldom stays in one row or column
        # Python's own hash of text differs between processes, and a key may travel to a worker.
        self._hash = zlib.crc32(repr((array.shape, array.flat[::step].tolist())).encode())

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _ArrayKey) and (self.array is other.array or _are_equal(self.array, other.array))


def _are_equal(one: np.ndarray, other: np.ndarray) -> bool:
    if (one.shape, one.dtype) != (other.shape, other.dtype):
        return False
    if one.dtype.hasobject:
        return content_key(one.tolist()) == content_key(other.tolist())
    # As bytes, so that NaN equals NaN; and in pieces, so that little is copied and a difference ends the search.
    pieces = np.nditer([one, other], ["external_loop", "buffered", "zerosize_ok"], buffersize=_CELLS_COMPARED_AT_ONCE)
    return all(first.tobytes() == second.tobytes() for first, second in pieces)


class _TableKey:
    def __init__(self, table: pd.Index | pd.Series | pd.DataFrame) -> None:
        self.table = table

    def __hash__(self) -> int:
        return hash(self.table.shape)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _TableKey) and (self.table is other.table or self.table.equals(other.table))
