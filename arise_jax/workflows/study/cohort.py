"""From the arguments of a study to its cohort."""

from dataclasses import replace
from typing import Any

import pandas as pd

from arise_jax.compute.cautions import caution
from arise_jax.data.cohort import Cohort
from arise_jax.data.controls import default_positive
from arise_jax.data.inputs import check_unique_names
from arise_jax.data.nuisance import nuisance_table
from arise_jax.data.transform import Transform
from arise_jax.data.values import dense
from arise_jax.evaluation.cautions import data_cautions, faint_features
from arise_jax.evaluation.wild_cells import wild_cells


def study_cohort(
    X: Any, y: Any, groups: Any, batch: Any, covariates: Any, transform: Transform, positive_class: Any
) -> Cohort:
    """With dense, transformed values. It cautions of what in them could mislead."""
    cohort = Cohort.of(X, y, groups, positive_class=positive_class)
    if positive_class is None and cohort.labels.positive is not None:
        cohort = replace(cohort, outcome=replace(cohort.labels, positive=default_positive(cohort.labels.classes)))
    check_unique_names(cohort.features)
    nuisance = nuisance_table(batch, covariates, X if isinstance(X, pd.DataFrame) else cohort.X)
    batch_name = None if batch is None else nuisance.columns[0]
    as_given = replace(cohort, X=transform.with_gaps(dense(cohort.X)), nuisance=nuisance, batch_name=batch_name)
    transformed = replace(as_given, X=transform.apply(as_given.X, cohort.samples, cohort.features), transform=transform)
    for message in [
        *data_cautions(as_given, transform),
        *faint_features(transformed),
        *wild_cells(as_given, transformed),
    ]:
        caution(message)
    return transformed
