"""Numbers as a reader should see them: few digits, a real minus sign, and never "-0.00"."""

import math
from collections.abc import Iterable

_UNKNOWN = "–"
_SHARES = {"balanced_accuracy", "sensitivity", "specificity", "ppv", "npv", "interval_coverage"}


def number(value: float, decimals: int = 2) -> str:
    if math.isnan(value):
        return _UNKNOWN
    return f"{value:z,.{decimals}f}".replace("-", "−").replace("inf", "∞")


def percent(share: float) -> str:
    return _UNKNOWN if math.isnan(share) else number(100 * share, 0) + "%"


def amount(value: float) -> str:
    """For a value in the user's units, whose size is unknown: three digits, or all that are before the point."""
    return number(value, 0) if abs(value) >= 100 or math.isnan(value) else f"{value:z.3g}".replace("-", "−")


def score(value: float, metric: str) -> str:
    if metric in _SHARES:
        return percent(value)
    return amount(value) if metric == "mean_absolute_error" else number(value)


def span(limits: Iterable[float], metric: str = "") -> str:
    lower, upper = limits
    if math.isnan(lower) or math.isnan(upper):
        return _UNKNOWN
    return f"{score(lower, metric)} to {score(upper, metric)}"
