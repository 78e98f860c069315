"""Running a validation."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from arise_jax.data.inputs import as_text, check_groups, check_per_sample, is_survival
from arise_jax.data.outcomes import outcome_of
from arise_jax.data.outcomes.base import Outcome
from arise_jax.data.outcomes.classes import Classes
from arise_jax.data.outcomes.survival import Survival
from arise_jax.data.values import mean_of_known
from arise_jax.evaluation.running.worker import current_versions
from arise_jax.evaluation.scores.interval import Repeat, Scheme
from arise_jax.evaluation.scores.outcome_tables import OutcomeTables
from arise_jax.evaluation.scores.table import score_table
from arise_jax.model.assessment import Assessment, assess
from arise_jax.model.marks import Gravity, marked
from arise_jax.model.new_samples import NewSamples
from arise_jax.model.panel import PanelModel
from arise_jax.report.results import ValidationResult
from arise_jax.support.cautions import Caution, announce, caution, collecting, pass_on
from arise_jax.support.errors import InputError, option
from arise_jax.support.findings import Action, Code, Finding, accepted_codes, findings_table, ranked
from arise_jax.support.wording import counted, some
from arise_jax.workflows.origin import Origin
from arise_jax.workflows.validation.output import write_validation


def validate_model(
    model: PanelModel,
    X: pd.DataFrame,
    y: Any,
    *,
    groups: Any = None,
    batch: Any = None,
    covariates: Any = None,
    clinical: Any = None,
    sites: Any = None,
    standardise: bool | None = None,
    controls: Any = None,
    accept: str | Iterable[str] | None = None,
    out: str | Path | None = None,
    overwrite: bool = False,
    notes: Sequence[str] = (),
    findings: Sequence[Finding] = (),
    input_files: Sequence[str | Path] = (),
    command: str | None = None,
) -> ValidationResult:
    """Score a frozen model on an outside cohort. Its predictions are made without that cohort's outcome.

    Every sample is scored, even one to which `PanelModel.predict` would give no call because it lies off the training
    scale or is from a new site. The findings then open with that.

    Parameters
    ----------
    model : PanelModel
        From a study, or from `load_model`.
    X : DataFrame
        The new samples, as for `PanelModel.predict`.
    y : array of shape (n_samples,)
        Their outcome, in the form that `run_study` takes, and in the study's classes or units.
    groups : array of shape (n_samples,), optional
        Each sample's patient. The intervals then count patients, not samples.
    batch, covariates, clinical, sites, standardise, controls : optional
        As for `PanelModel.predict`. Samples that are named as controls are not scored.
    accept : list of str, optional
        The codes of findings that the report is to show as accepted. The scores are the same.
    out : str or Path, optional
        A folder for a report and the tables. Needs the extra 'study'.
    overwrite : bool, default False
        Whether `out` may hold other files, or an earlier validation.
    notes, findings, input_files, command : optional
        For the report, as for `run_study`.

    Returns
    -------
    ValidationResult
        The scores with their intervals, and each feature's shift and direction in this cohort.

    Raises
    ------
    InputError
        If the data lack what the model needs, or their outcome is not the model's.
    """
    if not isinstance(model, PanelModel):
        raise InputError(f"model must be a PanelModel, such as result.model or load_model(file), not {type(model)}.")
    samples, cautions = NewSamples(X, batch, covariates, clinical, sites, controls), list[Caution]()
    with collecting(cautions):
        found = assess(model, samples, standardise)
        outcome = outcome_for(model, y, X)
        seen = _training_samples(found, X.index)
    noticed = ranked([*_doubts(found), *found.mended, *_overlap(seen, len(X))], accepted_codes(accept))
    announce(noticed)
    findings = ranked([*findings, *noticed])
    pass_on(cautions)

    is_control = samples.is_control()
    rows = np.arange(len(X)) if is_control is None else np.flatnonzero(~is_control)
    tested = outcome.take(rows)
    if not tested.varies:
        raise InputError(f"A validation needs samples that differ in their outcome, beside any {option('controls')}.")
    patients = np.arange(len(X)) if groups is None else pd.factorize(check_groups(groups, X, y))[0]
    repeats = [frozen_repeat(found, rows)]
    predictions = pd.concat([pd.DataFrame(outcome.columns, X.index), found.table], axis=1)
    doubted = [one.message for one in findings if one.action is Action.DOUBTED]
    result = ValidationResult(
        model=model,
        metric=outcome.metric,
        chance=1 / len(tested.present_classes) if isinstance(tested, Classes) else outcome.chance,
        scores=score_table(tested, patients[rows], repeats, Scheme.FROZEN),
        features=_feature_table(model, found, tested, rows),
        predictions=predictions.iloc[rows].rename_axis("sample"),
        findings=findings_table(findings),
        warnings=list(dict.fromkeys([*doubted, *(one.message for one in cautions)])),
        settings={
            **Origin.of(y, input_files, command)._asdict(),
            "n_samples": len(rows),
            "n_groups": None if groups is None else len(set(patients[rows])),
            "n_controls": len(X) - len(rows),
            "n_off_scale": int(marked(found.marks, Code.OFF_SCALE, len(X))[rows].sum()),
            "n_in_training": None if seen is None else len(seen),
            "standardised": bool(np.any(found.table.get("standardised", False))),
            "with_clinical": clinical is not None,
            "horizon": model.horizon,
            "versions": current_versions(),
        },
        **vars(OutcomeTables.of(tested, repeats)),
    )
    if out is not None:
        write_validation(result, out, overwrite=overwrite, notes=notes)
    return result


def frozen_repeat(found: Assessment, rows: np.ndarray) -> Repeat:
    """Of those rows, as a cohort of their own."""
    predictions, calls = found.forecast
    return Repeat(np.arange(len(rows)), np.zeros(len(rows), int), predictions[rows], calls[rows])


def outcome_for(model: PanelModel, y: Any, X: pd.DataFrame) -> Outcome:
    """With the model's classes or its horizon."""
    if is_survival(y) != (model.outcome == Survival.kind):
        given = "is" if is_survival(y) else "is not"
        raise InputError(f"The model's outcome is {model.outcome}, but the one given {given} a time with an event.")
    if model.outcome != Classes.kind:
        outcome = outcome_of(y, X, model.outcome)
        return replace(outcome, horizon=model.horizon or 0.0) if isinstance(outcome, Survival) else outcome
    # As text, since a file does not say whether 1 is a number.
    names, labels = as_text("classes", model.classes, model.classes), as_text("y", check_per_sample("y", y, X), X)
    positions = pd.Index(names).get_indexer(labels)
    if (positions < 0).any():
        raise InputError(
            f"The model knows the classes {some(names, 12)}, but not {some(pd.unique(labels[positions < 0]))}. Spell "
            f"them alike, keep the known ones with {option('classes')}, or leave the labels out."
        )
    positive = None if model.threshold is None else model.classes.index(model.positive_class)
    return Classes(positions, np.array(model.classes), positive)


