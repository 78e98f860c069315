"""From a study's arguments to its cohort: checked, and audited once before the long work."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import clone

from arise_jax.data.audit import links, measures, patients, technical
from arise_jax.data.audit.counts import are_counts, with_empty_samples_missing
from arise_jax.data.audit.gaps import uneven_gaps
from arise_jax.data.audit.leaks import check_clinical, leaking_features
from arise_jax.data.beyond import placed
from arise_jax.data.cohort import Cohort
from arise_jax.data.inputs import (
    as_text,
    check_matrix,
    check_same_order,
    check_unique_names,
    nuisance_table,
    term_table,
)
from arise_jax.data.preparation.learned import normalised
from arise_jax.data.preparation.normalising import BY_MEDIAN, Normalising
from arise_jax.data.preparation.transform import Step, Transform
from arise_jax.data.splits import Folds, site_splits
from arise_jax.data.undetected import ct_features_of
from arise_jax.data.values import dense
from arise_jax.selection.constraints import positions_of
from arise_jax.support.cautions import caution
from arise_jax.support.findings import Action, Audit, Code, Finding
from arise_jax.support.messages import InputError, blamed_on_input, option, some
from arise_jax.workflows.study.assay import AssaySettings, assay_of, name_lacking_blocks, sides_of_undetected
from arise_jax.workflows.study.quality import marked_qc, qc_table, qc_values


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


class Wishes(NamedTuple):
    """What the user has said that bears on the audit."""

    accept: str | Iterable[str] | None = None
    keep: Collection[object] = ()
    """Classes and features that stay, although they look like controls."""
    selector: Any = None
    """For the features that it includes and excludes."""
    fits_model: bool = True
    """Without a model, what bears only on its figures goes unsaid."""


class Audited(NamedTuple):
    cohort: Cohort
    """With dense, transformed values."""
    findings: list[Finding]
    """The gravest first. Some may stop the study."""
    selector: Any
    """The user's own, for the features that are left."""
    is_kept: np.ndarray
    """Which of the user's samples the cohort has."""

    def folds(self, given: Folds) -> Folds:
        """The user's own splits, as positions among the samples that are left."""
        if self.is_kept.all() or not isinstance(given, Iterable) or isinstance(given, str):
            return given
        positions = np.where(self.is_kept, np.cumsum(self.is_kept) - 1, -1)
        try:
            sides = [(positions[np.asarray(train)], positions[np.asarray(test)]) for train, test in given]
        except (IndexError, TypeError, ValueError) as error:
            raise InputError(f"{option('folds')} must give (train, test) pairs of positions: {error}.") from error
        return [(train[train >= 0], test[test >= 0]) for train, test in sides if (test >= 0).any()]


