"""From the arguments of a study to the cohort that they describe."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from arise_jax.data.audit.leaks import check_clinical
from arise_jax.data.cohort import Cohort
from arise_jax.data.inputs import as_text, check_matrix, check_same_order, nuisance_table, term_table
from arise_jax.data.values import dense
from arise_jax.support.cautions import caution
from arise_jax.support.errors import InputError, blamed_on_input, option
from arise_jax.support.wording import some
from arise_jax.workflows.study.sites import checked_sites, require_trainable


class SampleColumns(NamedTuple):
    """What the user says of each sample besides its outcome, not yet checked."""

    groups: Any = None
    batch: Any = None
    covariates: Any = None
    clinical: Any = None
    subgroup: Any = None
    sites: Any = None


class OutcomeSettings(NamedTuple):
    """The arguments of `outcome_of`."""

    kind: str | None = None
    positive_class: Any = None
    horizon: float | None = None


def of_rows(X: Any, y: Any, columns: SampleColumns, is_kept: np.ndarray) -> tuple[Any, Any, SampleColumns]:
    """The user's inputs for some of the samples, still unchecked."""
    matrix = X.iloc[is_kept] if isinstance(X, pd.DataFrame) else check_matrix(X)[is_kept]
    samples = matrix.index if isinstance(X, pd.DataFrame) else pd.RangeIndex(is_kept.sum())

    def taken(name: str, given: Any) -> Any:
        if given is None:
            return None
        check_same_order(name, given, "X", X)
        with blamed_on_input(f"{name} must have a row for each sample: "):
            table = pd.Series(given) if np.ndim(given) == 1 else pd.DataFrame(given)
        if len(table) != len(is_kept):
            raise InputError(f"{name} has {len(table)} rows, but X has {len(is_kept)}. Give one row for each sample.")
        return table.iloc[is_kept].set_axis(samples)

    return matrix, taken("y", y), SampleColumns(*(taken(name, given) for name, given in columns._asdict().items()))


def checked_cohort(X: Any, y: Any, columns: SampleColumns, settings: OutcomeSettings) -> Cohort:
    """The cohort as the user gave it, with dense values."""
    cohort = Cohort.of(X, y, columns.groups, **settings._asdict())
    # A DataFrame, if there is one, so that the columns' indexes are checked against it.
    rows = X if isinstance(X, pd.DataFrame) else cohort.X
    nuisance = nuisance_table(columns.batch, columns.covariates, rows)
    cohort = replace(
        cohort,
        X=dense(cohort.X),
        outcome=cohort.outcome.for_study(),
        nuisance=nuisance,
        batch_name=None if columns.batch is None else nuisance.columns[0],
        clinical=term_table("clinical", columns.clinical, rows),
        subgroups=None if columns.subgroup is None else _subgroups(columns.subgroup, rows, cohort),
    )
    if columns.sites is not None:
        cohort = replace(cohort, sites=checked_sites(columns.sites, rows, cohort))
        require_trainable(cohort)
    check_clinical(cohort.clinical, cohort.outcome)
    return cohort


def _subgroups(given: Any, rows: Any, cohort: Cohort) -> np.ndarray:
    subgroups = as_text("subgroup", given, rows)
    counts = pd.Series(given).value_counts() if np.ndim(given) == 1 else pd.Series()
    if (counts == 0).any():
        raise InputError(f"The subgroup {some(counts.index[counts == 0])} has no samples. Remove that category.")
    names = np.unique(subgroups)
    if len(names) < 2:
        raise InputError(f"{option('subgroup')} is {some(names)} for every sample, so there is nothing to compare.")
    lacking = [name for name in names if not cohort.outcome.take(subgroups == name).can_be_scored]
    if len(lacking) == len(names):
        raise InputError(
            f"No subgroup has {cohort.outcome.words.needed_for_score}, so none can be scored: {some(names)}. Give "
            f"{option('subgroup')} a few broad categories that are not the label."
        )
    if lacking:
        caution(f"The subgroup {some(lacking)} lacks {cohort.outcome.words.needed_for_score}, and so gets no scores.")
    return subgroups
