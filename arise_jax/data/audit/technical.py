"""Samples, classes, features and cells that measure nothing of a patient, such as checks of the assay and codes."""

import re
from collections.abc import Collection, Iterator
from typing import Any

import numpy as np
import pandas as pd

from arise_jax.data.audit.counts import are_counts
from arise_jax.data.audit.patients import PATIENT_COLUMN
from arise_jax.data.audit.quality import is_qc_label
from arise_jax.data.beyond import sides_at_limit
from arise_jax.data.cohort import Cohort
from arise_jax.data.inputs import check_per_sample
from arise_jax.data.outcomes.base import Outcome
from arise_jax.data.preparation.extremes import CODES, Limits, name_cells
from arise_jax.data.preparation.learned import faint_ranges
from arise_jax.support.findings import Action, Audit, Code, Finding
from arise_jax.support.messages import counted, option, some

# Affymetrix's and the spike-ins, also as R rewrites them; Agilent's; and NanoString's.
_CONTROL_PROBE = re.compile(
    r"([^:]+:)?(AFFX[-._].*|g?ERCC[-._]\d{5}.*|SIRV\d{3}|GE_BrightCorner|DarkCorner\d?|\([+-]\)(E1A_r60_.*|3xSLv1)"
    r"|(POS_[A-F]|NEG_[A-H])( ?\([\d.]+\))?)"
)
# The counts of these genes are whole numbers too.
_GENES = ("cow", "pigs")
_UNKNOWN = ("unknown", "nd", "n.d.")
# If more features than this have far values, those are the nature of the data, as in raw counts and intensities.
_USUAL_SHARE, _USUAL_COUNT = 0.005, 3
# A code among real values is this many times as frequent as any value near it.
_SPIKE, _NEARNESS = 10, 0.05


def qc_samples(X: Any, y: Any, asked_for: Collection[object], audit: Audit) -> np.ndarray:
    """Which samples to leave out, for a class such as QC, pool or blank. X and y are as the user gave them."""
    given = y if isinstance(y, np.ndarray) else np.asarray(y, object)
    if given.dtype.kind not in "OU" or not any(map(is_qc_label, set(map(str, given.ravel())))):
        return np.zeros(given.shape[:1], bool)
    labels = pd.Series(check_per_sample("y", y, X), X.index if isinstance(X, pd.DataFrame) else None)
    technical = [label for label in labels.unique() if is_qc_label(label) and label not in asked_for]
    is_technical = labels.isin(technical).to_numpy()
    if is_technical.all() or not is_technical.any():
        return np.zeros(len(labels), bool)
    names = tuple(map(str, labels.index[is_technical]))
    found = (
        f"The class {some(technical)}, with {counted(len(names), 'sample')}, is a check of the assay. "
        "Such samples are easy to tell from patients, and that would pass for accuracy."
    )
    action, response = Action.MENDED, "They were left out."
    if labels[~is_technical].nunique() < 2:
        action = Action.STOPPED
        response = "Only one other class would be left, so check that this column is the outcome."
    return is_technical & audit.mends(Finding(Code.QC_SAMPLES, action, found, response, names))


def technical_features(X: pd.DataFrame, asked_for: Collection[object], audit: Audit) -> tuple[np.ndarray, pd.DataFrame]:
    """Which features to leave out; and the columns that may name patients, from among those and from the index."""
    is_probe = np.array([bool(_CONTROL_PROBE.fullmatch(str(name))) and name not in asked_for for name in X], bool)
    is_number = np.array([_numbers_patients(X, name) and name not in asked_for for name in X], bool)
    probes, numbers = X.columns[is_probe], X.columns[is_number]
    is_dropped = np.zeros(X.shape[1], bool)
    descriptions = X.index.to_frame(index=False).rename(columns=str)
    if 0 < len(probes) < X.shape[1]:
        found = (
            f"There {'is' if len(probes) == 1 else 'are'} {counted(len(probes), 'control probe')} or spike-ins among "
            f"the features: {some(probes)}. These measure how a sample was handled."
        )
        response = f"They were left out, and {option('keep')} makes one a feature."
        finding = Finding(Code.CONTROL_PROBES, Action.MENDED, found, response, features=tuple(map(str, probes)))
        is_dropped |= is_probe & audit.mends(finding)
    if 0 < len(numbers) < X.shape[1]:
        found = f"The column {some(numbers)} numbers the patients, and measures nothing."
        response = f"It was left out of the features, and {option('keep')} makes it one."
        finding = Finding(Code.ID_COLUMNS, Action.MENDED, found, response, features=tuple(map(str, numbers)))
        is_dropped |= is_number & audit.mends(finding)
        descriptions = descriptions.assign(**{str(name): X[name].to_numpy() for name in numbers})
    return is_dropped, descriptions


