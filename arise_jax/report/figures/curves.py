"""The headline score against the number of features, and of samples."""

from typing import Any

from arise_jax.report.figures.drawing import Drawing, legend_below
from arise_jax.report.style import colour, marker
from arise_jax.support.wording import METRIC_NAMES


def curve_drawings(result: Any) -> dict[str, Drawing]:
    drawings = {"accuracy_by_size": Drawing(_by_size, 3)}
    if result.learning_curve is not None:
        drawings["learning_curve"] = Drawing(_learning_curve, 3.2)
    return drawings


def _by_size(figure: Any, result: Any) -> None:
    ax, lines = figure.subplots(), []
    for place, (_, scores) in enumerate(result.by_size.items()):
        weight = 2.2 if place == 0 else 1
        lines += ax.plot(scores, marker=marker(place), ms=3.5, lw=weight, color=colour(place), zorder=9 - place)
    lines.append(_score_axes(ax, result, "Features"))
    lines.append(ax.axvline(len(result.panel), color="0.8", zorder=0))
    legend_below(figure, lines, [*result.by_size.columns, "Chance", "The panel's size"])


def _learning_curve(figure: Any, result: Any) -> None:
    ax, curve = figure.subplots(), result.learning_curve
    ax.fill_between(curve.index, curve["lower"], curve["upper"], color=colour(0), alpha=0.15, lw=0)
    ax.plot(curve.index, curve["estimate"], "o-", color=colour(0))
    _score_axes(ax, result, "Training samples")


def _score_axes(ax: Any, result: Any, xlabel: str) -> Any:
    """Returns the line of chance."""
    line = ax.axhline(result.chance, ls=":", color="0.4")
    ax.set(xlabel=xlabel, ylabel=f"{METRIC_NAMES[result.metric]}, held out", ylim=(None, 1.01))
    ax.locator_params("x", integer=True)
    return line
