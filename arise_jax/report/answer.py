"""The first two sentences of a report: what was found, and how well it is likely to work."""

import math
from typing import Any

import numpy as np

from arise_jax.data.outcomes.controls import default_positive, names_tell_positive
from arise_jax.report.names import listed
from arise_jax.report.numbers import amount, number, percent, score, span
from arise_jax.support.wording import METRIC_NAMES, counted

_LEADERS = 3
_MOST_CLASSES_NAMED = 5


def outcome_name(result: Any) -> str:
    """For a title."""
    if result.model.outcome == "survival":
        return "survival"
    unnamed = counted(len(result.model.classes), "class") if result.model.outcome == "classes" else "a quantity"
    return listed(result.settings["outcome_names"]) or unnamed


def knows_positive(result: Any) -> bool:
    """Whether the user or the names have said which of two classes a test should find."""
    model = result.model
    if model.threshold is None:
        return False
    if "knows_positive" in result.settings:
        return bool(result.settings["knows_positive"])
    classes = np.array(model.classes)
    return names_tell_positive(classes) or model.classes.index(model.positive_class) != default_positive(classes)


def metric_names(result: Any) -> dict[str, str]:
    """Without a positive class, sensitivity and specificity would each be taken for the other half of the time."""
    model = result.model
    if model.threshold is None or knows_positive(result):
        return METRIC_NAMES
    [other] = [label for label in model.classes if label != model.positive_class]
    by_class = {"sensitivity": model.positive_class, "specificity": other}
    return METRIC_NAMES | {metric: f"Class {label} called rightly" for metric, label in by_class.items()}


def task(result: Any) -> str:
    """What the panel is for, to follow the word "to"."""
    model = result.model
    if model.outcome == "survival":
        return "predict the time to the event"
    if model.outcome == "continuous":
        return f"predict {outcome_name(result)}"
    if len(model.classes) > _MOST_CLASSES_NAMED:
        return f"tell apart {len(model.classes)} classes"
    if model.threshold is None:
        return f"tell apart the classes {listed(model.classes)}"
    [other] = [label for label in model.classes if label != model.positive_class]
    return f"tell class {model.positive_class} from class {other}"


def study_finding(result: Any) -> str:
    features, settings = result.panel["feature"], result.settings
    leaders = listed(features.head(_LEADERS))
    return (
        f"From {counted(settings['n_features'], 'feature')} in {counted(settings['n_samples'], 'sample')}, the study "
        f"chose {len(features)} to {task(result)}{', beginning with' if len(features) > _LEADERS else ':'} {leaders}."
    )


def validation_finding(result: Any) -> str:
    inputs = counted(len(result.model.features), "feature")
    if result.settings["with_clinical"]:
        inputs += f" together with {listed(result.model.clinical_names)}"
    n_samples, n_off_scale = len(result.predictions), result.settings["n_off_scale"]
    shift = f"Of these {n_samples:,} samples, {n_off_scale:,} lie off the model's training scale. " * bool(n_off_scale)
    return (
        f"{shift}A model of {inputs}, built earlier to {task(result)}, was applied "
        f"unchanged to {counted(n_samples, 'sample')}."
    )


def new_site(result: Any) -> str:
    """Where a study's estimate holds, with the way in which its left-out sites were met."""
    if result.site_use is None or not result.by_site["standardised"].any():
        return "At a new site like these, with each sample taken by itself"
    if result.by_site["standardised"].all():
        return "At a new site like these, standardised on its own samples"
    return "At a new site like these, standardised on its own samples only where the other sites call for it"


def expectation(result: Any) -> str:
    metric, estimate = result.metric, result.estimate
    if math.isnan(estimate):
        return f"{METRIC_NAMES[metric]} cannot be computed from these samples: see the other scores below."
    where = new_site(result) if result.settings.get("n_sites") else "In new samples like these"
    margin = f"95% interval {span(result.interval, metric)}; chance is {score(result.chance, metric)}"
    if result.model.outcome == "classes":
        return (
            f"{where}, expect about {percent(estimate)} of calls to be right, with each class counting equally "
            f"(balanced accuracy, {margin})."
        )
    if result.model.outcome == "survival":
        return (
            f"{where}, expect it to say rightly which of two patients has the event first about {percent(estimate)} "
            f"of the time (Harrell's C {number(estimate)}, {margin})."
        )
    error = amount(result.scores.at["mean_absolute_error", "estimate"])
    return (
        f"{where}, expect the predictions to be off by {error} on average, and to have a rank correlation of "
        f"{number(estimate)} with the truth (Spearman's ρ, {margin})."
    )
