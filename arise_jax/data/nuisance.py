"""Columns that describe the samples, checked: the batch, covariates and clinical predictors."""

from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_bool_dtype, is_numeric_dtype

from arise_jax.data.inputs import check_per_sample, check_same_order
from arise_jax.errors import InputError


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
