"""Choosing the panel's size. Selectors and studies share this rule, and differ only in their judge."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from arise_jax.compute.plans import Plan, side_by_side
from arise_jax.data.cohort import Cohort
from arise_jax.data.splits import Split
from arise_jax.kernels.ties import TOLERANCE
from arise_jax.selection.judges import Judge


class InnerPath(NamedTuple):
    """The path that was found on a split's training side, and the seed for judging it."""

    split: Split
    path: np.ndarray
    seed: int


class SizeChoice(NamedTuple):
    size: int
    curve: pd.DataFrame


def choose_size(
    cohort: Cohort, inner: Sequence[InnerPath], n_included: int, largest: int, judge: Judge
) -> Plan[SizeChoice]:
    """Score each size on the held-out sides, and take the smallest within one standard error of the best."""
    sizes = range(max(1, n_included), largest + 1)
    by_fold = yield from side_by_side([_accuracies(cohort, one, sizes, judge) for one in inner])
    accuracies = pd.DataFrame(by_fold, columns=sizes)
    curve = pd.DataFrame({cohort.outcome.metric: accuracies.mean(), "se": accuracies.sem().fillna(0)})
    return SizeChoice(smallest_good_size(curve), curve.rename_axis("n_features"))


def smallest_good_size(curve: pd.DataFrame) -> int:
    accuracy = curve.iloc[:, 0].fillna(0)
    best = (accuracy >= accuracy.max() - TOLERANCE).idxmax()
    return int((accuracy >= accuracy[best] - curve.at[best, "se"] - TOLERANCE).idxmax())


def _accuracies(cohort: Cohort, inner: InnerPath, sizes: range, judge: Judge) -> Plan[list[float]]:
    """Each size's headline score, as the mean over the judge's models."""
    by_size = yield from judge.calls(cohort, inner.split, inner.seed, inner.path, sizes)
    truth = cohort.outcome.take(inner.split.test)
    return [float(np.mean([truth.headline(calls) for calls in by_model])) for by_model in by_size]
