"""Choosing the panel's size."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from arise_jax.classifiers.prefixes import PrefixScorer
from arise_jax.compute.parameters import draw_seed
from arise_jax.compute.plans import Plan
from arise_jax.data.dataset import Dataset
from arise_jax.data.metrics import METRICS
from arise_jax.data.splits import Split
from arise_jax.kernels.ties import TOLERANCE


def size_curve(
    data: Dataset,
    splits: Sequence[Split],
    paths: Sequence[np.ndarray],
    sizes: range,
    classifiers: Mapping[str, Any],
    rng: np.random.Generator,
) -> Plan[pd.DataFrame]:
    """The held-out balanced accuracy of each size, given the path that each split found on its training side."""
    scorer = PrefixScorer(data, splits, [draw_seed(rng) for _ in splits])
    metrics = yield from scorer.metrics([[path] for path in paths], sizes, classifiers)
    return curve_of(metrics[:, 0, ..., METRICS.index("balanced_accuracy")].mean(axis=2), sizes)


def curve_of(accuracies: np.ndarray, sizes: range) -> pd.DataFrame:
    """From folds × sizes."""
    by_fold = pd.DataFrame(accuracies, columns=sizes)
    return pd.DataFrame({"balanced_accuracy": by_fold.mean(), "se": by_fold.sem().fillna(0)}).rename_axis("n_features")


def smallest_good_size(curve: pd.DataFrame) -> int:
    """The smallest within one standard error of the best."""
    accuracy = curve["balanced_accuracy"]
    best = (accuracy >= accuracy.max() - TOLERANCE).idxmax()
    return int((accuracy >= accuracy[best] - curve.at[best, "se"] - TOLERANCE).idxmax())