def _doubts(found: Assessment) -> list[Finding]:
    """A finding for each mark. To leave samples out would flatter the model, so one that cannot be scored stops it."""
    findings = []
    for mark in found.marks:
        if mark.gravity is Gravity.IMPOSSIBLE:
            raise mark.error()
        consequence = "Such samples are scored here, but `predict` gives them no call."
        findings.append(mark.finding(found.table.index, consequence if mark.gravity is Gravity.WITHHELD else ""))
    return findings


def _training_samples(found: Assessment, samples: pd.Index) -> pd.Index | None:
    """Those of the samples that trained the model, or None if it cannot tell."""
    if not found.familiarity.fingerprints:
        cause = "Its panel's values are too few to tell one sample from another."
        if found.familiarity.fingerprints is None:
            cause = "If its study wrote model.sample_digests.json, the check needs that file beside the model."
        caution(
            "This model cannot recognise its training samples, so we could not check that none of them is in this "
            f"cohort. Make sure of that yourself. {cause}"
        )
        return None
    return samples[found.familiarity.was_trained_on(found.values)]


def _overlap(seen: pd.Index | None, n_samples: int) -> list[Finding]:
    if seen is None or seen.empty:
        return []
    found = f"{counted(len(seen), 'sample')} of {n_samples} had the same values in the training set: {some(seen)}."
    response = "The scores flatter the model. Leave those samples out."
    return [Finding(Code.TRAINING_SAMPLES, Action.DOUBTED, found, response, samples=tuple(map(str, seen)))]


def _feature_table(model: PanelModel, found: Assessment, tested: Outcome, rows: np.ndarray) -> pd.DataFrame:
    contrasts, is_gap = found.familiarity.contrasts, np.isnan(found.values[rows])
    columns = {
        "direction": [tested.name_contrast(*contrast) for contrast in contrasts],
        "effect": tested.agreements(np.where(is_gap, np.nan, found.scaled[rows]), contrasts),
        "shift": mean_of_known(found.shifts[rows], axis=0),
        "missing": is_gap.mean(axis=0),
    }
    return pd.DataFrame(columns, pd.Index(model.features, name="feature"))
