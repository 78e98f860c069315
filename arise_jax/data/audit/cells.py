"""Values that are probably no measurements: codes for a missing value, outliers, and mere rounding."""

from collections.abc import Iterator

import numpy as np

from arise_jax.data.audit.counts import are_counts
from arise_jax.data.cohort import Cohort
from arise_jax.data.preparation.extremes import CODES, Limits, name_cells
from arise_jax.data.preparation.selection import faint_ranges
from arise_jax.support.errors import option
from arise_jax.support.findings import Action, Code, Finding
from arise_jax.support.wording import counted, some

# If more features than this have far values, those are the nature of the data, as in raw counts and intensities.
_USUAL_SHARE, _USUAL_COUNT = 0.005, 3
# A code among real values is this many times as frequent as any value near it.
_SPIKE, _NEARNESS = 10, 0.05


def missing_codes(cohort: Cohort) -> tuple[np.ndarray, Finding | None]:
    """Which cells hold a code such as −999. A count of 99 is a measurement, unless it stands out."""
    values = cohort.X
    could_be = np.isin(values, CODES)
    if not could_be.any():
        return could_be, None
    measured = np.where(could_be | np.isinf(values), np.nan, values)
    candidates = np.unique(values[could_be])
    is_code = np.isin(values, [code for code in candidates if _stands_out(code, (values == code).sum(), measured)])
    if (could_be & ~is_code).any() and not are_counts(measured):
        is_far = _far_from_own_feature(values, measured)
        if not _far_values_are_usual(is_far & ~could_be):
            is_code |= could_be & is_far
    if not is_code.any():
        return is_code, None
    codes = " or ".join(f"{code:g}" for code in np.unique(values[is_code]))
    return is_code, Finding(
        Code.MISSING_CODES,
        Action.MENDED,
        f"The value {codes} lies apart from the measurements, as a code for a missing value does. It is in "
        f"{counted(int(is_code.sum()), 'cell')}: {name_cells(is_code, values, cohort.samples, cohort.features)}.",
        "They count as missing.",
        tuple(map(str, cohort.samples[is_code.any(axis=1)])),
        tuple(map(str, cohort.features[is_code.any(axis=0)])),
    )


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
    if is_wild.any():
        yield Finding(
            Code.OUTLIERS,
            Action.DOUBTED,
            "Some values lie far from the rest of their feature: "
            f"{name_cells(is_wild, as_given.X, as_given.samples, as_given.features)}.",
            f"If they stand for missing values, say so with {option('missing')}. The model limits their weight, but "
            "they can still cost a feature its place.",
            tuple(map(str, as_given.samples[is_wild.any(axis=1)])),
            tuple(map(str, as_given.features[is_wild.any(axis=0)])),
        )


def faint_features(transformed: Cohort) -> Iterator[Finding]:
    faint = transformed.features[faint_ranges(transformed.X) > 0]
    if len(faint):
        yield Finding(
            Code.TINY_VARIANCE,
            Action.MENDED,
            f"The variance of {counted(len(faint), 'feature')} is tiny: {some(faint)}.",
            "They are rescaled, and so take part like any other. Exclude them if that variation is only rounding.",
            features=tuple(map(str, faint)),
        )
