"""Which of a matrix's samples are used, and which of them come from one patient."""

from collections import Counter
from collections.abc import Sequence
from itertools import compress

import numpy as np
import pandas as pd
from pandas.api.types import is_float_dtype

from arise_jax.data.audit.likeness import thirds
from arise_jax.data.audit.patients import patients_in_columns
from arise_jax.io.samples.columns import check_spelling, is_unknown
from arise_jax.io.samples.joining import check_distinct, long_table_hint
from arise_jax.io.settings import ReadSettings, matching, require_matches
from arise_jax.io.tables.matrix import SampleMatrix, left_out
from arise_jax.support.findings import Audit
from arise_jax.support.messages import InputError, counted, option, some


def without_repeated_controls(matrix: SampleMatrix) -> SampleMatrix:
    """A control is run on every plate, under one ID."""
    counts = Counter(matrix.sample_names)
    repeated = [
        name in matrix.controls and (counts[name] > 1 or row in matrix.conflicts)
        for name, row in zip(matrix.sample_names, matrix.rows.tolist(), strict=True)
    ]
    names = dict.fromkeys(compress(matrix.sample_names, repeated))
    matrix.notes += left_out(names, "control", " with repeated measurements", shown=5)
    return matrix.of_samples(~np.array(repeated, bool))


def chosen_samples(matrix: SampleMatrix, y: pd.Series | None, classes: list[str], dropped: list[str]) -> np.ndarray:
    names = matrix.sample_names
    require_matches([*names, *matrix.other_names], dropped, "drop_samples")
    kept = ~matching(names, dropped)
    matrix.notes += left_out(compress(names, ~kept), "sample", " as asked")
    if classes:
        if y is None:
            raise InputError(f"{option('classes')} needs labels. Give {option('label')} too.")
        kept &= _of_classes(matrix, y, kept, classes)
    if not kept.any():
        raise InputError(f"No sample is left. Check {option('drop_samples')} and {option('columns')}.")
    return kept


def _of_classes(matrix: SampleMatrix, y: pd.Series, kept: np.ndarray, classes: list[str]) -> np.ndarray:
    check_spelling(y[kept])
    absent = [name for name in classes if name not in set(y[kept])]
    if absent:
        raise InputError(f"{option('classes')} {some(absent)} is not among the labels: {some(y[kept].unique(), 12)}.")
    others = y[kept & ~y.isin(classes)]
    if len(others):
        matrix.notes.append(f"Left out {counted(len(others), 'sample')} of other classes: {some(others.unique(), 10)}.")
    return y.isin(classes).to_numpy()


def with_known_outcome(
    matrix: SampleMatrix, kept: np.ndarray, outcome: list[pd.Series], drop_unknown: bool
) -> np.ndarray:
    """A maker's controls need no outcome. Other samples without one are left out only if the user says so."""
    if not outcome:
        return kept
    unknown = kept & np.any([is_unknown(cells) for cells in outcome], axis=0)
    controls = unknown & np.array([name in matrix.controls for name in matrix.sample_names], bool)
    others = unknown & ~controls & drop_unknown
    for marked, noun in [(controls, "control"), (others, "sample")]:
        matrix.notes += left_out(compress(matrix.sample_names, marked), noun, " whose outcome is missing")
    kept = kept & ~controls & ~others
    if not kept.any():
        raise InputError("No sample is left: the outcome is missing for all of them.")
    return kept


def require_distinct_ids(matrix: SampleMatrix, group: str | None) -> None:
    way_out = f"Name the column of sample IDs with {option('id')}"
    if group is None:
        way_out += f"; or if this one names patients, give it to {option('group')}"
    check_distinct(matrix.samples or matrix.places, matrix.places, "the matrix", f"{way_out}. {long_table_hint()}")


def found_patients(
    matrix: SampleMatrix,
    settings: ReadSettings,
    X: pd.DataFrame,
    outcome: pd.Series | pd.DataFrame | None,
    sources: Sequence[np.ndarray],
    audit: Audit,
) -> pd.Series | None:
    """Each sample's patient, if some have several samples. `sources` are the samples' sites and batches."""
    in_use = {matrix.aliases.get(name, name) for name in settings.reserved}
    others = matrix.annotations.loc[:, ~matrix.annotations.columns.isin([*settings.reserved, *in_use])]
    others = others.map(str.strip)
    others = others.mask(is_unknown(others.to_numpy().ravel()).reshape(others.shape))
    patients = patients_in_columns(X.to_numpy(), X.index, others, _bands(outcome, len(X)), sources)
    if patients is None or not audit.mends(patients.finding):
        return None
    return pd.Series(patients.names, X.index, name="patient")


def _bands(outcome: pd.Series | pd.DataFrame | None, n_samples: int) -> np.ndarray:
    """Categories as they are, and numbers in thirds. No `Outcome` is made for this, as it may refuse a small file."""
    if outcome is None:
        return np.zeros(n_samples, int)
    column = pd.DataFrame(outcome).iloc[:, -1]
    return pd.factorize(thirds(column.to_numpy()) if is_float_dtype(column) else column)[0]
