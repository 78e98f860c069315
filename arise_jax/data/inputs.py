"""The one check of what users pass to an estimator."""

from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype, is_bool_dtype, is_numeric_dtype
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_array, column_or_1d, validate_data

from arise_jax.compute.arrays import to_host
from arise_jax.data.values import DenseOrSparse
from arise_jax.support.messages import InputError, blamed_on_input, counted, some

# Beyond this, sums of squares over a floor of 1e-12 overflow.
_LARGEST_VALUE = 1e140
NUMBER_KINDS = {"integer", "floating", "mixed-integer-float", "decimal", "boolean", "empty"}
NEEDS_CLASSES = "this method needs classes. The method auto, or CorrelationPathSelector, takes survival and quantities."


def require_labels(estimator: BaseEstimator, y: Any) -> None:
    if y is None:
        raise InputError(f"{type(estimator).__name__} requires y to be passed, but the target y is None.")


def check_feature_names(estimator: BaseEstimator, X: Any, *, reset: bool) -> None:
    """Record the features at `fit`, or require the same ones later. The values are not read."""
    if len(getattr(X, "shape", ())) != 2:
        with blamed_on_input():
            X = check_array(to_host(X), dtype=None, accept_sparse=True, ensure_all_finite=False)
    names = X.columns if isinstance(X, pd.DataFrame) else None
    if names is not None:
        check_unique_names(names)
    with blamed_on_input():
        validate_data(estimator, X, reset=reset, skip_check_array=True)
    # scikit-learn keeps only names that are text, but numbers such as Entrez IDs name features too.
    if reset:
        estimator._column_labels = None if isinstance(names, pd.RangeIndex) else names
    elif names is not None and estimator._column_labels is not None and not names.equals(estimator._column_labels):
        raise InputError("X's columns are not those seen in fit, in that order. Select them with X[columns_at_fit].")


def check_unique_names(names: pd.Index) -> None:
    if names.has_duplicates:
        raise InputError(
            f"Feature names are repeated: {some(names[names.duplicated()].unique())}. "
            "Give each column its own name, for example by appending the probe ID, or merge the repeats."
        )


def check_matrix(X: Any) -> DenseOrSparse:
    """X as a numeric array or CSC matrix on the host, copied only where it must be."""
    X = _numeric_frame(X) if isinstance(X, pd.DataFrame) else to_host(X)
    if not sparse.issparse(X) and not hasattr(X, "columns") and np.asarray(X).dtype.kind in "OUS" and np.ndim(X) == 2:
        X = _numeric_objects(np.asarray(X, dtype=object))
    with blamed_on_input():
        matrix = check_array(X, dtype="numeric", accept_sparse="csc", ensure_all_finite=False, input_name="X")
    values = matrix.data if sparse.issparse(matrix) else matrix
    if values.dtype.kind not in "biuf":
        raise InputError(f"X holds {values.dtype} values. Convert them to numbers.")
    if values.dtype.kind == "f" and values.size and not (largest := _largest_finite(values)) <= _LARGEST_VALUE:
        raise InputError(f"X holds a value of size {largest:.3g}, too large to square. Rescale it, or mark it as NaN.")
    return matrix


def is_survival(y: Any) -> bool:
    """Whether y is a structured array, as in scikit-survival, or a DataFrame of two columns."""
    if isinstance(y, pd.DataFrame):
        return y.shape[1] == 2
    return isinstance(y, np.ndarray) and y.dtype.names is not None


def check_labels(y: Any, X: Any) -> tuple[np.ndarray, np.ndarray]:
    """The classes in sorted order, and each sample's position among them."""
    if is_survival(y):
        raise InputError(f"y has two fields, as a survival outcome does, but {NEEDS_CLASSES}")
    labels = check_per_sample("y", y, X)
    kind = infer_dtype(labels)
    if kind in {"floating", "mixed-integer-float"} and not all(float(label).is_integer() for label in labels):
        raise InputError(
            f"Unknown label type: y is continuous, but {NEEDS_CLASSES} "
            "A study needs to be told of a quantity, by outcome='continuous' or the column of values."
        )
    if labels.dtype == object and kind in {"integer", "floating", "mixed-integer-float", "boolean"}:
        labels = np.array(labels.tolist())
    try:
        classes, codes = np.unique(labels, return_inverse=True)
    except TypeError as error:
        raise InputError(f"y mixes text and numbers: {some(pd.unique(labels))}. Use one kind of label.") from error
    if len(classes) < 2:
        raise InputError(f"y has only one class, {some(classes)}. Pass samples of at least two classes.")
    return classes, codes.astype(np.int32)


def check_groups(groups: Any, X: Any, y: Any) -> np.ndarray | None:
    """Each sample's group as the user gave it, since their own splitter may depend on the values."""
    if groups is None:
        return None
    check_same_order("groups", groups, "y", y)
    return check_per_sample("groups", groups, X)


