"""How well a quantity was predicted."""

from typing import Any

import numpy as np
import pandas as pd

from arise_jax.data.preparation.extremes import Limits
from arise_jax.report.figures.drawing import Drawing, legend_below
from arise_jax.report.style import colour


def quantity_drawings(result: Any) -> dict[str, Drawing]:
    return {"predicted": Drawing(_against_truth), "prediction_intervals": Drawing(_intervals)}


def in_view(values: pd.Series) -> pd.Series:
    """A wild value is drawn at the edge of the others, which it would otherwise squeeze into a corner."""
    column = values.to_numpy(float)[:, None]
    [lower], [upper] = Limits.of(column).tightened(column)
    return values.clip(lower, upper)


def note_pulled_in(ax: Any, values: pd.Series) -> None:
    n_wild = int((in_view(values) != values).sum())
    if n_wild:
        ax.set_title(f"Far values drawn at the edge: {n_wild}", size=8)


def _each_sample_once(result: Any) -> pd.DataFrame:
    table = result.predictions
    return table.xs(1, level="repeat") if "repeat" in table.index.names else table


def _against_truth(figure: Any, result: Any) -> None:
    ax, table = figure.subplots(), _each_sample_once(result)
    truth = in_view(table["value"])
    ax.plot(truth, table["predicted"], "o", color=colour(1), ms=3.5, alpha=0.6, mew=0)
    ends = [min(truth.min(), table["predicted"].min()), max(truth.max(), table["predicted"].max())]
    ax.plot(ends, ends, ":", color="0.4")
    ax.set(xlabel="True value", ylabel="Predicted value", aspect="equal")
    ax.locator_params(nbins=6)
    note_pulled_in(ax, table["value"])


def _intervals(figure: Any, result: Any) -> None:
    ax, table = figure.subplots(), _each_sample_once(result).sort_values("predicted", kind="stable")
    places, truth = np.arange(1, len(table) + 1), in_view(table["value"])
    is_inside = table["value"].between(table["lower"], table["upper"])
    handles = [ax.fill_between(places, table["lower"], table["upper"], step="mid", color=colour(5), alpha=0.3, lw=0)]
    handles += ax.plot(places, table["predicted"], color=colour(1))
    handles += ax.plot(places[is_inside], truth[is_inside], ".", color="0.2", ms=3.5)
    handles += ax.plot(places[~is_inside], truth[~is_inside], "x", color=colour(0), ms=3.5)
    ax.set(xlabel="Samples, by their prediction", ylabel="Value")
    note_pulled_in(ax, table["value"])
    legend_below(
        figure, handles, ["95% prediction interval", "Prediction", "True value, inside", "True value, outside"]
    )
