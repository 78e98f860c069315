"""The checks of a sensitivity, a specificity and a prevalence that a user asks for."""

import math
from collections.abc import Iterator
from numbers import Real

from arise_jax.data.cohort import Cohort
from arise_jax.data.outcomes.base import Outcome
from arise_jax.kernels.ties import TOLERANCE
from arise_jax.model.cutoffs import Aims
from arise_jax.support.findings import Action, Code, Finding
from arise_jax.support.messages import InputError, counted, option, some


def check_share(name: str, share: object, outcome: Outcome) -> float | None:
    if share is None:
        return None
    if not isinstance(share, Real) or not 0 < float(share) < 1:
        raise InputError(f"{option(name)} must be a share between 0 and 1, such as 0.9, not {share!r}.")
    outcome.require_positive_class(name)
    return float(share)


def too_few_for(aims: Aims, cohort: Cohort) -> Iterator[Finding]:
    """A new patient is the most extreme of n + 1 once in n + 1 times, so n patients show no aim beyond n/(n + 1)."""
    if not aims.n_cutoffs:
        return
    labels = cohort.labels
    n_patients = labels.count_patients(cohort.patients)
    for label, aim in aims.by_class(labels):
        n, needed = int(n_patients[label]), math.ceil(aim / (1 - aim) * (1 - TOLERANCE))
        if n >= needed:
            continue
        name, noun = ("sensitivity", "case") if label == labels.positive else ("specificity", "control")
        unit = "" if cohort.groups is None else ", counting each patient once"
        found = (
            f"A {name} of {aim:g} needs {counted(needed, noun)} or more, but class {some(labels.classes[[label]])} has "
            f"{n}{unit}. The cutoff would rest on a guess at the scores beyond those of all these {noun}s."
        )
        ways_on = f"Add {noun}s, or lower {option(name)} to {math.floor(100 * n / (n + 1)) / 100:g}."
        if name == "specificity":
            # Released programs ask for this with small cohorts, and the estimate shows what was reached.
            yield Finding(Code.FEW_SAMPLES, Action.DOUBTED, found, f"Check the specificity in the scores. {ways_on}")
        else:
            yield Finding(Code.FEW_SAMPLES, Action.STOPPED, found, ways_on)
