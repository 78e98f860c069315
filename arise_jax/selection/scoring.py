"""Cleaning and scoring every column for several training sets, a block of columns at a time."""

import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice, product
from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from arise_jax.compute.arrays import FEATURE_UNIT, pad, padded_samples, padded_size
from arise_jax.compute.memory import Scratch, empty_tables, go_to_disk, read_columns
from arise_jax.compute.plans import Request
from arise_jax.compute.runtime import Runtime
from arise_jax.data.cohort import Cohort
from arise_jax.kernels.components import COMPONENTS, EPSILON, components_of, raw_scores
from arise_jax.kernels.ties import percentiles
from arise_jax.selection.footprint import SETS_PER_SORT, block_width, column_footprint, require_room, score_bytes

# Scores are ranked in pieces of about this size, which then replace them.
SCORES_AT_ONCE = 2**17
# A table may be a file, which is best read and written in long pieces.
_SCORES_MOVED_AT_ONCE = 2**19
# Two blocks of this width hold the usual workspace, whose draws are scored by the same compiled kernel.
_CPU_SCORING_BLOCK = 352


class ScoreOption(NamedTuple):
    whisker: float = 1.5
    n_bins: int = 3


USUAL_SCORING = ScoreOption()


class ScoredSet(NamedTuple):
    """A training set's rows, which columns its cleaning keeps, and their percentiles (0 where dropped)."""

    rows: np.ndarray
    variance: np.ndarray
    components: np.ndarray
    ranked: Scratch
    """Score × feature: the six pairwise scores, each for all pairs, and then MI."""

    def pairwise(self, columns: np.ndarray) -> np.ndarray:
        """6 × pair × column."""
        return read_columns(self.ranked, columns)[:-1].reshape(6, -1, len(columns))

    @property
    def kept(self) -> np.ndarray:
        return np.flatnonzero(self.variance > EPSILON)


class SortGroup(NamedTuple):
    """Sets of samples that have the same values, so that one sort of a column serves them all."""

    values: Callable[[slice], np.ndarray]
    """It reads some columns, for all samples."""
    labels: np.ndarray
    """Set × sample, as from `labels_of`."""
    numbers: range
    """Which sets it holds. If they are too few to fill the kernel's shape, `labels` repeats the last."""

    @classmethod
    def of(cls, values: Callable[[slice], np.ndarray], labels: np.ndarray, first: int, size: int) -> "SortGroup":
        filled_up = labels.take(range(first, first + size), axis=0, mode="clip")
        return cls(values, filled_up, range(first, min(first + size, len(labels))))


class ScoredPiece(NamedTuple):
    """Some columns of a group. `scores` is set × score × column, and `variances` set × column."""

    group: SortGroup
    columns: slice
    scores: np.ndarray
    variances: np.ndarray


@dataclass(frozen=True)
class Scoring(Request):
    """For each option, a `ScoredSet` of each set of rows. Selectors that ask for the same one share it."""

    cohort: Cohort
    row_sets: Sequence[np.ndarray]
    options: Sequence[ScoreOption]

    def batch_key(self) -> Hashable:
        return self.cohort.key

    @classmethod
    def serve(cls, requests: Sequence[Self], runtime: Runtime) -> list[Any]:
        wanted: dict[ScoreOption, dict[bytes, np.ndarray]] = defaultdict(dict)
        for request in requests:
            for option in request.options:
                wanted[option] |= {rows.tobytes(): rows for rows in request.row_sets}
        cohort, judged = requests[0].cohort, any(len(request.row_sets) > 1 for request in requests)
        n_sets = sum(map(len, wanted.values()))
        n_bytes = n_sets * score_bytes(cohort, on_disk=go_to_disk(n_sets, _table_shape(cohort)))
        require_room(cohort, runtime, n_bytes, cohort.labels.n_classes, judged=judged)
        scored = {
            option: dict(zip(sets, score_sets(cohort, list(sets.values()), runtime, option), strict=True))
            for option, sets in wanted.items()
        }
        return [
            [[scored[option][rows.tobytes()] for rows in one.row_sets] for option in one.options] for one in requests
        ]


def score_sets(
    cohort: Cohort, row_sets: Sequence[np.ndarray], runtime: Runtime, option: ScoreOption = USUAL_SCORING
) -> list[ScoredSet]:
    tables, variances = _raw_scores(cohort, row_sets, runtime, option)
    variances[:, cohort.excluded] = 0
    _rank_in_place(tables, variances > EPSILON, runtime)
    by_set = zip(row_sets, variances, tables, strict=True)
    return [ScoredSet(rows, variance, _components(ranked), ranked) for rows, variance, ranked in by_set]


def _table_shape(cohort: Cohort) -> tuple[int, int]:
    return 6 * cohort.labels.n_pairs + 1, cohort.n_features


