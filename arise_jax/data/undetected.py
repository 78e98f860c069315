"""The side on which an undetected value lies: `LOW` among amounts, `HIGH` among Ct values, or `UNCLEAR`."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from arise_jax.data.beyond import HIGH, LOW, NO_CT, has_stand_ins, marks_of, measured

UNCLEAR = 0
"""The numbers could be Ct values, or amounts or logarithms of that size."""
READ_AS = {LOW: {LOW: LOW, HIGH: HIGH}, HIGH: {LOW: HIGH, NO_CT: HIGH}, UNCLEAR: {HIGH: HIGH, NO_CT: HIGH}}
"""By a feature's side, what each mark in a new sample counts as. With any other mark, the sample gets no call."""
USUAL_CT, HIGHEST_CT = (10, 45), 60
_CELLS_STUDIED = 10_000
_ATTRIBUTE = "ct_features"


def are_like_ct(known: np.ndarray) -> bool:
    return bool(known.size and np.mean((known > USUAL_CT[0]) & (known < USUAL_CT[1])) > 0.9)


def some_measurements(values: np.ndarray) -> np.ndarray:
    """Enough of them to tell their scale."""
    studied = measured(values.flat[:: 1 + values.size // _CELLS_STUDIED])
    return studied[np.isfinite(studied)]


def with_ct_features(X: pd.DataFrame, names: Iterable[str]) -> pd.DataFrame:
    """Note in the table's `attrs` which of its features are the Ct values of a qPCR export."""
    if listed := tuple(names):
        X.attrs[_ATTRIBUTE] = listed
    return X


def ct_features_of(X: object) -> tuple[str, ...]:
    return X.attrs.get(_ATTRIBUTE, ()) if isinstance(X, pd.DataFrame) else ()


def undetected_sides(values: np.ndarray, is_from_qpcr: bool) -> np.ndarray:
    """The side of each feature of one block, from its values as they were read."""
    known = some_measurements(values)
    is_like_ct = are_like_ct(known[known != 0])
    has_low = has_no_ct = np.zeros(values.shape[1], bool)
    if has_stand_ins(values):
        marks = marks_of(values)
        has_low, has_no_ct = (marks == LOW).any(axis=0), (marks == NO_CT).any(axis=0)
    # The `attrs` outlast arithmetic, so an export's values must still look like Ct.
    if has_no_ct.any() or (is_from_qpcr and is_like_ct):
        # A table may have amounts beside its Ct values.
        is_amount = has_low | (np.fmax.reduce(measured(values)) > HIGHEST_CT)
        return np.where(is_amount & ~has_no_ct, LOW, HIGH)
    return np.full(values.shape[1], UNCLEAR if (is_like_ct or is_from_qpcr) and not has_low.any() else LOW)
