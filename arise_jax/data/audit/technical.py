"""Samples, classes and features that say nothing of a patient, such as those that check the assay."""

import re
from collections.abc import Collection, Iterator

import numpy as np
import pandas as pd

from arise_jax.data.audit.patients import PATIENT_COLUMN
from arise_jax.data.outcomes.base import Outcome
from arise_jax.support.errors import option
from arise_jax.support.findings import Action, Code, Finding
from arise_jax.support.wording import counted, some

_CHECK = r"[psi]?qc|quality.?control|pool(ed)?|blank|calibrator|ntc|no.?template.?control"
_DETAIL = r"sample|injection|study|process|extraction|solvent|method|reagent|kit|water|plasma|serum|urine|control|mix"
_QC_LABEL = re.compile(rf"(({_DETAIL})[\W_]*)*({_CHECK})s?([\W_]*({_CHECK}|{_DETAIL})s?)*[\W_]*\d*", re.IGNORECASE)
# Affymetrix's and the spike-ins, also as R rewrites them; Agilent's; and NanoString's.
_CONTROL_PROBE = re.compile(
    r"([^:]+:)?(AFFX[-._].*|g?ERCC[-._]\d{5}.*|SIRV\d{3}|GE_BrightCorner|DarkCorner\d?|\([+-]\)(E1A_r60_.*|3xSLv1)"
    r"|(POS_[A-F]|NEG_[A-H])( ?\([\d.]+\))?)"
)
# The counts of these genes are whole numbers too.
_GENES = ("cow", "pigs")
_UNKNOWN = ("unknown", "nd", "n.d.")


def is_qc_label(label: object) -> bool:
    return isinstance(label, str) and bool(_QC_LABEL.fullmatch(label.strip()))


def qc_samples(
    labels: np.ndarray, samples: pd.Index, asked_for: Collection[object]
) -> tuple[np.ndarray, Finding | None]:
    """Which samples have a class such as QC, pool or blank."""
    classes = pd.unique(labels).tolist()
    technical = [label for label in classes if is_qc_label(label) and label not in asked_for]
    is_technical = pd.Series(labels).isin(technical).to_numpy()
    if not technical or len(technical) == len(classes):
        return np.zeros(len(labels), bool), None
    found = (
        f"The class {some(technical)}, with {counted(int(is_technical.sum()), 'sample')}, is a check of the assay. "
        "Such samples are easy to tell from patients, and that would pass for accuracy."
    )
    names = tuple(map(str, samples[is_technical]))
    if len(classes) - len(technical) < 2:
        ways = "Only one other class would be left, so check that this column is the outcome."
        return np.zeros(len(labels), bool), Finding(Code.QC_SAMPLES, Action.STOPPED, found, ways, names)
    return is_technical, Finding(Code.QC_SAMPLES, Action.MENDED, found, "They were left out.", names)


def control_probes(features: pd.Index, asked_for: Collection[object]) -> tuple[np.ndarray, Finding | None]:
    """Which features are a maker's control probes or spike-ins."""
    is_control = np.array([bool(_CONTROL_PROBE.fullmatch(str(name))) and name not in asked_for for name in features])
    if not is_control.any() or is_control.all():
        return np.zeros(len(features), bool), None
    names = features[is_control]
    return is_control, Finding(
        Code.CONTROL_PROBES,
        Action.MENDED,
        f"There {'is' if len(names) == 1 else 'are'} {counted(len(names), 'control probe')} or spike-ins among the "
        f"features: {some(names)}. These measure how a sample was handled.",
        f"They were left out, and {option('keep')} makes one a feature.",
        features=tuple(map(str, names)),
    )


def patient_numbers(X: pd.DataFrame, asked_for: Collection[object]) -> tuple[np.ndarray, Finding | None]:
    """Which features are the patients' numbers. In a table that is sorted by class, they would lead the panel."""
    is_number = np.zeros(X.shape[1], bool)
    for column, name in enumerate(X.columns):
        if PATIENT_COLUMN.fullmatch(str(name)) and name not in asked_for:
            cells = pd.to_numeric(X.iloc[:, column], errors="coerce")
            is_number[column] = (cells % 1 == 0).all() and cells.nunique() > 2 and str(name).lower() not in _GENES
    if not is_number.any() or is_number.all():
        return np.zeros(X.shape[1], bool), None
    names = X.columns[is_number]
    return is_number, Finding(
        Code.ID_COLUMNS,
        Action.MENDED,
        f"The column {some(names)} numbers the patients, and measures nothing.",
        f"It was left out of the features, and {option('keep')} makes it one.",
        features=tuple(map(str, names)),
    )


def unknown_classes(outcome: Outcome) -> Iterator[Finding]:
    """Unknown may be a real class, as for the primary site of a cancer."""
    for label in outcome.stratum_names.tolist():
        if str(label).lower() in _UNKNOWN:
            ways = f"If it means a missing label, name the others with {option('classes')}."
            yield Finding(Code.UNKNOWN_CLASS, Action.DOUBTED, f"{label!r} counts as a class.", ways)
