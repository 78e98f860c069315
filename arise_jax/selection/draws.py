"""Stability draws: subsamples of a training set, and the components of a workspace's features in each."""

import math
from collections.abc import Iterator, Sequence
from itertools import chain, islice, product
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Array, Bool, Float

from arise_jax.compute.arrays import pad
from arise_jax.compute.runtime import Runtime
from arise_jax.data.cohort import Cohort
from arise_jax.kernels.components import components_of
from arise_jax.kernels.portable import library_of, portable
from arise_jax.kernels.ties import percentiles
from arise_jax.selection.footprint import SETS_PER_SORT, column_footprint, scoring_width
from arise_jax.selection.scoring import SCORES_AT_ONCE, ScoreOption, score_block


class DrawnWorkspace(NamedTuple):
    """Padded. `labels` is draw × sample, with −1 for a sample that is not drawn."""

    X: np.ndarray
    labels: np.ndarray
    valid: np.ndarray


def draw_subsamples(
    y: np.ndarray, rows: np.ndarray, n_draws: int, fraction: float, rng: np.random.Generator
) -> list[np.ndarray]:
    """Each draw takes the same number of `rows` from every class, without replacement."""
    labels = y[rows]
    classes = [rows[labels == label] for label in np.unique(labels)]
    smallest = min(map(len, classes))
    size = min(smallest, max(2, math.floor(fraction * smallest)))
    return [np.concatenate([rng.permutation(members)[:size] for members in classes]) for _ in range(n_draws)]


def components_in_draws(
    cohort: Cohort, workspaces: Sequence[DrawnWorkspace], option: ScoreOption, runtime: Runtime
) -> Iterator[np.ndarray]:
    """For each workspace, draw × feature × 7. This is `kernels.draw_components`, by the kernel that scored X."""
    n_draws, width = len(workspaces[0].labels), len(workspaces[0].valid)
    firsts = range(0, n_draws, SETS_PER_SORT)
    groups = [
        workspace._replace(labels=workspace.labels.take(range(first, first + SETS_PER_SORT), axis=0, mode="clip"))
        for workspace, first in product(workspaces, firsts)
    ]
    # With many classes the raw scores are large, so only some groups hold theirs at a time.
    n_raw_scores = SETS_PER_SORT * 6 * cohort.labels.n_pairs * width
    at_once = max(1, runtime.budget // n_raw_scores)
    parts = (groups[start : start + at_once] for start in range(0, len(groups), at_once))
    by_draw = chain.from_iterable(_score_and_rank(cohort, part, option, runtime) for part in parts)
    for _ in workspaces:
        yield np.array(list(islice(by_draw, len(firsts) * SETS_PER_SORT))[:n_draws])


def _score_and_rank(
    cohort: Cohort, groups: Sequence[DrawnWorkspace], option: ScoreOption, runtime: Runtime
) -> Iterator[np.ndarray]:
    """Feature × 7, for each draw of each group."""
    n, n_features = groups[0].X.shape
    width = min(scoring_width(cohort, runtime), n_features)
    starts = range(0, n_features, width)

    def scoring_arguments(task: tuple[DrawnWorkspace, int]) -> tuple[Any, ...]:
        group, start = task
        block = pad(group.X[:, start : start + width], (n, width))
        return block, group.labels, np.float64(option.whisker), runtime.sorting_order(block)

    static = {"n_classes": cohort.labels.n_classes, "n_bins": int(option.n_bins)}
    footprint = SETS_PER_SORT * width * column_footprint(cohort)
    scored = runtime.map(score_block, scoring_arguments, list(product(groups, starts)), footprint=footprint, **static)
    raw_blocks = [[next(scored)[0] for _ in starts] for _ in groups]

    n_scores = raw_blocks[0][0].shape[1]
    draws_at_once = SETS_PER_SORT if SETS_PER_SORT * n_scores * n_features <= SCORES_AT_ONCE else 1

    def ranking_arguments(task: tuple[int, int]) -> tuple[Any, ...]:
        number, first = task
        return [block[first : first + draws_at_once] for block in raw_blocks[number]], groups[number].valid

    tasks = list(product(range(len(groups)), range(0, SETS_PER_SORT, draws_at_once)))
    ranked = runtime.map(_components, ranking_arguments, tasks, footprint=4 * draws_at_once * n_scores * n_features)
    return chain.from_iterable(ranked)


@portable
def _components(
    blocks: list[Float[Array, "draw score column"]], valid: Bool[Array, " feature"]
) -> Float[Array, "draw feature 7"]:
    scores = library_of(blocks[0]).concatenate(blocks, axis=-1)[..., : len(valid)]
    return components_of(percentiles(scores, valid))
