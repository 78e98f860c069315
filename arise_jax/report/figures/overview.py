"""A first look at all the data."""

from typing import Any

import pandas as pd

from arise_jax.report.figures.drawing import Caption, is_categorical, legend_below, outcome_groups
from arise_jax.report.results import StudyResult
from arise_jax.report.style import colour, marker
from arise_jax.support.wording import percent

_MOST_IN_LEGEND = 14


def by_outcome(figure: Any, result: StudyResult) -> Caption:
    _components(figure, result, outcome_groups(result))
    text = (
        "The first two principal components of the standardised features, before any adjustment or selection. Samples "
        "that are alike lie close together."
    )
    return Caption("The samples, by outcome", text)


def by_column(name: str, plural: str, figure: Any, result: StudyResult) -> Caption | None:
    if name not in result.overview:
        return None
    _components(figure, result, result.overview[name].astype("category"))
    return Caption(f"The same, by {name}", f"If the {plural} part, they differ in many features.")


def _components(figure: Any, result: StudyResult, groups: pd.Series) -> None:
    ax, samples = figure.subplots(), result.overview
    _scatter(ax, samples["pc1"], samples["pc2"], groups)
    apart = samples[samples["outlying"]]
    ax.plot(apart["pc1"], apart["pc2"], "o", ms=9, mfc="none", mec="black", mew=0.8)
    first, second = map(percent, result.settings["explained_variance"])
    ax.set(xlabel=f"Component 1 ({first} of the variance)", ylabel=f"Component 2 ({second})")


def gaps(figure: Any, result: StudyResult) -> Caption | None:
    if not result.overview["missing"].any():
        return None
    ax, samples = figure.subplots(), result.overview
    places = pd.Series(range(1, len(samples) + 1), samples.index)
    _scatter(ax, places, 100 * samples["missing"], outcome_groups(result))
    ax.set(xlabel="Samples, in the order given", ylabel="Missing values (%)")
    text = "If they go with the outcome, a panel may reflect the samples' quality and not their biology."
    return Caption("Missing values in each sample", text)


def _scatter(ax: Any, x: pd.Series, y: pd.Series, groups: pd.Series) -> None:
    ax.figure.set_figheight(3.1)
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