def audited_cohort(
    X: Any, y: Any, columns: SampleColumns, assay_settings: AssaySettings, settings: OutcomeSettings, wishes: Wishes
) -> Audited:
    """Check the inputs, mend what has one right reading, and list what stops the study or puts it in doubt."""
    audit, selector, ct_features = Audit(wishes.accept), wishes.selector, ct_features_of(X)
    # These go before the other checks, since they seldom have a patient or an age.
    is_kept = ~technical.qc_samples(X, y, [*wishes.keep, settings.positive_class], audit)
    is_marked, qc = marked_qc(assay_settings.qc_samples, X, y), None
    if is_marked is not None:
        is_kept &= ~is_marked
    if assay_settings.max_qc_cv is not None:
        qc = qc_table(assay_settings.qc_samples, X, y, is_marked, is_kept)
    if not is_kept.all():
        X, y, columns = of_rows(X, y, columns, is_kept)
    descriptions = pd.DataFrame()
    if isinstance(X, pd.DataFrame):
        check_unique_names(X.columns)
        asked_for = {*wishes.keep, *_named(selector, "include", X.columns), *assay_settings.named_references(X.columns)}
        is_dropped, descriptions = technical.technical_features(X, asked_for, audit)
        if is_dropped.any():
            selector = _without(selector, is_dropped, X.columns)
            assay_settings = assay_settings.without(is_dropped, X.columns)
            X = X.loc[:, ~is_dropped]

    as_given = checked_cohort(X, y, columns, settings)
    if as_given.sample_names is None and not is_kept.all():
        as_given = replace(as_given, sample_names=pd.Index(np.flatnonzero(is_kept)))
    undetected = sides_of_undetected(assay_settings, as_given, ct_features)
    with_codes, as_given = as_given.X, _with_missing_marked(as_given, assay_settings.zeros_missing, audit)
    if qc is not None:
        codes = np.append(np.unique(with_codes[np.isnan(as_given.X)]), [0] * assay_settings.zeros_missing)
        qc = qc_values(qc, as_given.feature_names, as_given.n_features, codes)
    transform, assay = assay_of(assay_settings, as_given, qc, undetected, audit)
    as_given = replace(as_given, assay=assay)
    for step in transform.steps_for(as_given.n_features):
        # A transform that the user did not ask for must not be what stops their study.
        if step.name == "log-cpm" and assay_settings.transform is None:
            as_given = with_empty_samples_missing(as_given, step.columns, audit)
    values = _transformed(as_given, transform)
    as_given = replace(as_given, groups=_patients(_undiluted(replace(as_given, X=values)), descriptions, audit))
    steps = tuple(_for_depth(step, block, as_given, transform, audit) for block, step in _by_block(as_given, transform))
    if any(step.depth for step in steps):
        transform = transform._replace(steps=steps)
        values = _transformed(as_given, transform)
    transformed = _without_censored(replace(as_given, X=values, transform=transform), audit)

    name_lacking_blocks(as_given)
    excluded = as_given.features.get_indexer(_named(selector, "exclude", as_given.features))
    audit.note(*leaking_features(as_given, excluded))
    _check_measures(as_given, transformed, audit)
    _check_levels(transformed, audit)
    audit.note(*links.confounders(as_given), *uneven_gaps(as_given))
    audit.note(*technical.unknown_classes(as_given.outcome))
    if wishes.fits_model:
        audit.note(*as_given.outcome.doubts(as_given.samples, as_given.groups))
        audit.note(*technical.outliers(as_given, transformed), *technical.faint_features(transformed))
    return Audited(transformed, audit.findings, selector, is_kept)


def _with_missing_marked(cohort: Cohort, zeros_missing: bool, audit: Audit) -> Cohort:
    is_missing = np.isinf(cohort.X) | technical.missing_codes(cohort, audit)
    if zeros_missing:
        is_missing |= cohort.X == 0
    values = np.where(is_missing, np.nan, cohort.X) if is_missing.any() else cohort.X
    # For the audit and the figures. Each training set places the values beyond a limit anew.
    return replace(cohort, X=placed(values))


def _named(selector: Any, argument: str, features: pd.Index) -> pd.Index:
    return features[positions_of(argument, getattr(selector, argument, None), features.to_numpy())]


def _without(selector: Any, dropped: np.ndarray, features: pd.Index) -> Any:
    """Positions would shift, so names replace them."""
    left = set(features[~dropped])
    named = {
        argument: [name for name in _named(selector, argument, features) if name in left]
        for argument in ("include", "exclude")
        if getattr(selector, argument, None) is not None
    }
    return clone(selector).set_params(**named) if named else selector


def _transformed(cohort: Cohort, transform: Transform) -> np.ndarray:
    """A matrix that nothing changes is not copied, since it may fill most of the memory."""
    return cohort.X if transform.name == "none" else transform.apply(cohort.X, cohort.samples, cohort.features)


def _undiluted(cohort: Cohort) -> Cohort:
    """Normalised, if the study removes the dilution, so that equally dilute samples do not pass for one patient's."""
    if not any(one.method in BY_MEDIAN for one in cohort.assay.normalisings):
        return cohort
    return replace(cohort, X=normalised(cohort, cohort.all_rows)[0])


