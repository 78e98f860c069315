"""A first look at all the data."""

from functools import partial
from typing import Any

import pandas as pd

from arise_jax.report.figures.drawing import Drawing, legend_below
from arise_jax.report.figures.groups import is_categorical, outcome_groups
from arise_jax.report.numbers import percent
from arise_jax.report.style import colour, marker

_MOST_IN_LEGEND = 14


def overview_drawings(result: Any) -> dict[str, Drawing]:
    samples = result.overview
    if samples.empty:
        return {}
    drawings = {"pca": Drawing(partial(_components, outcome_groups(result, samples)), 3.1)}
    for name in ("batch", "site"):
        if name in samples:
            drawings[f"pca_by_{name}"] = Drawing(partial(_components, samples[name].astype("category")), 3.1)
    if samples["missing"].any():
        drawings["gaps"] = Drawing(_gaps, 3.1)
    return drawings


def _components(groups: pd.Series, figure: Any, result: Any) -> None:
    ax, samples = figure.subplots(), result.overview
    _scatter(ax, samples["pc1"], samples["pc2"], groups)
    apart = samples[samples["outlying"]]
    ax.plot(apart["pc1"], apart["pc2"], "o", ms=9, mfc="none", mec="black", mew=0.8)
    first, second = map(percent, result.settings["explained_variance"])
    ax.set(xlabel=f"Component 1 ({first} of the variance)", ylabel=f"Component 2 ({second})")


def _gaps(figure: Any, result: Any) -> None:
    ax, samples = figure.subplots(), result.overview
    places = pd.Series(range(1, len(samples) + 1), samples.index)
    _scatter(ax, places, 100 * samples["missing"], outcome_groups(result, samples))
    ax.set(xlabel="Samples, in the order given", ylabel="Missing values (%)")


def _scatter(ax: Any, x: pd.Series, y: pd.Series, groups: pd.Series) -> None:
    points = {"s": 14, "alpha": 0.75, "lw": 0}
    if not is_categorical(groups):
        ax.figure.colorbar(ax.scatter(x, y, c=groups, cmap="viridis", **points), ax=ax, label="The outcome")
        return
    names, handles = list(groups.cat.categories), []
    for place, name in enumerate(names):
        is_member = (groups == name).to_numpy()
        handles.append(ax.scatter(x[is_member], y[is_member], color=colour(place), marker=marker(place), **points))
    if len(names) <= _MOST_IN_LEGEND:
        legend_below(ax.figure, handles, names)
