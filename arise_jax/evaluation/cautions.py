"""What in the data could make a study's result misleading."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype
from scipy import stats

from arise_jax.data.classes import Classes
from arise_jax.data.cohort import Cohort
from arise_jax.data.extremes import Limits
from arise_jax.data.preparation import faint_ranges
from arise_jax.data.quantity import Quantity
from arise_jax.data.survival import Survival
from arise_jax.data.transform import Transform
from arise_jax.kernels.components import EPSILON
from arise_jax.wording import counted, some

_COLUMNS_AT_ONCE = 4096
_TINY_CLASS, _FEW_EVENTS = 10, 20
_SUSPICIOUS_P = 0.01


def data_cautions(cohort: Cohort, transform: Transform) -> Iterator[str]:
    """The cohort holds the values before the transform."""
    yield from _identical_samples(cohort)
    yield from _tiny_classes(cohort)
    yield from _odd_outcomes(cohort)
    yield from _confounded_terms(cohort)
    yield from _confounded_sites(cohort)
    yield from _uneven_gaps(cohort)
    for step in transform.steps_for(cohort.n_features):
        if step.name == "none":
            yield from _raw_counts(cohort.X if len(step.columns) == cohort.n_features else cohort.X[:, step.columns])


def _identical_samples(cohort: Cohort) -> Iterator[str]:
    copies, patients = defaultdict(list), cohort.patients
    for row, values in enumerate(cohort.X):
        # Adding 0.0 makes −0.0 and 0.0 the same bytes.
        copies[np.where(np.isfinite(values), values + 0.0, np.inf).tobytes()].append(row)
    twins = [" = ".join(map(str, cohort.samples[rows])) for rows in copies.values() if len(set(patients[rows])) > 1]
    if twins:
        yield f"Some samples are identical: {some(twins)}. A copy in training flatters its twin. Drop or group them."


def _tiny_classes(cohort: Cohort) -> Iterator[str]:
    labels, patients = cohort.outcome, cohort.patients
    if not isinstance(labels, Classes):
        return
    n_patients = np.array([len(set(patients[labels.y == label])) for label in range(labels.n_classes)])
    tiny = labels.classes[n_patients < _TINY_CLASS]
    if len(tiny):
        unit = "samples" if cohort.groups is None else "groups"
        yield f"Class {some(tiny, 10)} has under {_TINY_CLASS} {unit}, so its figures are very uncertain."


def _confounded_terms(cohort: Cohort) -> Iterator[str]:
    for name, column in cohort.nuisance.items():
        link = (
            _link_of_number(column, cohort.outcome.bands)
            if is_numeric_dtype(column)
            else _link_of_levels(column, cohort.outcome.bands)
        )
        if link is not None:
            term = "the batch" if name == cohort.batch_name else f"the covariate {name!r}"
            yield (
                f"{_subject(cohort)} confounded with {term} ({link}). Adjusting removes real differences along "
                "with its effect, and no analysis can fully part the two."
            )


def _confounded_sites(cohort: Cohort) -> Iterator[str]:
    link = None if cohort.sites is None else _link_of_levels(pd.Series(cohort.sites), cohort.outcome.bands)
    if link is not None:
        yield (
            f"The sites differ in their mix of outcomes ({link}). A method other than auto may take a marker of the "
            "site for one of the outcome; and standardising a new site works less well if its mix differs too."
        )


def _link_of_levels(column: pd.Series, y: np.ndarray) -> str | None:
    table = pd.crosstab(column.to_numpy(object), y)
    if len(table) < 2:
        return None
    strength = stats.contingency.association(table)
    is_linked = stats.chi2_contingency(table).pvalue < _SUSPICIOUS_P or strength > 0.8
    return f"Cramér's V = {strength:.2f}" if is_linked else None


def _link_of_number(column: pd.Series, y: np.ndarray) -> str | None:
    present = np.isfinite(column.to_numpy())
    by_class = [column[present & (y == label)] for label in np.unique(y[present])]
    if len(by_class) < 2 or column[present].nunique() < 2:
        return None
    p = stats.kruskal(*by_class).pvalue
    return f"Kruskal–Wallis P = {p:.1g}" if p < _SUSPICIOUS_P else None


def _uneven_gaps(cohort: Cohort) -> Iterator[str]:
    bands, gaps = cohort.outcome.bands, (~np.isfinite(cohort.X)).sum(axis=1)
    by_band = [gaps[bands == band] for band in np.unique(bands)]
    if np.ptp(gaps) and len(by_band) > 1 and stats.kruskal(*by_band).pvalue < _SUSPICIOUS_P:
        yield (
            f"{_subject(cohort)} linked to how many values are missing. The panel may reflect sample quality and not "
            "biology."
        )


def _subject(cohort: Cohort) -> str:
    return "The classes are" if isinstance(cohort.outcome, Classes) else "The outcome is"


def _odd_outcomes(cohort: Cohort) -> Iterator[str]:
    outcome = cohort.outcome
    if isinstance(outcome, Survival) and outcome.event.sum() < _FEW_EVENTS:
        yield f"There are only {outcome.event.sum()} events, so all figures are very uncertain."
    if isinstance(outcome, Quantity):
        column = outcome.y[:, None]
        is_wild = Limits.of(column).exceeded_by(column)[:, 0]
        if is_wild.any():
            yield (
                f"The outcome of sample {some(cohort.samples[is_wild])} lies far from the rest: "
                f"{some(outcome.y[is_wild])}. The panel and Spearman's ρ hardly mind, but R² and the mean absolute "
                "error do. If it is a code for a missing value, leave the sample out."
            )


def faint_features(cohort: Cohort) -> Iterator[str]:
    """The cohort holds the values after the transform."""
    faint = cohort.features[faint_ranges(cohort.X) > 0]
    if len(faint):
        yield (
            f"The variance of {counted(len(faint), 'feature')} is tiny: {some(faint)}. They are rescaled, and so take "
            "part like any other. Exclude them if that variation is only rounding."
        )


def dropped_for_tiny_variance(cohort: Cohort) -> Iterator[str]:
    """For a benchmark, which keeps to the selectors' published cleaning."""
    variances = []
    for start in range(0, cohort.n_features, _COLUMNS_AT_ONCE):
        values = cohort.columns(slice(start, start + _COLUMNS_AT_ONCE), cohort.all_rows)
        variances.append((values - values[0]).var(axis=0, ddof=1))
    variance = np.concatenate(variances)
    faint = cohort.features[(variance > 0) & (variance <= EPSILON)]
    if len(faint):
        yield (
            f"{counted(len(faint), 'feature')} dropped for a variance of at most 1e-12, though not constant: "
            f"{some(faint)}. Rescale them if that variation is real."
        )


def _raw_counts(values: np.ndarray) -> Iterator[str]:
    finite = values[np.isfinite(values)]
    if finite.size and finite.min() >= 0 and finite.max() > 100 and (finite % 1 == 0).all():
        yield "The values look like raw counts. Consider the transform log-cpm, or log if they are intensities."
