"""The batch and the covariates, checked, as one table."""

from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_bool_dtype, is_numeric_dtype

from arise_jax.data.inputs import check_per_sample, check_same_order
from arise_jax.errors import InputError


def nuisance_table(batch: Any, covariates: Any, X: Any, batch_name: str | None = None) -> pd.DataFrame:
    """The batch and the categorical covariates as text, and the other covariates as numbers."""
    columns = {}
    if batch is not None:
        columns[batch_name or str(getattr(batch, "name", None) or "batch")] = _as_text("batch", batch, X)
    given = pd.DataFrame(covariates)
    if covariates is not None and len(given) != X.shape[0]:
        raise InputError(f"covariates has {len(given)} rows, but X has {X.shape[0]}. Give one row for each sample.")
    check_same_order("covariates", covariates, "X", X)
    for name, column in given.items():
        if str(name) in columns:
            raise InputError(f"{name!r} is given twice among the batch and the covariates.")
        is_number = is_numeric_dtype(column) and not is_bool_dtype(column)
        columns[str(name)] = (
            column.to_numpy(float, na_value=np.nan) if is_number else _as_text(str(name), column.to_numpy(), X)
        )
    return pd.DataFrame(columns, pd.RangeIndex(X.shape[0]))


def _as_text(name: str, values: Any, X: Any) -> np.ndarray:
    labels = check_per_sample(name, values, X).tolist()
    return np.array([str(int(one) if isinstance(one, float) and one.is_integer() else one) for one in labels], object)
