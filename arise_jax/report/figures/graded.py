"""How well survival or a quantity was predicted."""

from typing import Any

import numpy as np
import pandas as pd

from arise_jax.data.outcomes.survival import RISK_GROUPS
from arise_jax.report.figures.drawing import Caption, in_view, legend_below
from arise_jax.report.results import Result
from arise_jax.report.style import colour, line_style, unit_square
from arise_jax.support.wording import amount

_COLOUR_OF = dict(zip(RISK_GROUPS, (colour(1), colour(3), colour(0)), strict=True))


def risk_groups(figure: Any, result: Result) -> Caption:
    figure.set_figheight(3.7)
    ax, below = figure.subplots(2, sharex=True, height_ratios=[4, 1])
    by_group = result.outcome_tables["risk_groups"].groupby("risk_group", sort=False)
    curves = {name: curve.droplevel(0) for name, curve in by_group}
    lines = []
    for name, curve in curves.items():
        shade, dashes = _COLOUR_OF[name], line_style(RISK_GROUPS.index(name))
        lines += ax.step(curve.index, curve["survival"], where="post", color=shade, ls=dashes)
        ax.fill_between(curve.index, curve["lower"], curve["upper"], step="post", color=shade, alpha=0.12, lw=0)
        n_leaving = curve["at_risk"] - curve["at_risk"].shift(-1, fill_value=0)
        censored = curve[n_leaving > curve["events"]]
        ax.plot(censored.index, censored["survival"], "|", color=shade, ms=4, mew=0.7)
    end = max(curve.index[-1] for curve in curves.values())
    ax.set(xlim=(-0.06 * end, 1.04 * end), ylim=(0, 1.02), ylabel="Share without the event", xlabel="Time")
    ax.locator_params("x", nbins=6)
    ax.tick_params(labelbottom=True)
    _numbers_at_risk(below, curves, [time for time in ax.get_xticks() if 0 <= time <= ax.get_xlim()[1]])
    legend_below(figure, lines, [f"{name.capitalize()} risk" for name in curves])
    text = (
        "Each patient's group comes from a model that had not seen them, and was cut at the thirds of its training "
        "scores. Bands are 95% intervals, and ticks mark where follow-up ended without an event."
    )
    return _of_one_repeat(result, "Kaplan–Meier curves of the risk groups", text)


def _numbers_at_risk(ax: Any, curves: dict[str, pd.DataFrame], times: list[float]) -> None:
    for row, curve in enumerate(curves.values()):
        # Those at risk at a time are those at risk at the next one listed; after the last there are none.
        counts = np.append(curve["at_risk"], 0)[np.searchsorted(curve.index, times)]
        for time, count in zip(times, counts, strict=True):
            ax.text(time, row, str(count), ha="center", va="center", size=8)
    ax.set_yticks(range(len(curves)), [name.capitalize() for name in curves], size=8)
    ax.set_ylim(len(curves) - 0.5, -0.5)
    ax.set_title("Number at risk", loc="left", size=8, pad=2)
    ax.tick_params(length=0, labelbottom=False)
    ax.set_frame_on(False)


def survival_calibration(figure: Any, result: Result) -> Caption:
    assert result.model.horizon is not None
    figure.set_figheight(3.7)
    ax, bins, horizon = figure.subplots(), result.outcome_tables["calibration"], amount(result.model.horizon)
    ax.vlines(bins["predicted"], bins["lower"], bins["upper"], color=colour(0), lw=1)
    ax.plot(bins["predicted"], bins["observed"], "o-", color=colour(0), ms=4, clip_on=False)
    unit_square(ax, f"Predicted survival to time {horizon}", "Observed survival")
    text = (
        "Patients are binned by their predicted survival, and each bin's Kaplan–Meier estimate is shown with its 95% "
        "interval. On the dotted line, the predictions can be taken at their word."
    )
    return _of_one_repeat(result, f"Calibration at time {horizon}", text)


def against_truth(figure: Any, result: Result) -> Caption:
    ax, table = figure.subplots(), _each_sample_once(result)
    truth = in_view(table["value"])
    ax.plot(truth, table["predicted"], "o", color=colour(1), ms=3.5, alpha=0.6, mew=0)
    ends = [min(truth.min(), table["predicted"].min()), max(truth.max(), table["predicted"].max())]
    ax.plot(ends, ends, ":", color="0.4")
    ax.set(xlabel="True value", ylabel="Predicted value", aspect="equal")
    ax.locator_params(nbins=6)
    _note_pulled_in(ax, table["value"])
    text = "Each point is a sample, predicted by a model that had not seen it."
    text += " Perfect predictions would lie on the dotted line."
    return _of_one_repeat(result, "Predicted against true values", text)


def intervals(figure: Any, result: Result) -> Caption:
    ax, table = figure.subplots(), _each_sample_once(result).sort_values("predicted", kind="stable")
    places, truth = np.arange(1, len(table) + 1), in_view(table["value"])
    is_inside = table["value"].between(table["lower"], table["upper"])
    handles = [ax.fill_between(places, table["lower"], table["upper"], step="mid", color=colour(5), alpha=0.3, lw=0)]
    handles += ax.plot(places, table["predicted"], color=colour(1))
    handles += ax.plot(places[is_inside], truth[is_inside], ".", color="0.2", ms=3.5)
    handles += ax.plot(places[~is_inside], truth[~is_inside], "x", color=colour(0), ms=3.5)
    ax.set(xlabel="Samples, by their prediction", ylabel="Value")
    _note_pulled_in(ax, table["value"])
    names = ["95% prediction interval", "Prediction", "True value, inside", "True value, outside"]
    legend_below(figure, handles, names)
    text = "The band says how far off one sample's prediction may be, and should hold 95% of the true values."
    return _of_one_repeat(result, "Prediction intervals", text)


def _note_pulled_in(ax: Any, values: pd.Series) -> None:
    n_wild = int((in_view(values) != values).sum())
    if n_wild:
        ax.set_title(f"Far values drawn at the edge: {n_wild}", size=8)


def _each_sample_once(result: Result) -> pd.DataFrame:
    table = result.predictions
    return table.xs(1, level="repeat") if "repeat" in table.index.names else table


def _of_one_repeat(result: Result, title: str, text: str) -> Caption:
    return Caption(title, f"{text} From the first repeat of the folds." if result.settings["repeats"] > 1 else text)
