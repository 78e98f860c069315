"""A study's sites: their checks before it runs, and their tables afterwards."""

from typing import Any

import numpy as np
import pandas as pd

from arise_jax.data.cohort import Cohort
from arise_jax.data.inputs import as_text
from arise_jax.data.splits import site_splits
from arise_jax.evaluation.scores import Scheme, interval_table, score_table
from arise_jax.model.sites import Way
from arise_jax.support.errors import InputError, option
from arise_jax.support.wording import some
from arise_jax.workflows.study.held_out import HeldOut


def checked_sites(given: Any, rows: Any, cohort: Cohort) -> np.ndarray:
    """`rows` is X as the user gave it."""
    sites, outcome = as_text("sites", given, rows), cohort.outcome
    names = np.unique(sites)
    if len(names) < 2:
        raise InputError(f"{option('sites')} is {some(names)} for every sample, so no site can be left out.")
    uniform = [name for name in names if not outcome.take(sites == name).varies]
    if len(uniform) == len(names):
        raise InputError(
            f"Within each site the outcome is all the same, so {option('sites')} is the label in disguise. No "
            "analysis can tell a marker of the outcome from a marker of the site."
        )
    if uniform:
        lack = outcome.words.uniform or f"lacks {outcome.words.needed_for_score}"
        raise InputError(
            f"The site {some(uniform)} {lack}, so it can be neither scored nor standardised. Leave its samples out, "
            "or merge it with a site that measures alike."
        )
    for noun, labels in {"patient": cohort.groups, "batch": cohort.batches}.items():
        if labels is not None:
            _check_spread(noun, pd.Series(sites).groupby(labels).nunique())
    return sites


def _check_spread(noun: str, n_sites: pd.Series) -> None:
    if noun == "patient" and (n_sites > 1).any():
        raise InputError(
            f"The patient {some(n_sites.index[n_sites > 1])} is in several sites, and would be tested on their own "
            "samples. Keep each patient in one site; or if sites reuse the same IDs, make them distinct."
        )
    if noun == "batch" and (n_sites == 1).any():
        raise InputError(
            f"The batch {some(n_sites.index[n_sites == 1])} is in one site only, so its effect is unknown when that "
            f"site is left out. Leave out {option('batch')}."
        )


def require_trainable(cohort: Cohort) -> None:
    outcome = cohort.outcome
    for site, split in site_splits(cohort, cohort.all_rows).items():
        short = outcome.sizes(split.train) < 3
        if short.any():
            raise InputError(
                f"Without the site {site!r}, {outcome.name_strata(short)} has under 3 samples, too few to train on. "
                f"{outcome.words.remedy}, or add a site."
            )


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
