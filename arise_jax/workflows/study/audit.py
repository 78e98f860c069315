"""The one audit of a study's data, before the long work."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import clone

from arise_jax.data.audit import links, measures, patients, technical
from arise_jax.data.audit.counts import are_counts, with_empty_samples_missing
from arise_jax.data.audit.leaks import leaking_features
from arise_jax.data.cohort import Cohort
from arise_jax.data.inputs import check_unique_names
from arise_jax.data.preparation.transform import Step, Transform
from arise_jax.data.splits import Folds
from arise_jax.selection.constraints import positions_of
from arise_jax.support.errors import InputError, option
from arise_jax.support.findings import Action, Audit, Code, Finding
from arise_jax.workflows.study.assay import AssaySettings, assay_of, name_lacking_blocks
from arise_jax.workflows.study.cohort import OutcomeSettings, SampleColumns, checked_cohort, of_rows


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
    audit, selector = Audit(wishes.accept), wishes.selector
    # These go before the other checks, since they seldom have a patient or an age.
    is_kept = ~technical.qc_samples(X, y, [*wishes.keep, settings.positive_class], audit)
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
    as_given = _with_missing_marked(as_given, assay_settings.zeros_missing, audit)
    transform, assay = assay_of(assay_settings, as_given, audit)
    as_given = replace(as_given, assay=assay)
    for step in transform.steps_for(as_given.n_features):
        # A transform that the user did not ask for must not be what stops their study.
        if step.name == "log-cpm" and assay_settings.transform is None:
            as_given = with_empty_samples_missing(as_given, step.columns, audit)
    values = _transformed(as_given, transform)
    as_given = replace(as_given, groups=_patients(replace(as_given, X=values), descriptions, audit))
    steps = tuple(_for_depth(step, block, as_given, transform, audit) for block, step in _by_block(as_given, transform))
    if any(step.depth for step in steps):
        transform = transform._replace(steps=steps)
        values = _transformed(as_given, transform)
    transformed = replace(as_given, X=values, transform=transform)

    name_lacking_blocks(as_given)
    excluded = as_given.features.get_indexer(_named(selector, "exclude", as_given.features))
    audit.note(*leaking_features(as_given, excluded))
    _check_measures(as_given, transformed, audit)
    _check_levels(transformed, audit)
    audit.note(*links.confounders(as_given), *links.uneven_missing(as_given))
    audit.note(*technical.unknown_classes(as_given.outcome))
    if wishes.fits_model:
        audit.note(*as_given.outcome.doubts(as_given.samples, as_given.groups))
        audit.note(*technical.outliers(as_given, transformed), *technical.faint_features(transformed))
    return Audited(transformed, audit.findings, selector, is_kept)


def _with_missing_marked(cohort: Cohort, zeros_missing: bool, audit: Audit) -> Cohort:
    is_missing = np.isinf(cohort.X) | technical.missing_codes(cohort, audit)
    if zeros_missing:
        is_missing |= cohort.X == 0
    return replace(cohort, X=np.where(is_missing, np.nan, cohort.X)) if is_missing.any() else cohort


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


def _normalising_of(step: Step, cohort: Cohort) -> str | None:
    """The kind of normalisation that the step's columns get inside the folds."""
    return next((one.kind for one in cohort.assay.normalisings if one.columns[0] == step.columns[0]), None)


def _for_depth(step: Step, block: str, as_given: Cohort, transform: Transform, audit: Audit) -> Step:
    """The step, with a depth to rarefy to if that is what it takes to keep depth out of counts."""
    counts, normalising = as_given.of_columns(step.columns), _normalising_of(step, as_given)
    if transform.zeros_missing or not are_counts(counts):
        return step
    if step.name in ("none", "log"):
        finding = links.uneven_depth(counts, as_given, block)
        # Who takes counts as they are has been told that they rise with the depth.
        audit.note(finding.overruled() if finding and Code.COUNTS in audit.accepted else finding)
        return step
    # Rarefying needs every feature of a new sample, which is what reference features are meant to spare.
    finding = links.depth_in_zeros(counts, as_given, block, can_rarefy=normalising != "ratio")
    return step._replace(depth=links.common_depth(counts)) if audit.mends(finding) else step


def _check_levels(transformed: Cohort, audit: Audit) -> None:
    has_uneven_depth = any(one.code is Code.DEPTH and one.action is not Action.MENDED for one in audit.findings)
    for block, step in _by_block(transformed, transformed.transform):
        if _normalising_of(step, transformed) is None and not has_uneven_depth:
            audit.note(*links.uneven_level(transformed.of_columns(step.columns), transformed, block))
