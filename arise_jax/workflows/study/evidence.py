"""The tables that a reviewer asks for: differences, added value, subgroups, sites and the learning curve."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from arise_jax.data.cohort import Cohort
from arise_jax.data.outcomes.intervals import UNKNOWN
from arise_jax.data.splits import site_splits
from arise_jax.evaluation.running.jobs import BOTH, CLINICAL, PANEL, FoldRecord, Job, training_values
from arise_jax.evaluation.running.runner import MemoryStore
from arise_jax.evaluation.scores import Scheme, interval_table, score_table
from arise_jax.model.sites import Way
from arise_jax.support.cautions import caution
from arise_jax.workflows.study.held_out import HeldOut
from arise_jax.workflows.study.methods import only


def final_scores(held_out: HeldOut, final: FoldRecord) -> pd.DataFrame:
    """The held-out scores, widened if the final model gives all samples one of two classes, as that of noise may."""
    cohort, model, scores = held_out.cohort, final.model, held_out.scores.copy()
    if model is None or model.threshold is None:
        return scores
    calls = model.predictor.forecast(training_values(model, cohort, final.panel, cohort.all_rows)).calls
    is_positive = calls == cohort.labels.positive
    if is_positive.all():
        scores.at["sensitivity", "upper"], scores.at["specificity", "lower"] = 1.0, 0.0
    elif not is_positive.any():
        scores.at["sensitivity", "lower"], scores.at["specificity", "upper"] = 0.0, 1.0
    return scores


def difference_table(by_method: Mapping[str, HeldOut], chosen: str) -> pd.DataFrame:
    """The chosen method's headline score less each other's, on the same samples."""
    measured = {name: one.measured(one.cohort.outcome.metric) for name, one in by_method.items()}
    rows = {name: (measured[chosen] - other).as_difference() for name, other in measured.items() if name != chosen}
    return interval_table(rows, "method")


def added_value_table(held_out: HeldOut) -> pd.DataFrame | None:
    cohort = held_out.cohort
    if cohort.clinical.empty:
        return None
    repeats = {name: held_out.repeats_named(name) for name in (CLINICAL, PANEL, BOTH)}
    metric = cohort.outcome.ranking_metric
    rows = {name: held_out.interval(metric, one) for name, one in repeats.items()}
    gain = held_out.measured(metric, repeats[BOTH]) - held_out.measured(metric, repeats[CLINICAL])
    return interval_table(rows | {"gain": gain.as_difference()}, "model")


def block_table(chosen: HeldOut, by_method: Mapping[str, HeldOut]) -> pd.DataFrame | None:
    """What each block gives alone, and how much all blocks give beyond the others."""
    blocks, metric, rows = list(chosen.cohort.assay.blocks), chosen.cohort.outcome.metric, {}
    for block in blocks:
        alone, others = by_method[only([block])], by_method[only([one for one in blocks if one != block])]
        # The budget or the filter may leave nothing of a block.
        by_itself = alone.interval(metric) if alone.is_whole else UNKNOWN
        gain = (chosen.measured(metric) - others.measured(metric)).as_difference() if others.is_whole else UNKNOWN
        rows[block] = [*by_itself, *gain]
    columns = ["alone", "alone_lower", "alone_upper", "gain", "gain_lower", "gain_upper"]
    return pd.DataFrame.from_dict(rows, orient="index", columns=columns).rename_axis("block") if rows else None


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
        if not held_out.is_whole:
            caution(f"The learning curve has no point at {size:.0f} samples, which are too few for the method.")
        else:
            rows[round(size)] = held_out.interval(cohort.outcome.metric)
    return interval_table(rows, "training_samples")


def site_table(held_out: HeldOut) -> pd.DataFrame | None:
    cohort, rows = held_out.cohort, {}
    if cohort.sites is None:
        return None
    [repeat] = held_out.repeats
    for fold, record in zip(held_out.folds, held_out.records, strict=True):
        own = repeat.take(repeat.folds == fold.number)
        scores = score_table(cohort.outcome, cohort.patients, [own], Scheme.FROZEN)
        limits = scores.loc[cohort.outcome.metric, ["lower", "upper"]]
        facts = {"samples": len(own.rows), "standardised": record.is_standardised}
        rows[cohort.sites[own.rows[0]]] = {**scores["estimate"], **limits, **facts}
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("site")


def site_effect_table(cohort: Cohort, values: np.ndarray, features: list[str]) -> pd.DataFrame | None:
    """`values` are the panel's, as the final model's predictor gets them."""
    if cohort.sites is None:
        return None
    contrasts = cohort.outcome.contrasts(values)
    effects = {
        site: cohort.outcome.take(split.test).agreements(values[split.test], contrasts)
        for site, split in site_splits(cohort, cohort.all_rows).items()
    }
    return pd.DataFrame(effects, pd.Index(features, name="feature"))


def site_use_table(held_out: HeldOut) -> pd.DataFrame | None:
    ways = [way.value for way in Way if way.value in held_out.records[0].forecasts]
    rows = {way: held_out.interval(held_out.cohort.outcome.metric, held_out.repeats_named(way)) for way in ways}
    return interval_table(rows, "way") if rows else None
