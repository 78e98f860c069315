"""What in the outcome itself makes a study's figures uncertain."""

from collections.abc import Iterator

import numpy as np

from arise_jax.data.cohort import Cohort
from arise_jax.data.outcomes.classes import Classes
from arise_jax.data.outcomes.quantity import Quantity
from arise_jax.data.outcomes.survival import Survival
from arise_jax.data.preparation.extremes import Limits
from arise_jax.support.errors import option
from arise_jax.support.findings import Action, Code, Finding
from arise_jax.support.wording import some

_TINY_CLASS, _FEW_EVENTS = 10, 20
_UNKNOWN = ("unknown", "nd", "n.d.")


def odd_outcomes(cohort: Cohort) -> Iterator[Finding]:
    outcome = cohort.outcome
    if isinstance(outcome, Classes):
        yield from _tiny_classes(cohort)
    if isinstance(outcome, Survival) and outcome.event.sum() < _FEW_EVENTS:
        found = f"There are only {outcome.event.sum()} events, so all figures are very uncertain."
        yield Finding(Code.FEW_SAMPLES, Action.DOUBTED, found)
    if isinstance(outcome, Quantity):
        column = outcome.y[:, None]
        is_wild = Limits.of(column).exceeded_by(column)[:, 0]
        if is_wild.any():
            yield Finding(
                Code.OUTLIERS,
                Action.DOUBTED,
                f"The outcome of sample {some(cohort.samples[is_wild])} lies far from the rest: "
                f"{some(outcome.y[is_wild])}.",
                "The panel and Spearman's ρ hardly mind, but R² and the mean absolute error do. If it is a code for a "
                "missing value, leave the sample out.",
                tuple(map(str, cohort.samples[is_wild])),
            )


def _tiny_classes(cohort: Cohort) -> Iterator[Finding]:
    labels, patients = cohort.labels, cohort.patients
    n_patients = np.array([len(set(patients[labels.y == label])) for label in range(labels.n_classes)])
    tiny = labels.classes[n_patients < _TINY_CLASS]
    if len(tiny):
        unit = "samples" if cohort.groups is None else "groups"
        found = f"Class {some(tiny, 10)} has under {_TINY_CLASS} {unit}, so its figures are very uncertain."
        yield Finding(Code.FEW_SAMPLES, Action.DOUBTED, found)


def unknown_classes(cohort: Cohort) -> Iterator[Finding]:
    """Unknown may be a real class, as for the primary site of a cancer."""
    for label in cohort.outcome.stratum_names.tolist():
        if str(label).lower() in _UNKNOWN:
            ways = f"If it means a missing label, name the others with {option('classes')}."
            yield Finding(Code.UNKNOWN_CLASS, Action.DOUBTED, f"{label!r} counts as a class.", ways)
