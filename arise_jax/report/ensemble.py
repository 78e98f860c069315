"""Figures of an ensemble. Each takes a fitted `APDHEClassifier` or an `EnsembleChoice`, and returns its Axes."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.calibration import calibration_curve
from sklearn.metrics import roc_auc_score, roc_curve
from sklearn.utils.validation import check_is_fitted

from arise_jax.ensemble.choice import EnsembleChoice
from arise_jax.report.style import axes, colour, texts, unit_square, write_cells

_TITLE = "Out of fold; these samples chose the ensemble"
_SCORES = {"auc": "AUC", "balanced_accuracy": "Balanced accuracy", "f1": "F1", "scaled_mcc": "(MCC + 1)/2"}


def plot_pareto_layers(model: Any, *, ax: Any = None) -> Any:
    """The four scores of each candidate, in the order of the ranking and in bands by layer. Members are bold."""
    choice = _choice(model)
    ranking, rows = choice.ranking, np.arange(len(choice.ranking))
    with axes(ax, (6.4, 1.4 + 0.28 * len(rows))) as ax:
        for layer in ranking["layer"].unique():
            band = rows[ranking["layer"] == layer]
            ax.axhspan(band[0] - 0.5, band[-1] + 0.5, color="0.93" if layer % 2 else "white", lw=0)
            ax.text(1.01, band.mean(), f"Layer {layer}", transform=ax.get_yaxis_transform(), va="center")
        for number, (key, marker) in enumerate(zip(_SCORES, "osD^", strict=True)):
            ax.plot(ranking[key], rows, marker, color=colour(number), ms=5, alpha=0.85, label=_SCORES[key])
        ax.set_yticks(rows, texts(ranking.index))
        for label in ax.get_yticklabels()[: len(choice.members)]:
            label.set_fontweight("bold")
        ax.set(ylim=(len(rows) - 0.5, -0.5), xlabel="Out-of-fold score (members in bold)")
        ax.legend(ncols=4, loc="lower center", bbox_to_anchor=(0.5, 1), handletextpad=0, columnspacing=1)
    return ax


def plot_diversity(model: Any, *, ax: Any = None) -> Any:
    """The diversity of each two candidates."""
    diversity = _choice(model).diversity
    values, names = diversity.to_numpy(), texts(diversity.index)
    with axes(ax, (2.6 + 0.38 * len(names), 1.6 + 0.38 * len(names))) as ax:
        image = ax.imshow(values, cmap="Blues", vmin=0)
        write_cells(ax, values, image.norm(values) > 0.6, lambda one: f"{one:.2f}" if np.isfinite(one) else "", size=7)
        ax.set_xticks(range(len(names)), names, rotation=45, ha="right", rotation_mode="anchor")
        ax.set_yticks(range(len(names)), names)
        ax.figure.colorbar(image, ax=ax, label="Out-of-fold diversity", shrink=0.8)
    return ax


def plot_roc(model: Any, *, ax: Any = None) -> Any:
    """The ensemble's out-of-fold ROC curve and its threshold; beyond two classes, each class against the rest."""
    choice = _choice(model)
    with axes(ax, (4.2, 4.2)) as ax:
        lines, labels = [], []
        for number, (name, truth, p) in enumerate(_curves(choice)):
            lines += ax.plot(*roc_curve(truth, p)[:2], color=colour(number))
            labels.append(f"Class {name}, AUC {roc_auc_score(truth, p):.3f}")
            if choice.threshold is not None:
                called = p >= choice.threshold
                lines += ax.plot(called[~truth].mean(), called[truth].mean(), "ko", clip_on=False)
                labels.append(f"Threshold {choice.threshold:.3f}")
        ax.legend(lines, labels, loc="lower right")
        unit_square(ax, "1 − specificity", "Sensitivity", _TITLE)
    return ax


def plot_calibration(model: Any, *, n_bins: int = 8, ax: Any = None) -> Any:
    """The observed share against the ensemble's out-of-fold probability, in bins of equally many samples."""
    with axes(ax, (4.2, 4.2)) as ax:
        for number, (name, truth, p) in enumerate(_curves(_choice(model))):
            observed, predicted = calibration_curve(truth, p, n_bins=n_bins, strategy="quantile")
            ax.plot(predicted, observed, "o-", color=colour(number), ms=4, clip_on=False, label=f"Class {name}")
        ax.legend(loc="upper left")
        unit_square(ax, "Predicted probability", "Observed share", _TITLE)
    return ax


def _choice(model: Any) -> EnsembleChoice:
    if isinstance(model, EnsembleChoice):
        return model
    check_is_fitted(model)
    return model.choice_


def _curves(choice: EnsembleChoice) -> Iterator[tuple[Any, np.ndarray, np.ndarray]]:
    for name, column in choice.probabilities.items():
        if choice.threshold is None or name == choice.positive_class:
            yield name, choice.labels == name, column.to_numpy()
