"""From a study's records to the tables of its result."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from arise_jax.data.cohort import Cohort
from arise_jax.data.outcomes.presentation import Occasion
from arise_jax.evaluation.false_markers import chances_of_being_false
from arise_jax.evaluation.running.jobs import Job
from arise_jax.evaluation.running.runner import MemoryStore
from arise_jax.evaluation.statistics import nogueira_stability
from arise_jax.model.predictor import Forecast, Predictor
from arise_jax.selection.stand_ins import closest_features
from arise_jax.support.cautions import caution
from arise_jax.workflows.study.held_out import HeldOut
from arise_jax.workflows.study.jobs import UNSCORED_SHUFFLE
from arise_jax.workflows.study.methods import Methods

_N_STAND_INS = 3


def comparison_table(by_method: Mapping[str, HeldOut]) -> pd.DataFrame:
    rows = []
    for held_out in by_method.values():
        cohort, scores = held_out.cohort, held_out.scores
        headline = scores.loc[cohort.outcome.metric].rename({"estimate": cohort.outcome.metric})
        panels = [record.panel for record in held_out.records]
        stability = nogueira_stability(panels, cohort.n_features) if len(panels) > 1 else np.nan
        others = scores["estimate"].filter(cohort.outcome.presentation(Occasion()).compared)
        rows.append({**headline, **others, "stability": stability})
    return pd.DataFrame(rows, pd.Index(list(by_method), name="method"))


def size_table(by_method: Mapping[str, HeldOut], methods: Methods) -> pd.DataFrame:
    curves = {}
    for name, procedure in methods.procedures.items():
        if procedure.judge is not None:
            sizes = pd.Index(procedure.budgets, name="n_features")
            curves[name] = pd.Series(by_method[name].headline_by_budget(), sizes)
    return pd.DataFrame(curves)


def prediction_table(held_out: HeldOut, predictor: Predictor) -> pd.DataFrame:
    cohort, by_repeat = held_out.cohort, {}
    for number, repeat in enumerate(held_out.repeats, start=1):
        known = pd.DataFrame({"fold": repeat.folds + 1, **cohort.outcome.take(repeat.rows).columns})
        table = known.join(predictor.table(Forecast(repeat.predictions, repeat.calls)))
        for name, column in {"patient": cohort.groups, "site": cohort.sites}.items():
            if column is not None:
                table[name] = column[repeat.rows]
        by_repeat[number] = table.set_axis(cohort.samples.to_flat_index()[repeat.rows])
    return pd.concat(by_repeat, names=["repeat", "sample"])


def feature_frequencies(held_out: HeldOut) -> pd.Series:
    """The share of folds whose panel held each feature, highest first, by column."""
    columns, counts = np.unique(np.concatenate([record.panel for record in held_out.records]), return_counts=True)
    shares = pd.Series(counts / len(held_out.records), columns, name="frequency")
    return shares.sort_values(ascending=False, kind="stable")


def panel_tables(
    cohort: Cohort, panel: np.ndarray, values: np.ndarray, frequencies: pd.Series, methods: Methods, seed: int
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The panel's table, and that of its stand-ins. `values` are the panel's, as the final model gets them."""
    table = cohort.outcome.effects(values)
    table.insert(0, "feature", list(map(str, cohort.features[panel])))
    table["frequency"] = frequencies.reindex(panel, fill_value=0).to_numpy()
    assert methods.alone.preparation is not None
    prepared, excluded = methods.alone.preparation(cohort, cohort.all_rows), methods.constraints.excluded
    closest = closest_features(prepared.X, panel, excluded, _N_STAND_INS, cohort.outcome)
    table["stand_ins"] = ["; ".join(f"{cohort.features[other]} ({r:.2f})" for other, r in found) for found in closest]
    table["chance_false"] = chances_of_being_false(prepared, panel, excluded, seed)
    for block, columns in cohort.assay.blocks.items():
        table.loc[np.isin(panel, columns), "block"] = block
    if cohort.assay.prices is not None:
        table["cost"] = cohort.assay.prices.own[panel]
    rows = [(step, str(cohort.features[other]), r) for step, found in enumerate(closest, start=1) for other, r in found]
    stand_ins = pd.DataFrame(rows, columns=["step", "stand_in", "correlation"]).set_index("step")
    return table.set_axis(pd.RangeIndex(1, len(panel) + 1, name="step")), stand_ins


def shuffled_scores(cohort: Cohort, by_shuffle: Sequence[Sequence[Job]], store: MemoryStore) -> pd.Series:
    scores = [_shuffled_score(cohort, jobs, store) for jobs in by_shuffle]
    return pd.Series(scores, pd.RangeIndex(1, len(scores) + 1, name="shuffle"), float, cohort.outcome.metric)


def _shuffled_score(cohort: Cohort, jobs: Sequence[Job], store: MemoryStore) -> float:
    if not jobs or jobs[0].shuffle is None:
        return np.nan
    held_out = HeldOut.of(jobs[0].shuffle.apply(cohort), jobs, store)
    failures = [record.failure for record in held_out.records if record.failure is not None]
    if failures:
        caution(f"{UNSCORED_SHUFFLE} {failures[0]}")
        return np.nan
    return held_out.headline()