def check_per_sample(name: str, values: Any, X: Any) -> np.ndarray:
    check_same_order(name, values, "X", X)
    # NumPy would turn a list's NaN or numbers into text if any other item is text.
    array = np.array(values, dtype=object) if isinstance(values, list | tuple) else np.asarray(to_host(values))
    if array.ndim != 1:
        with blamed_on_input():
            array = column_or_1d(array, warn=True, input_name=name)
    n_samples = X.shape[0] if hasattr(X, "shape") else len(np.asarray(X))
    if len(array) != n_samples:
        raise InputError(
            f"X and {name} have inconsistent numbers of samples: {n_samples} and {len(array)}. "
            "X needs one row per sample; transpose it if its rows are features."
        )
    blank = [isinstance(item, str) and not item.strip() for item in array]
    if len(missing := np.flatnonzero(pd.isna(array) | blank)):
        places = values.index[missing] if isinstance(values, pd.Series | pd.DataFrame) else missing
        raise InputError(
            f"{name} is missing (NaN or empty) for {counted(len(missing), 'sample')}: {some(places)}. "
            "Fill those in, or drop the samples from all inputs."
        )
    return array


def check_same_order(name: str, values: Any, other_name: str, other: Any) -> None:
    """Samples are paired by position, so indexes that pair them otherwise are a mistake."""
    if not (isinstance(values, pd.Series | pd.DataFrame) and isinstance(other, pd.Series | pd.DataFrame)):
        return
    own, others = values.index.to_flat_index(), other.index.to_flat_index()
    if len(own) != len(others) or own.equals(others):
        return
    shared = own.isin(others)
    # Row numbers that only overlap are what `reset_index` on one side leaves behind, and name no sample.
    only_row_numbers = own.equals(pd.RangeIndex(len(own))) or others.equals(pd.RangeIndex(len(own)))
    if only_row_numbers and not (shared.all() and others.isin(own).all()):
        return
    if (misplaced := shared & (own.astype(object) != others.astype(object))).any():
        way = f"Align them with {name}.loc[{other_name}.index]"
        way += f", or for an AnnData {name}.loc[X.obs_names]." if other_name == "X" else "."
        if only_row_numbers:
            way += f" If the indexes only number rows that are already paired, pass {name}.to_numpy()."
        raise InputError(
            f"The indexes of {other_name} and {name} hold the same samples in another order ({some(own[misplaced])}). "
            f"{way}"
        )


def _numeric_frame(frame: pd.DataFrame) -> Any:
    other = [name for name, dtype in frame.dtypes.items() if not is_numeric_dtype(dtype)]
    if text := [name for name in other if infer_dtype(frame[name]) not in NUMBER_KINDS]:
        raise InputError(
            f"X has {counted(len(text), 'column')} of text or other values that are not numbers: {some(text)}. "
            "Drop them, move sample IDs to the index, or convert them with pandas.to_numeric or pandas.get_dummies."
        )
    if other:
        return _numeric_objects(frame.to_numpy(dtype=object))
    if all(isinstance(dtype, np.dtype) for dtype in set(frame.dtypes)):
        return frame
    return frame.to_numpy(dtype=np.float64, na_value=np.nan)


def _numeric_objects(array: np.ndarray) -> np.ndarray:
    if text := [i for i, column in enumerate(array.T) if any(isinstance(cell, str | bytes) for cell in column)]:
        raise InputError(f"X has text (strings) in columns {some(text)}. Drop them, or convert them to numbers.")
    return np.where(pd.isna(array), np.nan, array).astype(np.float64)


def _largest_finite(values: np.ndarray) -> float:
    largest = max(-float(values.min()), float(values.max()))
    if np.isfinite(largest):
        return largest
    # In pieces, because the matrix may fill most of the memory.
    pieces = np.array_split(values, min(len(values), 64))
    return max(float(np.abs(piece[np.isfinite(piece)]).max(initial=0)) for piece in pieces)


def nuisance_table(batch: Any, covariates: Any, X: Any, batch_name: str | None = None) -> pd.DataFrame:
    """The batch first, and then the covariates."""
    table = term_table("covariates", covariates, X)
    if batch is not None:
        name = batch_name or str(getattr(batch, "name", None) or "batch")
        if name in table:
            raise InputError(f"{name!r} is given twice among the batch and the covariates.")
        table.insert(0, name, as_text("batch", batch, X))
    return table


def term_table(argument: str, given: Any, X: Any) -> pd.DataFrame:
    """Categories as text, and all else as numbers."""
    frame, n_samples = pd.DataFrame(given), X.shape[0]
    if given is not None and len(frame) != n_samples:
        raise InputError(f"{argument} has {len(frame)} rows, but X has {n_samples}. Give one row for each sample.")
    check_same_order(argument, given, "X", X)
    columns = {}
    for name, column in frame.items():
        if str(name) in columns:
            raise InputError(f"{name!r} is given twice in {argument}.")
        if is_numeric_dtype(column) and not is_bool_dtype(column):
            columns[str(name)] = column.to_numpy(float, na_value=np.nan)
        else:
            columns[str(name)] = as_text(str(name), column.to_numpy(), X)
    return pd.DataFrame(columns, pd.RangeIndex(n_samples))


def as_text(name: str, values: Any, X: Any) -> np.ndarray:
    labels = check_per_sample(name, values, X).tolist()
    return np.array([str(int(one) if isinstance(one, float) and one.is_integer() else one) for one in labels], object)
