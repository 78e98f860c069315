"""Cleaning and scoring every column for several training sets, a block of columns at a time."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any, NamedTuple, Self

import jax
import numpy as np
from jaxtyping import Array

from arise_jax.core.dataset import Dataset
from arise_jax.core.padding import FEATURE_UNIT, pad, padded_samples, padded_size
from arise_jax.core.plans import Request
from arise_jax.core.runtime import Runtime
from arise_jax.kernels.components import EPSILON, RawScores, rank_scores, raw_scores

# On the CPU a block's running counts should stay in the cache. A GPU wants few, large launches.
_CPU_BLOCK = 512
_ACCELERATOR_BLOCK = 2**14
# A training set and its three inner folds.
_SETS_PER_SORT = 4


class ScoreOption(NamedTuple):
    whisker: float = 1.5
    n_bins: int = 3


class ScoredSet(NamedTuple):
    """A training set's rows, which columns its cleaning keeps, and their percentiles (0 where dropped)."""

    rows: np.ndarray
    variance: np.ndarray
    components: np.ndarray
    pairwise: np.ndarray

    @property
    def kept(self) -> np.ndarray:
        return np.flatnonzero(self.variance > EPSILON)


@dataclass(frozen=True)
class Scoring(Request):
    """For each option, a `ScoredSet` of each set of rows. Selectors that ask for the same one share it."""

    data: Dataset
    row_sets: Sequence[np.ndarray]
    options: Sequence[ScoreOption] = (ScoreOption(),)

    def batch_key(self) -> int:
        return id(self.data)

    @classmethod
    def serve(cls, requests: Sequence[Self], runtime: Runtime) -> list[Any]:
        wanted: dict[ScoreOption, dict[bytes, np.ndarray]] = defaultdict(dict)
        for request in requests:
            for option in request.options:
                wanted[option] |= {rows.tobytes(): rows for rows in request.row_sets}
        scored = {
            option: dict(zip(sets, score_sets(requests[0].data, list(sets.values()), runtime, option), strict=True))
            for option, sets in wanted.items()
        }
        return [
            [[scored[option][rows.tobytes()] for rows in one.row_sets] for option in one.options] for one in requests
        ]


def score_sets(
    data: Dataset, row_sets: Sequence[np.ndarray], runtime: Runtime, option: ScoreOption | None = None
) -> list[ScoredSet]:
    raw = _raw_scores(data, row_sets, runtime, option or ScoreOption())
    variances, p = [scores.variance for scores in raw], data.n_features

    def release(number: int) -> tuple[RawScores, np.ndarray]:
        # The percentiles are as large as the scores, so let go of each set's scores as it is ranked.
        scores, raw[number] = raw[number], None
        return scores, scores.variance > EPSILON

    ranked = runtime.map(rank_scores, release, range(len(raw)), footprint=raw[0].pairwise.size * 4)
    return [
        ScoredSet(rows, variance[:p], components[:p], pairwise[..., :p])
        for rows, variance, (components, pairwise) in zip(row_sets, variances, ranked, strict=True)
    ]


def block_width(data: Dataset, runtime: Runtime) -> int:
    return min(padded_size(data.n_features, FEATURE_UNIT), _CPU_BLOCK if runtime.on_cpu else _ACCELERATOR_BLOCK)


def _raw_scores(data: Dataset, row_sets: Sequence[np.ndarray], runtime: Runtime, option: ScoreOption) -> list[Any]:
    n, p = padded_samples(data.n_samples), padded_size(data.n_features, FEATURE_UNIT)
    width = block_width(data, runtime)
    # With gaps each set fills in its own medians, and so cannot share a sort.
    sharing = 1 if data.has_gaps or len(row_sets) == 1 else _SETS_PER_SORT
    labels = np.full((len(row_sets), n), -1, np.int32)
    for label, rows in zip(labels, row_sets, strict=True):
        label[rows] = data.y[rows]

    def arguments(task: tuple[int, int]) -> tuple[Any, ...]:
        first, start = task
        block = pad(data.columns(slice(start, start + width), row_sets[first]), (n, width))
        sets = labels.take(range(first, first + sharing), axis=0, mode="clip")
        return block, sets, np.float64(option.whisker), runtime.sorting_order(block)

    tasks = list(product(range(0, len(row_sets), sharing), range(0, data.n_features, width)))
    footprint = sharing * width * max(n, 3 * data.n_classes**2) * 4
    static = {"n_classes": data.n_classes, "n_bins": int(option.n_bins)}
    blocks = runtime.map(_score_block, arguments, tasks, footprint=footprint, **static)
    n_pairs = data.n_classes * (data.n_classes - 1) // 2
    wholes = [RawScores(np.zeros((6, n_pairs, p)), np.zeros(p), np.zeros(p)) for _ in row_sets]  # type: ignore[arg-type]
    for (first, start), block in zip(tasks, blocks, strict=True):
        for number, whole in enumerate(wholes[first : first + sharing]):
            for target, part in zip(whole, block, strict=True):
                target[..., start : start + width] = part[number, ..., : p - start]
    for whole in wholes:
        whole.variance[data.excluded] = 0
    return wholes


def _score_block(X: Array, labels: Array, whisker: Array, order: Array | None, **static: int) -> RawScores:
    return jax.vmap(lambda y: raw_scores(X, y, whisker=whisker, order=order, **static))(labels)
