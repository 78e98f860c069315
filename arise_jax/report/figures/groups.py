"""How figures sort and colour the samples by their outcome."""

from typing import Any

import numpy as np
import pandas as pd

from arise_jax.report.figures.quantity import in_view
from arise_jax.report.numbers import amount

CENSORED_EARLY = "Censored earlier"


def outcome_groups(result: Any, samples: pd.DataFrame) -> pd.Series:
    """Categories, or for a quantity its numbers. `samples` has the outcome's columns."""
    model = result.model
    if model.outcome == "continuous":
        return in_view(samples["value"])
    if model.outcome == "classes":
        return samples["class"].astype(pd.CategoricalDtype(model.classes))
    names = [f"Event by time {amount(model.horizon)}", "No event by then", CENSORED_EARLY]
    codes = np.select([samples["time"] > model.horizon, samples["event"]], [1, 0], 2)
    return pd.Series(pd.Categorical.from_codes(codes, names), samples.index).cat.remove_unused_categories()


def is_categorical(groups: pd.Series) -> bool:
    return isinstance(groups.dtype, pd.CategoricalDtype)
