"""How well classes were predicted."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.calibration import calibration_curve
from sklearn.metrics import roc_auc_score, roc_curve

from arise_jax.report.figures.drawing import WIDTH, Caption, legend_below
from arise_jax.report.results import Result
from arise_jax.report.style import colour, line_style, marker, unit_square
from arise_jax.support.wording import number, short_names, span

_SAMPLES_IN_BIN, _FEWEST_BINS, _MOST_BINS = 15, 3, 10


def _shown_classes(result: Result) -> list[Any]:
    """An outside cohort may lack a class, which then has no curve."""
    model = result.model
    wanted = model.classes if model.threshold is None else [model.positive_class]
    return [label for label in wanted if _is_of(label, result.predictions).nunique() == 2]


def _is_of(label: Any, predictions: pd.DataFrame) -> pd.Series:
    return predictions["class"].astype(str) == str(label)


def _scored_apart(predictions: pd.DataFrame) -> list[pd.DataFrame]:
    """The parts whose scores a result averages: its sites, or else its repeats."""
    for name in ("site", "repeat"):
        if name in [*predictions.columns, *predictions.index.names]:
            return [table for _, table in predictions.groupby(name)]
    return [predictions]


def roc(figure: Any, result: Result) -> Caption:
    """The curve, its area and its point are all means over the same parts."""
    ax, grid = figure.subplots(), np.linspace(0, 1, 201)
    labels, lines, legends = _shown_classes(result), [], []
    mean_of = "Sites' mean AUC" if result.settings["n_sites"] else "AUC"
    for place, (label, name) in enumerate(zip(labels, short_names(labels, 18), strict=True)):
        curves, areas, points = [], [], []
        for table in _scored_apart(result.predictions):
            truth, probability = _is_of(label, table), table[f"p_{label}"]
            if truth.nunique() < 2:  # a site may lack one of several classes
                continue
            false_alarms, found, _ = roc_curve(truth, probability)
            curves.append(np.interp(grid, false_alarms, found))
            areas.append(roc_auc_score(truth, probability))
            is_called = table["predicted"].astype(str) == str(label)
            points.append([is_called[~truth].mean(), is_called[truth].mean()])
        lines += ax.plot([0, *grid], [0, *np.mean(curves, axis=0)], color=colour(place), ls=line_style(place))
        legends.append(f"{name}: {mean_of} {number(float(np.mean(areas)))}")
        ax.plot(*np.mean(points, axis=0), marker(place), color=colour(place), clip_on=False)
    if result.model.threshold is not None:
        # The table's own figure, so that the two cannot differ by a rounding.
        estimate, *limits = result.scores.loc["auc"]
        legends = [f"{mean_of} {number(estimate)} (95% interval {span(limits)})"]
    unit_square(ax, "1 − specificity", "Sensitivity")
    legend_below(figure, lines, legends, longest=50)
    of_class = f"class {labels[0]}" if len(labels) == 1 else "each class against the rest"
    of_sites = " Curves and points are means over the sites." if result.settings["n_sites"] else ""
    text = (
        f"What each threshold would find, against its false alarms, for {of_class}. A point marks the calls that were "
        f"made.{of_sites} The dotted line is chance."
    )
    return Caption("ROC curve", text)


def calibration(figure: Any, result: Result) -> Caption:
    ax, table, labels, lines = figure.subplots(), result.predictions, _shown_classes(result), []
    n_bins = int(np.clip(result.classes["samples"].sum() // _SAMPLES_IN_BIN, _FEWEST_BINS, _MOST_BINS))
    for place, label in enumerate(labels):
        observed, predicted = calibration_curve(
            _is_of(label, table), table[f"p_{label}"], n_bins=n_bins, strategy="quantile"
        )
        lines += ax.plot(predicted, observed, marker=marker(place), color=colour(place), ms=4, clip_on=False)
    unit_square(ax, "Predicted probability", "Observed share")
    legend_below(figure, lines, labels)
    text = "the probabilities can be taken at their word, where the classes are as frequent as here."
    return Caption("Calibration", f"On the dotted line, {text}")


def confusion(figure: Any, result: Result) -> Caption:
    side = max(WIDTH, 1.4 + 0.42 * len(result.confusion))
    figure.set_size_inches(side, side - 0.5)
    ax, counts, names = figure.subplots(), result.confusion.to_numpy(), short_names(result.confusion.index, 18)
    shares = counts / np.maximum(1, counts.sum(axis=1, keepdims=True))
    decimals = int((counts % 1 > 0).any())
    ax.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    for (row, column), count in np.ndenumerate(counts):
        shade = "white" if shares[row, column] > 0.55 else "black"
        ax.text(column, row, number(count, decimals), ha="center", va="center", color=shade)
    ax.set_xticks(range(len(names)), names, rotation=30, ha="right", rotation_mode="anchor")
    ax.set_yticks(range(len(names)), names)
    ax.set(xlabel="Predicted", ylabel="True class")
    # The usual layout can cut off the labels of square axes.
    figure.set_layout_engine("compressed")
    averaged = ", averaged over the repeats" if result.settings["repeats"] > 1 else ""
    return Caption("Calls against the truth", f"Numbers of samples{averaged}.")


def decision_curve(figure: Any, result: Result) -> Caption:
    figure.set_figheight(3)
    ax, curve, prevalence = figure.subplots(), result.decision_curve, result.settings["prevalence"]
    lines = ax.plot(curve.index, curve["panel"], color=colour(0), lw=2)
    lines += ax.plot(curve.index, curve["act_on_all"], "--", color=colour(1), lw=1)
    lines += ax.plot(curve.index, curve["act_on_none"], ":", color="0.4")
    highest = max(np.nanmax(curve.to_numpy()), 0.01)
    ax.set(xlabel="Risk at which one would act", ylabel="Net benefit", xlim=(0, 1), ylim=(-highest / 8, 1.05 * highest))
    legend_below(figure, lines, ["The panel", "Act on all", "Act on none"])
    tested = f"person tested at a prevalence of {100 * prevalence:g}%" if prevalence else "person tested"
    text = (
        f"Is the panel worth acting on? The net benefit is the samples of class {result.model.positive_class} that are "
        f"found, less the false alarms weighted by the odds of that risk, for each {tested}. The panel helps where its "
        "line is highest."
    )
    return Caption("Decision curve", text)


def class_drawings(result: Result) -> dict[str, Any]:
    """The former way to the ROC curve."""
    from types import SimpleNamespace

    return {"roc": SimpleNamespace(draw=roc)}
