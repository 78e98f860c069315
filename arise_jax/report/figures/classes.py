"""The former home of the ROC curve."""

from typing import Any

from arise_jax.report.figures.predictions import roc


def class_drawings(result: object) -> dict[str, Any]:
    """The former way to the ROC curve."""
    from types import SimpleNamespace

    return {"roc": SimpleNamespace(draw=roc)}
