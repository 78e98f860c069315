"""Whether a panel holds elsewhere: at each site that was left out, and in an outside cohort."""

from typing import Any

import numpy as np

from arise_jax.report.figures.drawing import WIDTH, Drawing
from arise_jax.report.names import numbered, short_names
from arise_jax.report.numbers import number
from arise_jax.report.style import colour
from arise_jax.support.wording import METRIC_NAMES


def site_drawings(result: Any) -> dict[str, Drawing]:
    drawings = {}
    if result.by_site is not None:
        drawings["by_site"] = Drawing(_forest, 1.2 + 0.3 * len(result.by_site))
    if result.site_effects is not None:
        n_features, n_sites = result.site_effects.shape
        drawings["site_effects"] = Drawing(_site_effects, 1.2 + 0.26 * n_features, max(WIDTH, 1.9 + 0.42 * n_sites))
    return drawings


def shift_drawings(result: Any) -> dict[str, Drawing]:
    return {"features": Drawing(_effects_and_shifts, 1.1 + 0.26 * len(result.features))}


def _forest(figure: Any, result: Any) -> None:
    ax, sites = figure.subplots(), result.by_site
    rows, last = np.arange(len(sites)), len(sites) + 0.3
    ax.hlines(rows, sites["lower"], sites["upper"], color=colour(1))
    areas = 12 + 50 * sites["samples"] / sites["samples"].max()
    ax.scatter(sites[result.metric], rows, areas, color=colour(1), marker="s", zorder=3)
    ax.hlines(last, *result.interval, color=colour(0), lw=2)
    ax.plot(result.estimate, last, "D", color=colour(0), ms=7)
    ax.axvline(result.chance, ls=":", color="0.4")
    ax.set_yticks([*rows, last], [*short_names(sites.index, 20), "Mean of the sites"])
    ax.set(ylim=(last + 0.7, -0.7), xlabel=f"{METRIC_NAMES[result.metric]}, site left out")
    ax.tick_params("y", length=0)


def _site_effects(figure: Any, result: Any) -> None:
    ax, table = figure.subplots(), result.site_effects
    effects = table.to_numpy(float)
    ax.imshow(effects, cmap="RdBu", vmin=-1, vmax=1, aspect="auto")
    for (row, column), effect in np.ndenumerate(effects):
        shade = "white" if abs(effect) > 0.6 else "black"
        ax.text(column, row, number(effect), ha="center", va="center", size=7, color=shade)
    sites = short_names(table.columns, 18)
    ax.set_xticks(range(len(sites)), sites, rotation=35, ha="right", rotation_mode="anchor", size=8)
    ax.set_yticks(range(len(table)), numbered(table.index, 24), size=7.5)
    ax.tick_params(length=0)
    ax.set_frame_on(False)


def _effects_and_shifts(figure: Any, result: Any) -> None:
    left, right = figure.subplots(1, 2, sharey=True)
    table, rows = result.features, np.arange(len(result.features))
    left.barh(rows, table["effect"], 0.6, color=[colour(1 if effect > 0 else 0) for effect in table["effect"]])
    left.set(xlim=(-1, 1), xlabel="Effect here")
    left.set_yticks(rows, numbered(result.model.features, 24), size=7.5)
    right.barh(rows, table["shift"], 0.6, color="0.45")
    reach = 1.1 * table["shift"].abs().fillna(0).clip(lower=1).max()
    right.set(xlim=(-reach, reach), ylim=(len(rows) - 0.4, -0.6), xlabel="Shift (SD)")
    for ax in (left, right):
        ax.axvline(0, color="black", lw=0.8)
        ax.tick_params("y", length=0)
        ax.spines["left"].set_visible(False)
