"""A table of what each feature, and each block, costs to measure."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from arise_jax.io.labels import covariate
from arise_jax.io.matrices import open_sheet
from arise_jax.io.numbers import is_number
from arise_jax.io.request import Request
from arise_jax.support.errors import InputError
from arise_jax.support.wording import some

_COST = re.compile(r"cost|price", re.IGNORECASE)


def read_costs(path: Path, decimal: str | None = None) -> pd.Series:
    """By name. The names are the first column; and the costs the second of two, or the one that is called so."""
    cells, places, *_ = open_sheet(path, Request(decimal=decimal))
    named = [position for position, name in enumerate(cells.columns) if _COST.search(name)]
    if len(named) != 1 and cells.shape[1] != 2:
        raise InputError(
            f"{path.name} must have a column of names and one of costs, but has {some(cells.columns, 10)}. "
            "Call the one of costs, and no other, 'cost'."
        )
    position = named[0] if len(named) == 1 else 1
    name_column, cost_column = cells.iloc[:, 0 if position else 1], cells.iloc[:, position]
    names, texts = name_column.tolist(), cost_column.tolist()
    if is_number(str(cost_column.name)):  # there is no header
        names, texts, places = [name_column.name, *names], [cost_column.name, *texts], ["the first line", *places]
    is_wrong = [not is_number(text) for text in texts]
    if any(is_wrong):
        row = int(np.argmax(is_wrong))
        raise InputError(
            f"{path.name} must hold a plain number for each cost, but has {texts[row]!r} on {places[row]}."
        )
    return covariate(pd.Series(texts, name="cost", dtype=object), places, decimal).set_axis(names)
