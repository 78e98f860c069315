"""An earlier home."""

import numpy as np
import pandas as pd


def class_table(y: np.ndarray, calls: np.ndarray, classes: np.ndarray) -> pd.DataFrame:
    """Each class's sensitivity and specificity."""
    rows = [((y == k).sum(), _share(calls[y == k] == k), _share(calls[y != k] != k)) for k in range(len(classes))]
    return pd.DataFrame(rows, pd.Index(classes, name="class"), ["samples", "sensitivity", "specificity"])


def _share(hits: np.ndarray) -> float:
    return float(hits.mean()) if hits.size else np.nan