def _patients(cohort: Cohort, descriptions: pd.DataFrame, audit: Audit) -> np.ndarray | None:
    """The user's patients, or else those that a column or the names give; joined where the values say so."""
    values, samples, bands, groups = cohort.X, cohort.samples.to_flat_index(), cohort.outcome.bands, cohort.groups
    sources = [one for one in (cohort.sites, cohort.batches) if one is not None]

    def adopted(found: patients.Patients | None) -> np.ndarray | None:
        if found is None:
            return groups
        spread = None if cohort.sites is None else patients.across_sites(found, cohort.sites, samples)
        return found.names if audit.mends(spread or found.finding) else groups

    if groups is None:
        groups = adopted(patients.patients_in_columns(values, samples, descriptions, bands, sources))
    return adopted(patients.patients_in_values(values, samples, groups, bands, sources))


def _check_measures(as_given: Cohort, transformed: Cohort, audit: Audit) -> None:
    finding = measures.two_measures(as_given.X, as_given.samples, as_given.outcome.bands)
    is_levelled = as_given.sites is not None or as_given.batches is not None or as_given.assay.normalisings
    if finding is None and not is_levelled:
        finding = measures.two_scales(transformed.X, as_given.samples)
    audit.note(finding)


def _by_block(cohort: Cohort, transform: Transform) -> Iterator[tuple[str, Step]]:
    return zip(cohort.assay.blocks or [""], transform.steps_for(cohort.n_features), strict=True)


def _normalising_of(step: Step, cohort: Cohort) -> Normalising | None:
    """What the step's columns get inside the folds."""
    return next((one for one in cohort.assay.normalisings if one.columns[0] == step.columns[0]), None)


def _without_censored(cohort: Cohort, audit: Audit) -> Cohort:
    """Keep from the panel the features that would show a dilution which goes with the outcome."""
    censored: list[int] = []
    for block, step in _by_block(cohort, cohort.transform):
        normalising = _normalising_of(step, cohort)
        if normalising is None or normalising.method not in BY_MEDIAN:
            continue
        normaliser = normalising.learn(cohort.X, cohort.assay.is_common(cohort.X))
        dilutions = normaliser.excess(cohort.X[:, normaliser.reference])
        values = cohort.of_columns(step.columns)
        columns, finding = links.censored_by_dilution(values, dilutions, cohort, step.columns, block)
        if audit.mends(finding):
            censored += columns.tolist()
    return replace(cohort, assay=replace(cohort.assay, censored=tuple(censored)))


def _for_depth(step: Step, block: str, as_given: Cohort, transform: Transform, audit: Audit) -> Step:
    """The step, with a depth to rarefy to if that is what it takes to keep depth out of counts."""
    counts, normalising = as_given.of_columns(step.columns), _normalising_of(step, as_given)
    if transform.zeros_missing or not are_counts(counts):
        return step
    if normalising is not None and normalising.method in BY_MEDIAN and normalising.kind != "ratio":
        return step
    if step.name in ("none", "log"):
        finding = links.uneven_depth(counts, as_given, block)
        # Who takes counts as they are has been told that they rise with the depth.
        audit.note(finding.overruled() if finding and Code.COUNTS in audit.accepted else finding)
        return step
    # Rarefying needs every feature of a new sample, which is what reference features are meant to spare.
    can_rarefy = normalising is None or normalising.uses_whole_sample
    finding = links.depth_in_zeros(counts, as_given, block, can_rarefy=can_rarefy)
    return step._replace(depth=links.common_depth(counts)) if audit.mends(finding) else step


def _check_levels(transformed: Cohort, audit: Audit) -> None:
    has_uneven_depth = any(one.code is Code.DEPTH and one.action is not Action.MENDED for one in audit.findings)
    for block, step in _by_block(transformed, transformed.transform):
        if _normalising_of(step, transformed) is None and not has_uneven_depth:
            audit.note(*links.uneven_level(transformed.of_columns(step.columns), transformed, block))
