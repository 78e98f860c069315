"""Looking through a file's other columns for the patients, when the user has not named them."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from pandas.api.types import is_float_dtype

from arise_jax.data.audit.patients import patients_in_columns
from arise_jax.io.assay import Assay
from arise_jax.io.labels import is_unknown
from arise_jax.io.request import Request
from arise_jax.support.findings import Audit

_N_BANDS = 3


def found_patients(
    assay: Assay,
    request: Request,
    X: pd.DataFrame,
    outcome: pd.Series | pd.DataFrame | None,
    sources: Sequence[np.ndarray],
    audit: Audit,
) -> pd.Series | None:
    """Each sample's patient, if some have several samples. `sources` are the samples' sites and batches."""
    in_use = {assay.aliases.get(name, name) for name in request.reserved}
    others = assay.annotations.loc[:, ~assay.annotations.columns.isin([*request.reserved, *in_use])]
    others = others.map(str.strip)
    others = others.mask(is_unknown(others.to_numpy().ravel()).reshape(others.shape))
    patients = patients_in_columns(X.to_numpy(), X.index, others, _bands(outcome, len(X)), sources)
    if patients is None or not audit.mends(patients.finding):
        return None
    return pd.Series(patients.names, X.index, name="patient")


def _bands(outcome: pd.Series | pd.DataFrame | None, n_samples: int) -> np.ndarray:
    """The classes; or thirds of the quantity, or of the times."""
    if outcome is None:
        return np.zeros(n_samples, int)
    column = pd.DataFrame(outcome).iloc[:, -1]
    if is_float_dtype(column):
        column = (_N_BANDS * (column.rank() - 0.5)) // n_samples
    return pd.factorize(column, use_na_sentinel=False)[0]
