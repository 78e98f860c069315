"""Which figures a result has, by the names of their files."""

from typing import Any

from arise_jax.report.figures.classes import class_drawings
from arise_jax.report.figures.curves import curve_drawings
from arise_jax.report.figures.drawing import Picture, draw_all
from arise_jax.report.figures.markers import marker_drawings
from arise_jax.report.figures.overview import overview_drawings
from arise_jax.report.figures.quantity import quantity_drawings
from arise_jax.report.figures.survival import survival_drawings
from arise_jax.report.figures.transfer import shift_drawings, site_drawings

_BY_OUTCOME = {"classes": class_drawings, "survival": survival_drawings, "continuous": quantity_drawings}
_OF_OUTCOMES = ("confusion", "roc", "calibration", "decision_curve", "risk_groups", "predicted", "prediction_intervals")

# All that there can be. The manual describes each.
STUDY_FIGURES = (
    *_OF_OUTCOMES,
    *("markers", "heat_map", "accuracy_by_size", "learning_curve", "by_site", "site_effects"),
    *("pca", "pca_by_batch", "pca_by_site", "gaps"),
)
VALIDATION_FIGURES = (*_OF_OUTCOMES, "features")


def study_figures(result: Any) -> dict[str, Picture]:
    drawings = _BY_OUTCOME[result.model.outcome](result)
    for more in (marker_drawings, curve_drawings, site_drawings, overview_drawings):
        drawings |= more(result)
    return draw_all(drawings, result)


def validation_figures(result: Any) -> dict[str, Picture]:
    return draw_all(_BY_OUTCOME[result.model.outcome](result) | shift_drawings(result), result)
