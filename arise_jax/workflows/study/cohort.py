"""From the arguments of a study to its cohort."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from arise_jax.compute.cautions import caution
from arise_jax.data.classes import Classes
from arise_jax.data.cohort import Cohort
from arise_jax.data.controls import default_positive
from arise_jax.data.inputs import check_unique_names
from arise_jax.data.nuisance import as_text, nuisance_table, term_table
from arise_jax.data.values import dense
from arise_jax.errors import InputError, option
from arise_jax.evaluation.cautions import data_cautions, faint_features
from arise_jax.evaluation.clinical import check_clinical
from arise_jax.evaluation.wild_cells import wild_cells
from arise_jax.wording import some
from arise_jax.workflows.study.assay import AssaySettings, assay_of, name_lacking_blocks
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


def study_cohort(
    X: Any, y: Any, columns: SampleColumns, assay_settings: AssaySettings, settings: OutcomeSettings
) -> Cohort:
    """With dense, transformed values. It cautions of what in them could mislead."""
    cohort = Cohort.of(X, y, columns.groups, **settings._asdict())
    outcome = cohort.outcome
    if isinstance(outcome, Classes) and outcome.positive is not None and settings.positive_class is None:
        cohort = replace(cohort, outcome=replace(outcome, positive=default_positive(outcome.classes)))
    check_unique_names(cohort.features)
    transform, assay = assay_of(assay_settings, cohort)
    # A DataFrame, if there is one, so that the columns' indexes are checked against it.
    rows = X if isinstance(X, pd.DataFrame) else cohort.X
    nuisance = nuisance_table(columns.batch, columns.covariates, rows)
    as_given = replace(
        cohort,
        X=transform.with_gaps(dense(cohort.X)),
        assay=assay,
        nuisance=nuisance,
        batch_name=None if columns.batch is None else nuisance.columns[0],
        clinical=term_table("clinical", columns.clinical, rows),
        subgroups=None if columns.subgroup is None else _subgroups(columns.subgroup, rows, cohort),
    )
    if columns.sites is not None:
        as_given = replace(as_given, sites=checked_sites(columns.sites, rows, as_given))
        require_trainable(as_given)
    name_lacking_blocks(as_given)
    check_clinical(as_given.clinical, cohort.outcome)
    values = transform.apply(as_given.X, cohort.samples, cohort.features)
    transformed = replace(as_given, X=values, transform=transform)
    for message in [
        *data_cautions(as_given, transform),
        *faint_features(transformed),
        *wild_cells(as_given, transformed),
    ]:
        caution(message)
    return transformed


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