def _numbers_patients(X: pd.DataFrame, name: object) -> bool:
    """In a table that is sorted by class, such a column would lead the panel."""
    if not PATIENT_COLUMN.fullmatch(str(name)) or str(name).lower() in _GENES:
        return False
    cells = pd.to_numeric(X[name], errors="coerce")
    return bool((cells % 1 == 0).all() and cells.nunique() > 2)


def unknown_classes(outcome: Outcome) -> Iterator[Finding]:
    """Unknown may be a real class, as for the primary site of a cancer."""
    for label in outcome.stratum_names.tolist():
        if str(label).lower() in _UNKNOWN:
            ways = f"If it means a missing label, name the others with {option('classes')}."
            yield Finding(Code.UNKNOWN_CLASS, Action.DOUBTED, f"{label!r} counts as a class.", ways)


def missing_codes(cohort: Cohort, audit: Audit) -> np.ndarray:
    """Which cells count as missing, for a code such as −999. A count of 99 is a measurement, unless it stands out."""
    values = cohort.X
    could_be = np.isin(values, CODES)
    if not could_be.any():
        return could_be
    measured = np.where(could_be | np.isinf(values), np.nan, values)
    candidates = np.unique(values[could_be])
    is_code = np.isin(values, [code for code in candidates if _stands_out(code, (values == code).sum(), measured)])
    if (could_be & ~is_code).any() and not are_counts(measured):
        is_far = _far_from_own_feature(values, measured)
        if not _far_values_are_usual(is_far & ~could_be):
            is_code |= could_be & is_far
    if not is_code.any():
        return is_code
    codes = " or ".join(f"{code:g}" for code in np.unique(values[is_code]))
    found = (
        f"The value {codes} lies apart from the measurements, as a code for a missing value does. It is in "
        f"{counted(int(is_code.sum()), 'cell')}: {name_cells(is_code, values, cohort.samples, cohort.features)}."
    )
    finding = Finding(Code.MISSING_CODES, Action.MENDED, found, "They count as missing.", *_places(is_code, cohort))
    return is_code & audit.mends(finding)


def _places(cells: np.ndarray, cohort: Cohort) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The samples and the features that have any of those cells."""
    return tuple(map(str, cohort.samples[cells.any(axis=1)])), tuple(map(str, cohort.features[cells.any(axis=0)]))


def _stands_out(code: float, n_cells: int, measured: np.ndarray) -> bool:
    """Whether it lies well beyond all measurements, or is far too frequent to be one."""
    lowest, highest = np.fmin.reduce(measured, axis=None), np.fmax.reduce(measured, axis=None)
    if not lowest <= code <= highest:
        return bool(code < 0 <= lowest or abs(code) > 1.5 * max(-lowest, highest))
    near = measured[np.abs(measured - code) <= _NEARNESS * abs(code)]
    return bool(n_cells >= _SPIKE * np.unique(near, return_counts=True)[1].max(initial=1))


def _far_from_own_feature(values: np.ndarray, measured: np.ndarray) -> np.ndarray:
    limits = Limits.of(measured)
    return limits.exceeded_by(values) & (limits.upper > limits.lower)


def _far_values_are_usual(is_far: np.ndarray) -> bool:
    return bool(is_far.any(axis=0).sum() > max(_USUAL_COUNT, _USUAL_SHARE * is_far.shape[1]))


def outliers(as_given: Cohort, transformed: Cohort) -> Iterator[Finding]:
    values = transformed.X
    is_far = _far_from_own_feature(values, values)
    if _far_values_are_usual(is_far):
        return
    others = np.where(is_far, np.nan, values)
    lowest, highest = np.fmin.reduce(others, axis=None), np.fmax.reduce(others, axis=None)
    margin = (highest - lowest) / 2
    is_wild = is_far & ((values < lowest - margin) | (values > highest + margin))
    is_wild[is_wild] = sides_at_limit(as_given.X[is_wild]) == 0
    if is_wild.any():
        cells = name_cells(is_wild, as_given.X, as_given.samples, as_given.features)
        found = f"Some values lie far from the rest of their feature: {cells}."
        ways = (
            f"If they stand for missing values, say so with {option('missing')}. The model limits their weight, but "
            "they can still cost a feature its place."
        )
        yield Finding(Code.OUTLIERS, Action.DOUBTED, found, ways, *_places(is_wild, as_given))


def faint_features(transformed: Cohort) -> Iterator[Finding]:
    faint = transformed.features[faint_ranges(transformed.X) > 0]
    if len(faint):
        found = f"The variance of {counted(len(faint), 'feature')} is tiny: {some(faint)}."
        ways = "They are rescaled, and so take part like any other. Exclude them if that variation is only rounding."
        yield Finding(Code.TINY_VARIANCE, Action.MENDED, found, ways, features=tuple(map(str, faint)))
