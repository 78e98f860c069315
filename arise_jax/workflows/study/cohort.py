"""From the arguments of a study to the cohort that they describe."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from arise_jax.data.audit.leaks import check_clinical
from arise_jax.data.cohort import Cohort
from arise_jax.data.inputs import as_text, check_matrix, check_same_order, nuisance_table, term_table
from arise_jax.data.splits import site_splits
from arise_jax.data.values import dense
from arise_jax.support.cautions import caution
from arise_jax.support.errors import InputError, blamed_on_input, option
from arise_jax.support.wording import some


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
        cohort = replace(cohort, sites=_sites(columns.sites, rows, cohort))
        _require_trainable(cohort)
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


def _sites(given: Any, rows: Any, cohort: Cohort) -> np.ndarray:
    """Each sample's site, as text. `rows` is X as the user gave it."""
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
    _check_spread(pd.Series(sites), cohort)
    return sites


def _check_spread(sites: pd.Series, cohort: Cohort) -> None:
    """A patient must be in one site, and a batch in several."""
    if cohort.groups is not None and ((n_sites := sites.groupby(cohort.groups).nunique()) > 1).any():
        raise InputError(
            f"The patient {some(n_sites.index[n_sites > 1])} is in several sites, and would be tested on their own "
            "samples. Keep each patient in one site; or if sites reuse the same IDs, make them distinct."
        )
    if cohort.batches is not None and ((n_sites := sites.groupby(cohort.batches).nunique()) == 1).any():
        raise InputError(
            f"The batch {some(n_sites.index[n_sites == 1])} is in one site only, so its effect is unknown when that "
            f"site is left out. Leave out {option('batch')}."
        )


def _require_trainable(cohort: Cohort) -> None:
    outcome = cohort.outcome
    for site, split in site_splits(cohort, cohort.all_rows).items():
        short = outcome.sizes(split.train) < 3
        if short.any():
            raise InputError(
                f"Without the site {site!r}, {outcome.name_strata(short)} has under 3 samples, too few to train on. "
                f"{outcome.words.remedy}, or add a site."
            )
