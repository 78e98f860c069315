"""The scores of each kind of outcome, with what their intervals need to know."""

from collections.abc import Callable
from typing import Any

import numpy as np

from arise_jax.data.classes import Classes
from arise_jax.data.outcome import Outcome
from arise_jax.data.quantity import Quantity
from arise_jax.data.survival import Survival
from arise_jax.evaluation.interval import Metric
from arise_jax.evaluation.metrics.classes import class_metrics
from arise_jax.evaluation.metrics.quantity import quantity_metrics
from arise_jax.evaluation.metrics.survival import survival_metrics

_METRICS: dict[str, Callable[[Any, np.ndarray], dict[str, Metric]]] = {
    Classes.kind: class_metrics,
    Survival.kind: survival_metrics,
    Quantity.kind: quantity_metrics,
}


def metrics_of(tested: Outcome, patients: np.ndarray) -> dict[str, Metric]:
    """By name, with the headline first. The arguments are of the samples that were held out."""
    return _METRICS[tested.kind](tested, patients)
