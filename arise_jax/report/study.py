"""The figures of a study, from the tables of its `StudyResult`."""

import io
import warnings
from typing import Any

import numpy as np
from sklearn.calibration import calibration_curve
from sklearn.metrics import roc_curve

from arise_jax.report.evidence import draw_decision_curve, draw_learning_curve
from arise_jax.report.style import colour, styled, texts, unit_square

FIGURES = ("accuracy_by_size", "heat_map", "confusion", "roc", "calibration", "decision_curve", "learning_curve")
_LONGEST_NAME = 36


def study_figures(result: Any) -> dict[str, bytes]:
    """Each figure by name, as SVG."""
    drawings = {
        "accuracy_by_size": (_by_size, (7, 3.2)),
        "heat_map": (_heat_map, (7, 1.2 + 0.2 * len(result.panel))),
        "confusion": (_confusion, (max(3.5, 0.5 * len(result.classes)),) * 2),
        "roc": (_roc, (3.5, 3.5)),
        "calibration": (_calibration, (3.5, 3.5)),
    }
    if len(result.decision_curve):
        drawings["decision_curve"] = draw_decision_curve, (7, 2.8)
    if result.learning_curve is not None:
        drawings["learning_curve"] = draw_learning_curve, (7, 2.8)
    figures = {}
    with styled() as pyplot, pyplot.rc_context({"svg.fonttype": "none", "svg.hashsalt": ""}), warnings.catch_warnings():
        # The text stays text in the SVG, where the viewer's fonts supply what Matplotlib's lack.
        warnings.filterwarnings("ignore", "Glyph .* missing")
        for name, (draw, size) in drawings.items():
            figure, ax = pyplot.subplots(figsize=size)
            draw(ax, result)
            figure.savefig(svg := io.BytesIO(), format="svg", metadata={"Date": None})
            pyplot.close(figure)
            figures[name] = svg.getvalue()
    return figures


def _short(names: Any) -> list[str]:
    printable = ("".join(filter(str.isprintable, name)) for name in texts(names))
    return [name if len(name) <= _LONGEST_NAME else name[: _LONGEST_NAME - 1] + "…" for name in printable]


def _by_size(ax: Any, result: Any) -> None:
    for number, (name, scores) in enumerate(result.by_size.items()):
        ax.plot(
            scores.index,
            scores,
            "o-",
            ms=3.5,
            lw=2.2 if number == 0 else 1,
            color=colour(number),
            label=name,
            zorder=9 - number,
        )
    ax.axhline(1 / len(result.classes), ls=":", color="0.4", label="Chance")
    ax.axvline(len(result.panel), color="0.85", zorder=0, label="The panel's size")
    ax.set(xlabel="Features", ylabel="Held-out balanced accuracy", ylim=(None, 1.01))
    ax.locator_params("x", integer=True)
    ax.legend(loc="center left", bbox_to_anchor=(1, 0.5))


def _heat_map(ax: Any, result: Any) -> None:
    values, sizes = (
        result.panel_values.sort_index(level="class", sort_remaining=False, kind="stable"),
        result.classes["samples"],
    )
    image = ax.imshow(values.T, cmap="RdBu_r", vmin=-2.5, vmax=2.5, aspect="auto", interpolation="nearest")
    for edge in sizes.cumsum()[:-1]:
        ax.axvline(edge - 0.5, color="black", lw=1.2)
    ax.set_xticks(sizes.cumsum() - sizes / 2 - 0.5, _short(sizes.index), rotation=30 * (len(sizes) > 5))
    ax.set_yticks(range(values.shape[1]), _short(values.columns))
    ax.tick_params(length=0)
    ax.figure.colorbar(image, ax=ax, label="Standard deviations", extend="both", pad=0.02)


def _confusion(ax: Any, result: Any) -> None:
    counts, names = result.confusion.to_numpy(), _short(result.confusion.index)
    shares = counts / counts.sum(axis=1, keepdims=True)
    ax.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    for (row, column), count in np.ndenumerate(counts):
        ax.text(
            column, row, f"{count:.1f}", ha="center", va="center", c="white" if shares[row, column] > 0.55 else "black"
        )
    ax.set_xticks(range(len(names)), names, rotation=30, ha="right", rotation_mode="anchor")
    ax.set_yticks(range(len(names)), names)
    ax.set(xlabel="Predicted", ylabel="True class")


def _shown_classes(result: Any) -> list[Any]:
    model = result.model
    return model.classes if model.threshold is None else [model.positive_class]


def _roc(ax: Any, result: Any) -> None:
    lines, grid = [], np.linspace(0, 1, 201)
    for number, label in enumerate(_shown_classes(result)):
        curves = (
            roc_curve(one["class"] == label, one[f"p_{label}"])[:2] for _, one in result.predictions.groupby("repeat")
        )
        lines += ax.plot(
            [0, *grid], [0, *np.mean([np.interp(grid, *curve) for curve in curves], axis=0)], color=colour(number)
        )
        scores = result.classes.loc[label]
        ax.plot(1 - scores["specificity"], scores["sensitivity"], "o", color=colour(number), clip_on=False)
    ax.legend(lines, _short(_shown_classes(result)), loc="lower right")
    unit_square(ax, "1 − specificity", "Sensitivity")


def _calibration(ax: Any, result: Any) -> None:
    table, n_bins = result.predictions, int(np.clip(result.classes["samples"].sum() // 15, 3, 10))
    for number, label in enumerate(_shown_classes(result)):
        observed, predicted = calibration_curve(
            table["class"] == label, table[f"p_{label}"], n_bins=n_bins, strategy="quantile"
        )
        ax.plot(predicted, observed, "o-", color=colour(number), ms=4, clip_on=False)
    unit_square(ax, "Predicted probability", "Observed share")
