"""Pieces of messages."""

from collections.abc import Iterable

METRIC_NAMES = {
    "balanced_accuracy": "Balanced accuracy",
    "auc": "AUC",
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "brier": "Brier score",
    "ppv": "Positive predictive value",
    "npv": "Negative predictive value",
    "c_index": "Harrell's C",
    "uno_c": "Uno's C",
    "spearman": "Spearman's ρ",
    "r2": "R²",
    "mean_absolute_error": "Mean absolute error",
    "interval_coverage": "Share within the prediction interval",
}


def some(items: Iterable[object], shown: int = 5) -> str:
    """The first few items, quoted as Python would, and a count of the rest."""
    import numpy as np  # late, so that `--help` answers at once

    listed = [item.item() if isinstance(item, np.generic) else item for item in items]
    rest = f" and {len(listed) - shown} more" if len(listed) > shown else ""
    return ", ".join(map(repr, listed[:shown])) + rest


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}" + ("" if number == 1 else "es" if noun.endswith("s") else "s")
