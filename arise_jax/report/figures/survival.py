"""How well survival was predicted."""

from typing import Any

import numpy as np
import pandas as pd

from arise_jax.data.outcomes.regression import RISK_GROUPS
from arise_jax.report.figures.drawing import Drawing, legend_below
from arise_jax.report.numbers import amount
from arise_jax.report.style import colour, line_style, unit_square

_COLOUR_OF = dict(zip(RISK_GROUPS, (colour(1), colour(3), colour(0)), strict=True))


def survival_drawings(result: Any) -> dict[str, Drawing]:
    return {"risk_groups": Drawing(_risk_groups, 3.7), "calibration": Drawing(_calibration, 3.7)}


def _risk_groups(figure: Any, result: Any) -> None:
    ax, below = figure.subplots(2, sharex=True, height_ratios=[4, 1])
    curves = {name: curve.droplevel(0) for name, curve in result.risk_groups.groupby("risk_group", sort=False)}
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


def _calibration(figure: Any, result: Any) -> None:
    ax, bins = figure.subplots(), result.calibration
    ax.vlines(bins["predicted"], bins["lower"], bins["upper"], color=colour(0), lw=1)
    ax.plot(bins["predicted"], bins["observed"], "o-", color=colour(0), ms=4, clip_on=False)
    unit_square(ax, f"Predicted survival to time {amount(result.model.horizon)}", "Observed survival")
