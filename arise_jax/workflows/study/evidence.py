"""The tables that a reviewer asks for: differences, added value, subgroups and the learning curve."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from arise_jax.compute.cautions import caution
from arise_jax.data.cohort import Cohort
from arise_jax.evaluation.jobs import Job
from arise_jax.evaluation.runner import MemoryStore
from arise_jax.evaluation.scores import interval_table, score_table
from arise_jax.workflows.study.held_out import HeldOut


def difference_table(by_method: Mapping[str, HeldOut], chosen: str) -> pd.DataFrame:
    """The chosen method's headline score less each other's, on the same samples."""
    measured = {name: one.measured(one.cohort.outcome.metric) for name, one in by_method.items()}
    rows = {name: (measured[chosen] - other).as_difference() for name, other in measured.items() if name != chosen}
    return interval_table(rows, "method")


def added_value_table(held_out: HeldOut) -> pd.DataFrame | None:
    cohort = held_out.cohort
    if cohort.clinical.empty:
        return None
    repeats = {
        "clinical": held_out.repeats_of(lambda record: record.clinical_alone),
        "panel": held_out.repeats,
        "both": held_out.repeats_of(lambda record: record.clinical_with_panel),
    }
    metric = cohort.outcome.ranking_metric
    rows = {name: held_out.interval(metric, one) for name, one in repeats.items()}
    gain = held_out.measured(metric, repeats["both"]) - held_out.measured(metric, repeats["clinical"])
    return interval_table(rows | {"gain": gain.as_difference()}, "model")


def subgroup_table(held_out: HeldOut) -> pd.DataFrame | None:
    """The one model's scores within each subgroup. They are NaN where it lacks a class."""
    cohort = held_out.cohort
    if cohort.subgroups is None:
        return None
    tables = {}
    for name in np.unique(cohort.subgroups):
        is_member = cohort.subgroups == name
        members = np.flatnonzero(is_member)
        repeats = [repeat.take(is_member[repeat.rows]) for repeat in held_out.repeats]
        # As a cohort of its own, so that the share that each fold holds out is right.
        renumbered = [
            repeat._replace(rows=np.searchsorted(members, repeat.rows)) for repeat in repeats if len(repeat.rows)
        ]
        if renumbered:
            scores = score_table(cohort.outcome.take(members), cohort.patients[members], renumbered)
            tables[name] = scores.assign(samples=len(members))
    return pd.concat(tables, names=["subgroup", "metric"])


def learning_curve_table(cohort: Cohort, by_share: Sequence[Sequence[Job]], store: MemoryStore) -> pd.DataFrame:
    """The headline score by the mean size of the training sets."""
    rows = {}
    for jobs in by_share:
        held_out, size = HeldOut.of(cohort, jobs, store), np.mean([len(job.fold.split.train) for job in jobs])
        if any(record.failure is not None for record in held_out.records):
            caution(f"The learning curve has no point at {size:.0f} samples, which are too few for the method.")
        else:
            rows[round(size)] = held_out.interval(cohort.outcome.metric)
    return interval_table(rows, "training_samples")
