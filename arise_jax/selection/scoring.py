"""Cleaning and scoring every column for several training sets, a block of columns at a time."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from arise_jax.compute.padding import FEATURE_UNIT, pad, padded_samples, padded_size
from arise_jax.compute.plans import Request
from arise_jax.compute.runtime import Runtime
from arise_jax.data.cohort import Cohort
from arise_jax.kernels.components import EPSILON, components_of, raw_scores
from arise_jax.kernels.ties import percentiles
from arise_jax.selection.footprint import SETS_PER_SORT, column_footprint, require_room, score_bytes, scoring_width

# Scores are ranked in pieces of about this size, which then replace them.
SCORES_AT_ONCE = 2**17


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

    cohort: Cohort
    row_sets: Sequence[np.ndarray]
    options: Sequence[ScoreOption] = (ScoreOption(),)

    def batch_key(self) -> int:
        return id(self.cohort)

    @classmethod
    def serve(cls, requests: Sequence[Self], runtime: Runtime) -> list[Any]:
        wanted: dict[ScoreOption, dict[bytes, np.ndarray]] = defaultdict(dict)
        for request in requests:
            for option in request.options:
                wanted[option] |= {rows.tobytes(): rows for rows in request.row_sets}
        cohort, judged = requests[0].cohort, any(len(request.row_sets) > 1 for request in requests)
        require_room(cohort, runtime, sum(map(len, wanted.values())) * score_bytes(cohort), judged=judged)
        scored = {
            option: dict(zip(sets, score_sets(cohort, list(sets.values()), runtime, option), strict=True))
            for option, sets in wanted.items()
        }
        return [
            [[scored[option][rows.tobytes()] for rows in one.row_sets] for option in one.options] for one in requests
        ]


def score_sets(
    cohort: Cohort, row_sets: Sequence[np.ndarray], runtime: Runtime, option: ScoreOption | None = None
) -> list[ScoredSet]:
    scores, variances = _raw_scores(cohort, row_sets, runtime, option or ScoreOption())
    _rank_in_place(scores, variances > EPSILON, runtime)
    scored = []
    for rows, variance, ranked in zip(row_sets, variances, scores, strict=True):
        pairwise = ranked[:-1].reshape(6, cohort.labels.n_pairs, -1)
        scored.append(ScoredSet(rows, variance, np.asarray(components_of(ranked)), pairwise))
    return scored


def _raw_scores(
    cohort: Cohort, row_sets: Sequence[np.ndarray], runtime: Runtime, option: ScoreOption
) -> tuple[np.ndarray, np.ndarray]:
    """Sets × scores × features, with the pairwise scores first and MI last; and sets × features of variances."""
    n, p, width = padded_samples(cohort.n_samples), cohort.n_features, scoring_width(cohort, runtime)
    # With gaps each set fills in its own medians, and so cannot share a sort.
    sharing = 1 if cohort.has_gaps or len(row_sets) == 1 else SETS_PER_SORT
    labels = np.full((len(row_sets), n), -1, np.int32)
    for label, rows in zip(labels, row_sets, strict=True):
        label[rows] = cohort.labels.y[rows]

    def arguments(task: tuple[int, int]) -> tuple[Any, ...]:
        first, start = task
        block = pad(cohort.columns(slice(start, start + width), row_sets[first]), (n, width))
        sets = labels.take(range(first, first + sharing), axis=0, mode="clip")
        return block, sets, np.float64(option.whisker), runtime.sorting_order(block)

    tasks = list(product(range(0, len(row_sets), sharing), range(0, p, width)))
    static = {"n_classes": cohort.labels.n_classes, "n_bins": int(option.n_bins)}
    blocks = runtime.map(score_block, arguments, tasks, footprint=sharing * width * column_footprint(cohort), **static)
    scores, variances = np.empty((len(row_sets), 6 * cohort.labels.n_pairs + 1, p)), np.empty((len(row_sets), p))
    for (first, start), block in zip(tasks, blocks, strict=True):
        for whole, part in zip((scores, variances), block, strict=True):
            whole[first : first + sharing, ..., start : start + width] = part[: len(whole) - first, ..., : p - start]
    variances[:, cohort.excluded] = 0
    return scores, variances


def _rank_in_place(scores: np.ndarray, valid: np.ndarray, runtime: Runtime) -> None:
    n_sets, n_scores, p = scores.shape
    width = p if runtime.uses_numpy else padded_size(p, FEATURE_UNIT)
    height = -(-n_scores // -(-n_scores * width // SCORES_AT_ONCE))

    def arguments(task: tuple[int, int]) -> tuple[Any, ...]:
        number, start = task
        piece = scores[number, start : start + height]
        return (
            (piece, valid[number])
            if runtime.uses_numpy
            else (pad(piece, (height, width)), pad(valid[number], (width,)))
        )

    tasks = list(product(range(n_sets), range(0, n_scores, height)))
    pieces = runtime.map(percentiles, arguments, tasks, footprint=4 * height * width)
    for (number, start), piece in zip(tasks, pieces, strict=True):
        scores[number, start : start + height] = piece[: n_scores - start, :p]


def score_block(X: Array, labels: Array, whisker: Array, order: Array | None, **static: int) -> tuple[Array, Array]:
    scores = jax.vmap(lambda y: raw_scores(X, y, whisker=whisker, order=order, **static))(labels)
    return jnp.hstack([scores.pairwise.reshape(len(labels), -1, X.shape[1]), scores.mi[:, None]]), scores.variance
