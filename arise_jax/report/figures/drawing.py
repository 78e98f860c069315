"""What the figures of a report share.

A figure is a function that gets an empty Matplotlib figure and the result. It draws, sets another size if it needs
one, and returns its `Caption`. If the result has nothing for it to show, it returns None.
"""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import pandas as pd

from arise_jax.data.preparation.extremes import Limits
from arise_jax.support.wording import short_name, short_names

# In inches. A figure of this width can be read on a phone, and two stand side by side on a desk or on paper.
WIDTH, HEIGHT = 4.0, 3.5


class Caption(NamedTuple):
    title: str
    text: str


def legend_below(figure: Any, handles: Sequence[Any], names: Sequence[object], longest: int = 30) -> None:
    """Outside the axes, where it hides no data."""
    labels = short_names(names, longest)
    n_columns = _legend_columns(labels)
    figure.legend(handles, labels, loc="outside lower center", ncols=n_columns, columnspacing=1, handletextpad=0.4)
    n_rows = -(-len(labels) // n_columns)
    figure.set_figheight(figure.get_figheight() + 0.19 * n_rows)


def _legend_columns(labels: Sequence[str]) -> int:
    letters_in_line, letters_for_handle = 56, 6
    return max(1, letters_in_line // (max(map(len, labels)) + letters_for_handle))


def with_steps(features: Iterable[object], longest: int) -> list[str]:
    """Shorten the names, and add each one's number in the panel's table, where its whole name is."""
    return [f"{step}. {short_name(name, longest)}" for step, name in enumerate(features, start=1)]


def in_view(values: pd.Series) -> pd.Series:
    """A wild value is drawn at the edge of the others, which it would otherwise squeeze into a corner."""
    column = values.to_numpy(float)[:, None]
    [lower], [upper] = Limits.of(column).tightened(column)
    return values.clip(lower, upper)
