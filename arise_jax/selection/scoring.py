"""Cleaning and scoring every column for several training sets, a block of columns at a time."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import numpy as np
from jaxtyping import Array

from arise_jax.core.dataset import Dataset
from arise_jax.core.padding import FEATURE_UNIT, pad, padded_samples, padded_size
from arise_jax.core.runtime import Runtime
from arise_jax.kernels.components import EPSILON, RawScores, rank_scores, raw_scores

# On the CPU a block's running counts should stay in the cache. A GPU wants few, large launches.
_CPU_BLOCK = 512
_ACCELERATOR_BLOCK = 2**14


class ScoredSet(NamedTuple):
    """A training set's rows, which columns its cleaning keeps, and their percentiles (0 where dropped)."""

    rows: np.ndarray
    variance: np.ndarray
    components: np.ndarray
    pairwise: np.ndarray

    @property
    def kept(self) -> np.ndarray:
        return np.flatnonzero(self.variance > EPSILON)


def score_sets(
    data: Dataset, row_sets: Sequence[np.ndarray], runtime: Runtime, *, whisker: float = 1.5, n_bins: int = 3
) -> list[ScoredSet]:
    # Without gaps all sets share one sort of each column. With gaps each fills in its own medians first.
    sharing = [[rows] for rows in row_sets] if data.has_gaps else [list(row_sets)]
    raw = [scores for sets in sharing for scores in _raw_scores(data, sets, runtime, float(whisker), int(n_bins))]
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


def _raw_scores(data: Dataset, row_sets: list[np.ndarray], runtime: Runtime, whisker: float, n_bins: int) -> list[Any]:
    n, p = padded_samples(data.n_samples), padded_size(data.n_features, FEATURE_UNIT)
    width = min(p, _CPU_BLOCK if runtime.on_cpu else _ACCELERATOR_BLOCK)
    labels = np.full((len(row_sets), n), -1, np.int32)
    for label, rows in zip(labels, row_sets, strict=True):
        label[rows] = data.y[rows]

    def arguments(start: int) -> tuple[Any, ...]:
        block = pad(data.columns(slice(start, start + width), row_sets[0]), (n, width))
        return block, labels, np.float64(whisker), runtime.sorting_order(block)

    starts = range(0, data.n_features, width)
    footprint = len(row_sets) * width * max(n, 3 * data.n_classes**2) * 4
    blocks = runtime.map(_score_block, arguments, starts, footprint=footprint, n_classes=data.n_classes, n_bins=n_bins)
    n_pairs = data.n_classes * (data.n_classes - 1) // 2
    wholes = [RawScores(np.zeros((6, n_pairs, p)), np.zeros(p), np.zeros(p)) for _ in row_sets]  # type: ignore[arg-type]
    for start, block in zip(starts, blocks, strict=True):
        for number, whole in enumerate(wholes):
            for target, part in zip(whole, block, strict=True):
                target[..., start : start + width] = part[number, ..., : p - start]
    return wholes


def _score_block(X: Array, labels: Array, whisker: Array, order: Array | None, **static: int) -> RawScores:
    return jax.vmap(lambda y: raw_scores(X, y, whisker=whisker, order=order, **static))(labels)
