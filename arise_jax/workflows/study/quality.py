"""From a study's QC samples to the precision of its features."""

from collections.abc import Iterable
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from arise_jax.data.assay import Precision
from arise_jax.data.audit.quality import FEWEST_QC, labelled_qc
from arise_jax.data.beyond import measured
from arise_jax.data.inputs import check_matrix, check_per_sample
from arise_jax.data.values import dense, mean_of_known, per_million
from arise_jax.support.messages import InputError, counted, option, some


def marked_qc(given: Any, X: Any, y: Any) -> np.ndarray | None:
    """Which of X's samples the user calls QC: by a mask, or by names of samples or classes. None for a table."""
    if given is None or np.ndim(given) == 2:
        return None
    if np.asarray(given).dtype == bool:
        return check_per_sample("qc_samples", given, X).astype(bool)
    names = pd.Index(np.atleast_1d(given))
    samples = X.index if isinstance(X, pd.DataFrame) else pd.RangeIndex(np.shape(X)[0])
    labels = _labels(y, len(samples))
    unknown = names[~names.isin(samples) & ~names.isin(labels)]
    if len(unknown):
        raise InputError(f"{option('qc_samples')} names {some(unknown)}, which is neither a sample nor a class.")
    return samples.isin(names) | labels.isin(names)


def _labels(y: Any, n_samples: int) -> pd.Index:
    """The classes that are text. A number among the names of QC samples is a sample's."""
    cells = np.asarray(y, object)
    labels = cells if cells.shape == (n_samples,) else [None] * n_samples
    return pd.Index([one if isinstance(one, str) else None for one in labels], dtype=object)


def qc_table(given: Any, X: Any, y: Any, is_marked: np.ndarray | None, is_kept: np.ndarray) -> Any:
    """The QC samples' values: the user's table, or else those of X that were left out of the study as QC samples."""
    if np.ndim(given) == 2 and np.shape(given)[0]:
        return given
    is_qc = labelled_qc(_labels(y, len(is_kept))) & ~is_kept if is_marked is None else is_marked
    if not is_qc.any():
        raise InputError(
            f"{option('max_qc_cv')} needs QC samples, and none were found. Blanks do not count. Say which they are "
            f"with {option('qc_samples')}."
        )
    return X.iloc[is_qc] if isinstance(X, pd.DataFrame) else check_matrix(X)[is_qc]


def qc_values(table: Any, features: pd.Index | None, n_features: int, codes: np.ndarray) -> np.ndarray:
    """Those of the study's features. `codes` are the numbers that stand for a missing value in the study."""
    if isinstance(table, pd.DataFrame) and features is not None:
        table = table.loc[:, ~table.columns.duplicated()].reindex(columns=features)
    values = dense(check_matrix(table))
    if values.shape[1] != n_features:
        raise InputError(f"{option('qc_samples')} has {values.shape[1]} features, but X has {n_features}.")
    if len(values) < FEWEST_QC:
        raise InputError(
            f"{option('max_qc_cv')} needs at least {FEWEST_QC} QC samples, but found only {len(values)}. Blanks do not "
            f"count. Name others with {option('qc_samples')}, or leave out {option('max_qc_cv')}."
        )
    return np.where(np.isinf(values) | np.isin(values, codes), np.nan, measured(values))


def precision_of(qc: np.ndarray, most: Any, blocks: Iterable[tuple[np.ndarray, str, bool]]) -> Precision:
    """Each block is given by its columns, its transform, and whether it holds amounts."""
    if not isinstance(most, Real) or not 0 < float(most) <= 1:
        raise InputError(f"{option('max_qc_cv')} must be above 0 and at most 1, such as 0.2 for 20%, not {most!r}.")
    cvs, of_logarithms = np.full(qc.shape[1], np.nan), False
    for columns, transform, has_amounts in blocks:
        values = qc[:, columns]
        if not has_amounts:
            values, of_logarithms = 2 ** (values - np.fmax.reduce(values, axis=0)), True
        elif transform in ("log-cpm", "clr"):
            values = per_million(values)  # the depth is no fault of a feature
        cvs[columns] = _coefficients_of_variation(values)
    # Each block may have QC samples of its own.
    precision = Precision(int((~np.isnan(qc)).sum(axis=0).max()), cvs, float(most), of_logarithms)
    if np.isnan(cvs).all():
        raise InputError(
            f"No feature has {FEWEST_QC} values in the {counted(len(qc), 'QC sample')}. Check that they have the "
            "study's features, under the same names."
        )
    if precision.is_poor.sum() == len(cvs):
        raise InputError(
            f"Every feature varies by more than {option('max_qc_cv')} among the QC samples: the least CV is "
            f"{cvs.min():.2g}. Raise it, or check that the QC samples are all of one material."
        )
    return precision


def _coefficients_of_variation(amounts: np.ndarray) -> np.ndarray:
    """Each column's standard deviation over its mean; NaN if it has too few values, or none but 0."""
    counts, means = (~np.isnan(amounts)).sum(axis=0), mean_of_known(amounts, axis=0)
    spreads = np.sqrt(np.nansum((amounts - means) ** 2, axis=0) / np.maximum(1, counts - 1))
    return np.where(counts >= FEWEST_QC, spreads, np.nan) / np.where(means != 0, np.abs(means), np.nan)
