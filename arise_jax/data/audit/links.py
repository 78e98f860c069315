"""What goes with the outcome and is not biology: a batch, the number of missing values, or a sample's overall level."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype
from scipy import stats

from arise_jax.data.audit.counts import are_counts
from arise_jax.data.audit.likeness import centred_ranks
from arise_jax.data.beyond import LOW, sides_at_limit, sides_of
from arise_jax.data.cohort import Cohort
from arise_jax.data.values import is_at_floor, mean_of_known
from arise_jax.support.findings import Action, Code, Finding
from arise_jax.support.messages import counted, option, some

_SUSPICIOUS_P = 0.01
_FEWEST_FOR_LEVEL = 10
_LEAST_MISSING = 0.005
# Markers move a few features. A sample's level moves most of them.
_MOST_FEATURES = 0.7
# A smaller ratio of depths moves too few zeros to be worth the reads that rarefying costs.
_DEEPER = 1.15
# Unmeasured values in no more than this share of the samples tell too little to be worth a feature.
_HARMLESS_SHARE = 0.02


class Association(NamedTuple):
    """How a number of each sample differs between the bands of the outcome."""

    p_value: float
    highest: np.ndarray
    """Which samples are in the band where it is highest."""
    lowest: np.ndarray
    at_highest: str
    """That band within a message, such as "in class 'a'"."""
    at_lowest: str


def _association_of(numbers: np.ndarray, cohort: Cohort) -> Association | None:
    """By the Kruskal–Wallis test, in which a patient counts once in a band. None unless it is suspicious."""
    bands = cohort.outcome.bands
    table = pd.DataFrame({"number": numbers, "band": bands, "patient": cohort.patients}).dropna()
    means = table.groupby(["band", "patient"])["number"].mean()
    by_band = [own.to_numpy() for _, own in means.groupby("band")]
    if len(by_band) < 2 or means.nunique() < 2:
        return None
    p_value = stats.kruskal(*by_band).pvalue
    ranks = means.rank().groupby("band").mean()
    highest, lowest, name = ranks.idxmax(), ranks.idxmin(), cohort.outcome.name_band
    link = Association(p_value, bands == highest, bands == lowest, name(highest), name(lowest))
    return link if p_value < _SUSPICIOUS_P else None


def confounders(cohort: Cohort) -> Iterator[Finding]:
    for name, column in cohort.nuisance.items():
        strength = _of_numbers(column, cohort) if is_numeric_dtype(column) else _of_levels(column, cohort)
        if strength is not None:
            term = "the batch" if name == cohort.batch_name else f"the covariate {name!r}"
            found = f"{cohort.outcome.words.subject} confounded with {term} ({strength})."
            doubt = "Adjusting removes real differences along with its effect, and no analysis can fully part the two."
            yield Finding(Code.CONFOUNDED, Action.DOUBTED, found, doubt)
    strength = None if cohort.sites is None else _of_levels(pd.Series(cohort.sites), cohort)
    if strength is not None:
        found = f"The sites differ in their mix of outcomes ({strength})."
        doubt = (
            "A method other than auto may take a marker of the site for one of the outcome; and standardising a new "
            "site works less well if its mix differs too."
        )
        yield Finding(Code.UNEVEN_SITES, Action.DOUBTED, found, doubt)


def _of_levels(column: pd.Series, cohort: Cohort) -> str | None:
    table = pd.crosstab(column.to_numpy(object), cohort.outcome.bands)
    if len(table) < 2:
        return None
    strength = stats.contingency.association(table)
    is_linked = stats.chi2_contingency(table).pvalue < _SUSPICIOUS_P or strength > 0.8
    return f"Cramér's V = {strength:.2f}" if is_linked else None


def _of_numbers(column: pd.Series, cohort: Cohort) -> str | None:
    link = _association_of(np.where(np.isfinite(column), column, np.nan), cohort)
    return None if link is None else f"Kruskal–Wallis P = {link.p_value:.1g}"


def uneven_missing(cohort: Cohort) -> Iterator[Finding]:
    """Each block is checked by itself, since one that the cases lack can hide among larger ones."""
    for block, columns in (cohort.assay.blocks or {"": np.arange(cohort.n_features)}).items():
        shares = np.isnan(cohort.of_columns(columns)).mean(axis=1)
        link = _association_of(shares, cohort)
        if link is None:
            continue
        highest, lowest = shares[link.highest].mean(), shares[link.lowest].mean()
        if highest - lowest >= _LEAST_MISSING:
            found = (
                f"{cohort.outcome.words.subject} linked to how many values are missing{_within(block)}: {highest:.1%} "
                f"{link.at_highest}, and {lowest:.1%} {link.at_lowest} (P = {link.p_value:.1g})."
            )
            doubt = "The panel may reflect the samples' quality and not their biology."
            yield Finding(Code.UNEVEN_MISSING, Action.DOUBTED, found, doubt)


def _level_association(values: np.ndarray, cohort: Cohort, most: float = _MOST_FEATURES) -> Association | None:
    """Whether most of these features are higher at one outcome, beyond what the study adjusts for."""
    ranks = centred_ranks(values)
    ranks = ranks[:, ranks.std(axis=0) > 1e-9]
    if ranks.shape[1] < _FEWEST_FOR_LEVEL:
        return None
    design = _adjusted_for(cohort)
    ranks = ranks - design @ np.linalg.lstsq(design, ranks)[0]
    link = _association_of(ranks.mean(axis=1).round(9), cohort)
    if link is None:
        return None
    highest, lowest = ranks[link.highest].mean(axis=0), ranks[link.lowest].mean(axis=0)
    # Of a few features, most may go one way by chance.
    beyond_chance = 0.5 + 1.3 / np.sqrt(ranks.shape[1])
    return link if np.mean(highest > lowest) >= max(most, beyond_chance) else None


def _adjusted_for(cohort: Cohort) -> np.ndarray:
    """Columns that span the effects of the sites, the batch and the covariates."""
    columns = [np.ones((cohort.n_samples, 1))]
    sites = [] if cohort.sites is None else [pd.Series(cohort.sites)]
    for term in [*(one for _, one in cohort.nuisance.items()), *sites]:
        if is_numeric_dtype(term):
            columns.append(np.vander(term.rank(pct=True).fillna(0.5), 4))
        else:
            columns.append(pd.get_dummies(term).to_numpy(float))
    return np.hstack(columns)


def uneven_depth(counts: np.ndarray, cohort: Cohort, block: str) -> Finding | None:
    """Stop a study whose counts go with the outcome in their depth, if no transform divides by it."""
    link = _level_association(counts, cohort)
    if link is None:
        return None
    found = f"{_of_depth(np.nansum(counts, axis=1), link, block)} Every feature would pass for a marker."
    return Finding(Code.DEPTH, Action.STOPPED, found, f"Give {option('transform', 'log-cpm')}, which divides by it.")


def depth_in_zeros(counts: np.ndarray, cohort: Cohort, block: str, *, can_rarefy: bool) -> Finding | None:
    """No division undoes that a shallow sample misses its rare features."""
    totals = np.nansum(counts, axis=1)
    link = _association_of(totals, cohort)
    if link is None or np.median(totals[link.highest]) < _DEEPER * np.median(totals[link.lowest]):
        return None
    is_seen = np.where(np.isnan(counts), np.nan, counts > 0)
    is_seen = is_seen[:, mean_of_known(is_seen, axis=0) >= (cohort.assay.min_prevalence or 0)]
    n_seen = np.nansum(is_seen, axis=1)
    deeper_see_more = n_seen[link.highest].mean() > n_seen[link.lowest].mean()
    if not deeper_see_more or _level_association(is_seen, cohort, most=0.5) is None:
        return None
    found = f"{_of_depth(totals, link, block)} The deeper samples have fewer zeros, even after normalising."
    if not can_rarefy:
        ways = f"Give {option('min_prevalence', '1')} to use only the features that every sample has."
        return Finding(Code.DEPTH, Action.STOPPED, found, ways)
    response = f"Each sample was rarefied to {common_depth(counts):,.0f} reads, and the model does so to new ones."
    return Finding(Code.DEPTH, Action.MENDED, found, response)


def censored_by_dilution(
    values: np.ndarray, dilutions: np.ndarray, cohort: Cohort, columns: np.ndarray, block: str
) -> tuple[np.ndarray, Finding | None]:
    """The columns that would show the dilution even after normalising, if that goes with the outcome.

    No division brings back what a dilute sample has lost below the limit of detection. `values` are those of the
    `columns`, and `dilutions` the samples' levels in doublings.
    """
    link = _association_of(dilutions, cohort)
    if link is None:
        return columns[:0], None
    is_known = ~np.isnan(dilutions)
    values, dilutions = values[is_known], dilutions[is_known]
    # Counts are tied at their lowest value by nature. Any other floor is a limit, which normalising would move.
    is_censored = is_at_floor(values) & (values != 0) & (sides_of(values) == 0) & (not are_counts(values))
    is_censored |= sides_at_limit(values) != 0
    for is_absent in (np.isnan(values), values == 0, sides_of(values) == LOW):
        n_absent = is_absent.sum(axis=1)
        if np.ptp(n_absent) and stats.spearmanr(n_absent, dilutions, alternative="less").pvalue < _SUSPICIOUS_P:
            is_censored |= is_absent
    censored = columns[is_censored.mean(axis=0) > _HARMLESS_SHARE]
    if not len(censored):
        return censored, None
    found = (
        f"The dilution{_within(block)} goes with the outcome: the samples are stronger {link.at_highest} than "
        f"{link.at_lowest} (P = {link.p_value:.1g}). The dilute ones have values that are 0, missing or at a limit in "
        f"{counted(len(censored), 'feature')}, and no normalising undoes that: {some(cohort.features[censored])}."
    )
    names = tuple(map(str, cohort.features[censored]))
    if len(censored) == len(columns):
        ways = "No other feature is left, so no analysis can tell a marker from the dilution."
        return censored, Finding(Code.DEPTH, Action.STOPPED, found, ways, features=names)
    return censored, Finding(Code.DEPTH, Action.MENDED, found, "Those could not be chosen.", features=names)


def common_depth(counts: np.ndarray) -> float:
    """A depth that nearly all samples reach, so that one failed library does not cost the others their reads."""
    totals = np.nansum(counts, axis=1)
    return float(f"{np.quantile(totals[totals > 0], 0.05):.2g}")


def _of_depth(totals: np.ndarray, link: Association, block: str) -> str:
    highest, lowest = np.median(totals[link.highest]), np.median(totals[link.lowest])
    return (
        f"The depth of the counts{_within(block)} goes with the outcome: a typical sample has {highest:,.0f} "
        f"{link.at_highest}, and {lowest:,.0f} {link.at_lowest} (P = {link.p_value:.1g})."
    )


def uneven_level(values: np.ndarray, cohort: Cohort, block: str) -> Iterator[Finding]:
    link = _level_association(values, cohort)
    if link is not None:
        found = (
            f"Most features{_within(block)} are higher {link.at_highest} than {link.at_lowest} "
            f"(P = {link.p_value:.1g} for the samples' overall level)."
        )
        doubt = "The panel may reflect how much was loaded, diluted or sequenced, and not these features in particular."
        way_on = f"A study with {option('normalise', 'pqn')} removes that, and any real change in most features too."
        yield Finding(Code.OVERALL_LEVEL, Action.DOUBTED, found, f"{doubt} {way_on}")


def _within(block: str) -> str:
    return f" in the block {block!r}" if block else ""
