"""What the normalisation and the filters do to all samples together: for a result, and for a selection alone."""

from typing import Any

import numpy as np
import pandas as pd

from arise_jax.data.cohort import Cohort
from arise_jax.data.preparation.learned import for_selection, too_faint
from arise_jax.data.preparation.normalising import BY_MEDIAN
from arise_jax.report.results import PreparationSettings
from arise_jax.selection.constraints import positions_of
from arise_jax.support.messages import InputError, option, some


def preparation_of(cohort: Cohort) -> PreparationSettings:
    assay, precision = cohort.assay, cohort.assay.precision
    block_at = {columns[0]: name for name, columns in assay.blocks.items()}
    by_median = {block_at.get(one.columns[0], ""): one for one in assay.normalisings if one.method in BY_MEDIAN}
    return {
        "normalise": {block: one.method for block, one in by_median.items()},
        "normalised_as": {block: one.kind for block, one in by_median.items()},
        "n_censored": len(assay.censored),
        "min_prevalence": assay.min_prevalence,
        "min_level": {block_at.get(one.columns[0], ""): one.asked for one in assay.least_levels},
        "n_faint": int(too_faint(cohort, cohort.all_rows).sum()),
        "max_qc_cv": None if precision is None else precision.most,
        "n_qc_samples": 0 if precision is None else precision.n_samples,
        "n_imprecise": 0 if precision is None else int(precision.is_poor.sum()),
        "n_without_cv": 0 if precision is None else int(np.isnan(precision.cvs).sum()),
        "qc_of_logarithms": precision is not None and precision.of_logarithms,
    }


def filtered_table(cohort: Cohort) -> pd.DataFrame | None:
    assay, columns = cohort.assay, dict[str, np.ndarray]()
    if assay.precision is not None:
        columns |= {"qc_cv": assay.precision.cvs, "imprecise": assay.precision.is_poor}
    if assay.least_levels:
        columns["faint"] = too_faint(cohort, cohort.all_rows)
    return pd.DataFrame(columns, cohort.features.to_flat_index().rename("feature")) if columns else None


def as_chosen_from(cohort: Cohort, selector: Any) -> Cohort:
    """For a selection without folds: all samples normalised, and with the filtered features constant."""
    if cohort.assay.is_plain:
        return cohort
    prepared = for_selection(cohort, cohort.all_rows)
    included = positions_of("include", getattr(selector, "include", None), cohort.features.to_numpy())
    filtered = included[(prepared.X[:, included] == 0).all(axis=0)]
    if len(filtered):
        raise InputError(
            f"{option('include')} names {some(cohort.features[filtered])}, which is constant, too rare, too faint or "
            "too imprecise. Take it out."
        )
    return prepared
