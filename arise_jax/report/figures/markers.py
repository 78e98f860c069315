"""The panel's values in the samples that chose it."""

import re
import textwrap
from typing import Any

import numpy as np
import pandas as pd

from arise_jax.report.figures.drawing import WIDTH, Drawing, legend_below
from arise_jax.report.figures.groups import CENSORED_EARLY, is_categorical, outcome_groups
from arise_jax.report.names import numbered
from arise_jax.report.style import colour, marker

_MOST_IN_NARROW_GRID = 12
_LETTERS_IN_TITLE = 19
_POINTS = {"ms": 2.6, "alpha": 0.6, "mew": 0, "ls": ""}
_GOLDEN_RATIO = (1 + 5**0.5) / 2


def marker_drawings(result: Any) -> dict[str, Drawing]:
    size = len(result.panel)
    n_rows, n_columns = _grid(size)
    has_long_names = result.panel["feature"].str.len().max() > _LETTERS_IN_TITLE
    row_height = 1.35 if has_long_names else 1.1
    return {
        "markers": Drawing(_markers, 0.5 + row_height * n_rows, WIDTH * max(1, n_columns / 3)),
        "heat_map": Drawing(_heat_map, 1.1 + 0.33 * size),
    }


def _grid(size: int) -> tuple[int, int]:
    n_columns = min(size, 3) if size <= _MOST_IN_NARROW_GRID else 6
    return -(-size // n_columns), n_columns


def _values_and_groups(result: Any) -> tuple[np.ndarray, pd.Series]:
    samples = result.panel_values.index.to_frame(index=False)
    return result.panel_values.to_numpy(), outcome_groups(result, samples)


def _markers(figure: Any, result: Any) -> None:
    values, groups = _values_and_groups(result)
    n_rows, n_columns = _grid(len(result.panel))
    grid = figure.add_gridspec(n_rows, n_columns)
    for place, (name, column) in enumerate(zip(numbered(result.panel["feature"], 36), values.T, strict=True)):
        ax = figure.add_subplot(grid[place])
        if is_categorical(groups):
            handles = _strips(ax, column, groups)
        else:
            ax.plot(groups, column, marker="o", color=colour(1), **_POINTS)
            ax.locator_params("x", nbins=3)
        ax.set_title(_wrapped(name), size=7, loc="center", pad=3)
        ax.locator_params("y", nbins=3)
        ax.tick_params(labelsize=7, length=2, pad=1)
    figure.supylabel("Standardised value", size=9)
    if is_categorical(groups):
        legend_below(figure, list(handles.values()), list(handles))
        for handle in figure.legends[0].legend_handles:
            handle.set(markersize=6, alpha=1)
    else:
        figure.supxlabel("The outcome", size=9)


def _wrapped(name: str) -> str:
    """Broken after an underscore or a point where it can be, since such names have no spaces."""
    lines = [""]
    for word in re.split(r"(?<=[_.;| -])(?![_ ])", name):
        if len(lines[-1] + word) > _LETTERS_IN_TITLE:
            lines.append("")
        lines[-1] += word
    return "\n".join(textwrap.fill(line, _LETTERS_IN_TITLE) for line in lines if line)


def _strips(ax: Any, column: np.ndarray, groups: pd.Series) -> dict[Any, Any]:
    handles = {}
    for place, name in enumerate(groups.cat.categories.drop(CENSORED_EARLY, errors="ignore")):
        members = column[groups == name]
        # Spread evenly and without randomness, so that the same study gives the same picture.
        offsets = 0.6 * ((np.arange(len(members)) * _GOLDEN_RATIO + 0.5) % 1 - 0.5)
        [handles[name]] = ax.plot(place + offsets, members, marker=marker(place), color=colour(place), **_POINTS)
        ax.plot([place - 0.38, place + 0.38], [np.median(members)] * 2, color="black", lw=1.1)
    ax.set_xticks([])
    return handles


def _heat_map(figure: Any, result: Any) -> None:
    values, groups = _values_and_groups(result)
    ax, (n_samples, size) = figure.subplots(), values.shape
    order = groups.sort_values(kind="stable").index
    # A blank row above each feature holds its name, which would leave no room for the samples if it stood beside them.
    rows = np.full((2 * size, n_samples), np.nan)
    rows[1::2] = values[order].T
    image = ax.imshow(rows, cmap="RdBu_r", vmin=-2.5, vmax=2.5, aspect="auto", interpolation="nearest")
    for place, name in enumerate(numbered(result.panel["feature"], 48)):
        ax.text(-0.5, 2 * place + 0.1, name, size=7.5, va="center", in_layout=False)
    ax.set(yticks=[], xticks=[], frame_on=False)
    if is_categorical(groups):
        _mark_groups(figure, ax, groups.value_counts(sort=False), size)
    else:
        ax.set_xlabel("Samples, from the lowest outcome to the highest")
    figure.colorbar(image, ax=ax, label="Standardised value", extend="both", location="top", shrink=0.6, aspect=25)


def _mark_groups(figure: Any, ax: Any, sizes: pd.Series, n_features: int) -> None:
    ends, below = sizes.cumsum().to_numpy() - 0.5, 2 * n_features + 0.2
    handles = []
    for place, (start, end) in enumerate(zip(ends - sizes, ends, strict=True)):
        ax.plot([start, end], [below, below], color=colour(place), lw=2, solid_capstyle="butt")
        handles += ax.plot((start + end) / 2, below, marker(place), color=colour(place), clip_on=False)
    for row in range(1, 2 * n_features, 2):
        ax.vlines(ends[:-1], row - 0.5, row + 0.5, color="black", lw=1)
    ax.set(xlim=(-0.5, ends[-1]), ylim=(below + 0.5, -0.5))
    legend_below(figure, handles, list(sizes.index))