def _raw_scores(
    cohort: Cohort, row_sets: Sequence[np.ndarray], runtime: Runtime, option: ScoreOption
) -> tuple[list[Scratch], np.ndarray]:
    """Each set's table of score × feature, and set × feature of variances."""
    # With gaps each set fills in its own medians, and so cannot share a sort.
    group_size = 1 if cohort.has_gaps or len(row_sets) == 1 else SETS_PER_SORT
    labels, groups = labels_of(cohort, row_sets), []
    for first in range(0, len(row_sets), group_size):
        values = partial(cohort.columns, train=row_sets[first])
        groups.append(SortGroup.of(values, labels, first, group_size))

    n_scores, n_features = _table_shape(cohort)
    tables = empty_tables(len(row_sets), (n_scores, n_features))
    variances = np.empty((len(row_sets), n_features))
    for piece in score_groups(cohort, groups, n_features, _SCORES_MOVED_AT_ONCE // n_scores, option, runtime):
        for place, number in enumerate(piece.group.numbers):
            tables[number][:, piece.columns] = piece.scores[place]
            variances[number, piece.columns] = piece.variances[place]
    return tables, variances


def labels_of(cohort: Cohort, row_sets: Sequence[np.ndarray]) -> np.ndarray:
    """Set × sample: each sample's class, or −1 if it is not in the set."""
    labels = np.full((len(row_sets), cohort.n_samples), -1, np.int32)
    for label, rows in zip(labels, row_sets, strict=True):
        label[rows] = cohort.labels.y[rows]
    return labels


def score_groups(
    cohort: Cohort, groups: Sequence[SortGroup], n_columns: int, span: int, option: ScoreOption, runtime: Runtime
) -> Iterator[ScoredPiece]:
    """The raw scores, group after group. The kernel's blocks are joined into pieces of about `span` columns."""
    n_rows = padded_samples(cohort.n_samples)
    width = min(block_width(cohort, runtime), padded_size(n_columns, FEATURE_UNIT))
    if runtime.on_cpu:
        width = min(width, _CPU_SCORING_BLOCK)

    def arguments(task: tuple[SortGroup, int]) -> tuple[Any, ...]:
        group, start = task
        block = pad(group.values(slice(start, start + width)), (n_rows, width))
        labels = pad(group.labels, (len(group.labels), n_rows), -1)
        return block, labels, np.float64(option.whisker), runtime.sorting_order(block)

    tasks = list(product(groups, range(0, n_columns, width)))
    footprint = len(groups[0].labels) * width * column_footprint(cohort)
    static = {"n_classes": cohort.labels.n_classes, "n_bins": int(option.n_bins)}
    blocks = runtime.map(_score_block, arguments, tasks, footprint=footprint, **static)

    blocks_per_piece = max(1, math.ceil(span / width))
    for group, start in product(groups, range(0, n_columns, blocks_per_piece * width)):
        length = min(blocks_per_piece * width, n_columns - start)
        scores, variances = zip(*islice(blocks, math.ceil(length / width)), strict=True)
        joined = (np.concatenate(parts, axis=-1)[..., :length] for parts in (scores, variances))
        yield ScoredPiece(group, slice(start, start + length), *joined)


def _rank_in_place(tables: list[Scratch], valid: np.ndarray, runtime: Runtime) -> None:
    n_scores, p = tables[0].shape
    width = p if runtime.uses_numpy else padded_size(p, FEATURE_UNIT)
    n_pieces = math.ceil(n_scores * width / SCORES_AT_ONCE)
    height = math.ceil(n_scores / n_pieces)

    def arguments(task: tuple[int, int]) -> tuple[Any, ...]:
        number, start = task
        piece = tables[number][start : start + height, :]
        if runtime.uses_numpy:
            return piece, valid[number]
        return pad(piece, (height, width)), pad(valid[number], (width,))

    tasks = list(product(range(len(tables)), range(0, n_scores, height)))
    pieces = runtime.map(percentiles, arguments, tasks, footprint=4 * height * width)
    for (number, start), piece in zip(tasks, pieces, strict=True):
        tables[number][start : start + height, :] = piece[: n_scores - start, :p]


def _components(ranked: Scratch) -> np.ndarray:
    n_scores, p = ranked.shape
    span, by_component = max(1, _SCORES_MOVED_AT_ONCE // n_scores), np.empty((len(COMPONENTS), p))
    for start in range(0, p, span):
        piece: Any = ranked[:, start : start + span]
        by_component[:, start : start + span] = components_of(piece).T
    return by_component.T


def _score_block(X: Array, labels: Array, whisker: Array, order: Array | None, **static: int) -> tuple[Array, Array]:
    scores = jax.vmap(lambda y: raw_scores(X, y, whisker=whisker, order=order, **static))(labels)
    return jnp.hstack([scores.pairwise.reshape(len(labels), -1, X.shape[1]), scores.mi[:, None]]), scores.variance
