"""Figures of a benchmark. Each takes a summary of a `BenchmarkResult`, and returns its Figure."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from arise_jax.data.outcomes.scores import METRICS
from arise_jax.report.style import colour, styled, texts, write_cells

_TITLES = {
    "balanced_accuracy": "Balanced accuracy",
    "macro_f1": "Macro-F1",
    "kappa": "Cohen's κ",
    "composite": "Composite",
}
_MARKERS = "osD^vP<>Xph*"


def plot_violins(conditions: pd.DataFrame, metric: str = "balanced_accuracy") -> Any:
    """For each data set and selector, the spread of `conditions()` over budgets and classifiers."""
    selectors = conditions.index.unique("selector")
    with styled() as pyplot:
        figure, panels = _panels(pyplot, conditions, width=max(2.4, 0.33 * len(selectors)), height=2.9)
        for ax, table in panels:
            for place, selector in enumerate(selectors):
                _violin(ax, place, table.loc[selector, metric].to_numpy())
            ax.set_xticks(range(len(selectors)), texts(selectors), rotation=45, ha="right", rotation_mode="anchor")
            ax.set_xlim(-0.6, len(selectors) - 0.4)
        figure.supylabel(_TITLES[metric], size=9)
    return figure


def plot_stability(stability: pd.DataFrame, measure: str = "jaccard") -> Any:
    """`stability()` against the budget: "jaccard" or "nogueira"."""
    selectors = stability.index.unique("selector")
    with styled() as pyplot:
        figure, panels = _panels(pyplot, stability, width=2.4, height=2.5, margin=1.3)
        for ax, table in panels:
            lines = []
            for number, selector in enumerate(selectors):
                curve, marker = table.loc[selector, measure], _MARKERS[number % len(_MARKERS)]
                emphasis = {"lw": 1.8, "zorder": 3} if number == 0 else {"lw": 1}
                lines += ax.plot(curve.index, curve, marker=marker, ms=3, color=colour(number), **emphasis)
            ax.set(xlabel="Features", ylim=(min(0, stability[measure].min()), 1.02))
            ax.locator_params("x", integer=True)
        figure.supylabel("Jaccard overlap" if measure == "jaccard" else "Nogueira stability", size=9)
        figure.legend(lines, texts(selectors), loc="outside right center")
    return figure


def plot_atlas(conditions: pd.DataFrame, selector: str | None = None) -> Any:
    """One selector's `conditions()`, by default the first's: data set × metric × classifier × budget."""
    selector = conditions.index.unique("selector")[0] if selector is None else selector
    scores = conditions.xs(selector, level="selector")
    datasets, budgets, classifiers = (scores.index.unique(level) for level in ("dataset", "budget", "classifier"))
    size = 2 + len(METRICS) * max(1.2, 0.3 * len(budgets)), 0.9 + len(datasets) * max(0.6, 0.27 * len(classifiers))
    with styled() as pyplot:
        figure, grid = pyplot.subplots(len(datasets), len(METRICS), figsize=size, squeeze=False)
        for (row, column), ax in np.ndenumerate(grid):
            values = scores.loc[datasets[row], METRICS[column]].unstack("budget").to_numpy()
            image = ax.imshow(values, vmin=min(0, scores[list(METRICS)].min(axis=None)), vmax=1, aspect="auto")
            is_dark = image.norm(values) < 0.55
            write_cells(ax, values, is_dark, lambda one: "failed" if np.isnan(one) else f"{one:.2f}", size=6)
            ax.set_xticks(range(len(budgets)), texts(budgets))
            ax.set_yticks(range(len(classifiers)), texts(classifiers))
            ax.set(xlabel="Features", title=_TITLES[METRICS[column]] if row == 0 else "")
            ax.set_ylabel(str(datasets[row]), rotation=0, ha="right", va="center", weight="bold")
            ax.label_outer(remove_inner_ticks=True)
            ax.spines[:].set_visible(False)
        figure.colorbar(image, ax=grid, label=f"{selector}, mean over the folds", pad=0.015, aspect=25)
    return figure


def _panels(
    pyplot: Any, table: pd.DataFrame, width: float, height: float, margin: float = 0.5
) -> tuple[Any, Iterator[tuple[Any, pd.DataFrame]]]:
    """A panel for each data set, three to a row, with its part of the table."""
    datasets = table.index.unique("dataset")
    columns, rows = min(3, len(datasets)), -(-len(datasets) // 3)
    figure, grid = pyplot.subplots(
        rows, columns, figsize=(margin + width * columns, height * rows), squeeze=False, sharey=True
    )
    for ax in grid.flat[len(datasets) :]:
        ax.remove()
    for ax, dataset in zip(grid.flat, datasets, strict=False):
        ax.set_title(str(dataset))
        ax.grid(axis="y", color="0.9", lw=0.6)
        ax.set_axisbelow(True)
    return figure, ((ax, table.loc[dataset]) for ax, dataset in zip(grid.flat, datasets, strict=False))


def _violin(ax: Any, place: int, values: np.ndarray) -> None:
    if np.isnan(values).any():
        ax.text(place, 0.5, "failed", transform=ax.get_xaxis_transform(), rotation=90, ha="center", va="center")
        return
    if np.ptp(values) > 1e-9:
        [body] = ax.violinplot(values, [place], widths=0.85, showextrema=False)["bodies"]
        body.set(facecolor=colour(place), alpha=0.6)
    style = {
        "boxprops": {"fc": "white"},
        "medianprops": {"c": "black"},
        "flierprops": {"ms": 2, "mfc": "black", "mew": 0},
    }
    ax.boxplot(values, positions=[place], widths=0.2, patch_artist=True, showcaps=False, manage_ticks=False, **style)
