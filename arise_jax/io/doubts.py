"""Signs in the values that a table is not what it was taken for."""

import numpy as np
import pandas as pd

from arise_jax.errors import option
from arise_jax.wording import some

# With fewer samples, real features match by chance.
_FEWEST_SAMPLES, _FIRST_LOOK = 6, 8
_FEATURES_STUDIED, _LARGE_STEP = 1000, 10


def warnings_of_two_scales(X: pd.DataFrame) -> list[str]:
    """Columns that no rule knew for a second measure, such as P values beside intensities, differ in size."""
    if len(X) < _FEWEST_SAMPLES:
        return []
    studied = np.abs(X.to_numpy()[:, :: max(1, X.shape[1] // _FEATURES_STUDIED)])
    known = np.isfinite(studied)
    sizes = np.where(known, studied, 0).sum(axis=1) / np.maximum(known.sum(axis=1), 1)
    order = np.argsort(sizes)
    is_step = sizes[order[1:]] > _LARGE_STEP * sizes[order[:-1]]
    quarter = -(-len(X) // 4)
    if not is_step[quarter - 1 : len(X) - quarter].any():
        return []
    return [
        f"Warning: some samples, such as {X.index[order[-1]]!r}, have values over {_LARGE_STEP} times those of many "
        f"others, such as {X.index[order[0]]!r}. If they are different measures, choose one with {option('columns')}."
    ]


def warnings_of_copies(X: pd.DataFrame, outcome: pd.Series | pd.DataFrame | None) -> list[str]:
    """Features that are the outcome under another name, such as a class coded as 0 and 1."""
    if outcome is None or len(X) < _FEWEST_SAMPLES:
        return []
    warnings = []
    for name, column in pd.DataFrame(outcome).items():
        is_quantity = column.dtype == np.float64
        copies = (_rescaled if is_quantity else _recoded)(X.to_numpy(), column.to_numpy())
        if len(copies):
            warnings.append(
                f"Warning: a copy of the outcome {name!r} is among the features: {some(X.columns[copies])}. "
                f"Unless it was really measured, leave it out with {option('drop')}, or accuracy will be overstated."
            )
    return warnings


def _recoded(values: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The columns that have one value in each class, and a different one in each."""
    codes, classes = pd.factorize(labels)
    if not 1 < len(classes) <= len(labels) / 2:
        return np.empty(0, int)
    first_rows = np.unique(codes, return_index=True)[1]
    columns = np.arange(values.shape[1])
    for row, code in enumerate(codes):
        columns = columns[values[row, columns] == values[first_rows[code], columns]]
    steps = np.diff(np.sort(values[np.ix_(first_rows, columns)], axis=0), axis=0)
    return columns[(steps > 0).all(axis=0)]


def _rescaled(values: np.ndarray, quantity: np.ndarray) -> np.ndarray:
    """The columns that are the quantity in some unit, perhaps rounded."""
    columns = np.arange(values.shape[1])
    for rows, least in [(slice(_FIRST_LOOK), 0.99), (slice(None), 0.9999)]:
        if np.ptp(quantity[rows]) > 0:
            columns = columns[_correlations(values[rows][:, columns], quantity[rows]) > least]
    return columns if np.ptp(quantity) > 0 else columns[:0]


def _correlations(values: np.ndarray, quantity: np.ndarray) -> np.ndarray:
    with np.errstate(invalid="ignore", divide="ignore", over="ignore"):
        centred, own = values - values.mean(axis=0), quantity - quantity.mean()
        return np.abs(own @ centred) / (np.linalg.norm(own) * np.linalg.norm(centred, axis=0))
