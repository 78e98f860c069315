"""From scored training sets, by way of their stability draws, to the greedy paths of a list of profiles."""

import math
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import chain, cycle, islice, product
from typing import Any, NamedTuple, Self

import numpy as np
from jaxtyping import Array, Bool, Float, Int

from arise_jax.compute.arrays import FEATURE_UNIT, pad, padded_samples, padded_size
from arise_jax.compute.plans import Request
from arise_jax.compute.runtime import Runtime
from arise_jax.data.cohort import Cohort
from arise_jax.kernels.components import EPSILON, Percentiles, components_of
from arise_jax.kernels.path import Path, ProfileTerms, Workspace, paths_of_profiles, residuals_within
from arise_jax.kernels.portable import portable
from arise_jax.kernels.profile import Profile
from arise_jax.kernels.ties import best_first, percentiles
from arise_jax.selection.footprint import SETS_PER_SORT
from arise_jax.selection.scoring import (
    SCORES_AT_ONCE,
    USUAL_SCORING,
    ScoredSet,
    ScoreOption,
    SortGroup,
    labels_of,
    score_groups,
)

# Profiles × pairs × features, which each step of a path passes over.
_UTILITIES_AT_ONCE = 2**18


@dataclass(frozen=True)
class PathSettings:
    n_steps: int = 35
    screen_size: int = 700
    workspace_factor: int = 15
    option: ScoreOption = USUAL_SCORING
    included: tuple[int, ...] = ()

    def cap(self, profile: Profile) -> int:
        return round(profile.screen * self.screen_size)

    def forced(self, scored: ScoredSet) -> list[int]:
        """The included columns, less any that are constant in this training set."""
        return [column for column in self.included if scored.variance[column] > EPSILON]

    def workspace_size(self, n_features: int, n_taken: int) -> int:
        return min(n_features, max(n_taken, self.screen_size, self.workspace_factor * self.n_steps))


@dataclass(frozen=True)
class PathTask:
    """A training set, the rows of each of its stability draws, and the profiles that share its workspace."""

    scored: ScoredSet
    draws: Sequence[np.ndarray]
    profiles: Sequence[Profile]


@dataclass(frozen=True)
class Pathfinding(Request):
    """The result of `greedy_paths`."""

    cohort: Cohort
    tasks: Sequence[PathTask]
    settings: PathSettings

    def batch_key(self) -> Hashable:
        return self.cohort.key, self.settings, len(self.tasks[0].profiles), len(self.tasks[0].draws)

    @classmethod
    def serve(cls, requests: Sequence[Self], runtime: Runtime) -> list[Any]:
        tasks = [task for request in requests for task in request.tasks]
        paths = iter(greedy_paths(requests[0].cohort, tasks, requests[0].settings, runtime))
        return [list(islice(paths, len(request.tasks))) for request in requests]


def draw_subsamples(
    y: np.ndarray, rows: np.ndarray, n_draws: int, fraction: float, rng: np.random.Generator
) -> list[np.ndarray]:
    """Each stability draw takes the same number of `rows` from every class, without replacement."""
    labels = y[rows]
    classes = [rows[labels == label] for label in np.unique(labels)]
    smallest = min(map(len, classes))
    size = min(smallest, max(2, math.floor(fraction * smallest)))
    return [np.concatenate([rng.permutation(members)[:size] for members in classes]) for _ in range(n_draws)]


def workspace_columns(scored: ScoredSet, profiles: Sequence[Profile], settings: PathSettings) -> np.ndarray:
    """Each profile's most relevant columns in turn, then the others by their mean relevance."""
    kept = scored.kept
    weights = np.array([profile.weights for profile in profiles])

    def most_relevant(weights: np.ndarray, count: int) -> np.ndarray:
        return best_first((scored.components @ weights).take(kept), count)

    taken = dict.fromkeys(np.concatenate([most_relevant(own, settings.n_steps) for own in weights]).tolist())
    taken |= dict.fromkeys(np.searchsorted(kept, settings.forced(scored)).tolist())
    size = settings.workspace_size(len(kept), len(taken))
    taken |= dict.fromkeys(most_relevant(weights.mean(axis=0), size).tolist())
    return kept[list(taken)[:size]]


class _Candidates(NamedTuple):
    """A task's workspace on the host: its columns in X, and their padded values in its training set."""

    task: PathTask
    columns: np.ndarray
    X: np.ndarray
    valid: np.ndarray

    @classmethod
    def of(cls, cohort: Cohort, task: PathTask, settings: PathSettings, shape: tuple[int, int]) -> "_Candidates":
        rows, columns = task.scored.rows, np.sort(workspace_columns(task.scored, task.profiles, settings))
        return cls(task, columns, pad(cohort.columns(columns, rows)[rows], shape), np.arange(shape[1]) < len(columns))

    def groups_of_draws(self, cohort: Cohort) -> Iterator[SortGroup]:
        labels = labels_of(cohort, self.task.draws)[:, self.task.scored.rows]
        for first in range(0, len(labels), SETS_PER_SORT):
            yield SortGroup.of(lambda columns: self.X[:, columns], labels, first, SETS_PER_SORT)


def greedy_paths(
    cohort: Cohort, tasks: Sequence[PathTask], settings: PathSettings, runtime: Runtime
) -> list[list[Path]]:
    """The path of every task and profile, as NumPy arrays, with its features as positions among X's columns."""
    n_profiles, n_pairs = len(tasks[0].profiles), cohort.labels.n_pairs
    # From the input's shape alone, so that folds and later fits share a compilation.
    widest = settings.workspace_size(cohort.n_features, n_profiles * settings.n_steps + len(settings.included))
    n, width = padded_samples(cohort.n_samples), padded_size(widest, FEATURE_UNIT)
    candidates = [_Candidates.of(cohort, task, settings, (n, width)) for task in tasks]
    in_draws = _components_in_draws(cohort, candidates, settings.option, runtime)
    at_once = min(n_profiles, max(1, _UTILITIES_AT_ONCE // (n_pairs * width)))

    # A task's batches come one after another.
    @lru_cache(maxsize=2)
    def percentiles_of(number: int) -> Percentiles:
        scored, columns = tasks[number].scored, candidates[number].columns
        components, pairwise = scored.components[columns], scored.pairwise(columns)
        return Percentiles._make([pad(components, (width, 7)), pad(pairwise, (6, n_pairs, width))])

    def arguments(batch: tuple[int, int]) -> tuple[Any, ...]:
        number, start = batch
        task, columns, X, valid = candidates[number]
        n_rows = len(task.scored.rows) if runtime.uses_numpy else n
        return (
            Workspace(percentiles_of(number), in_draws[number], X[:n_rows], valid),  # type: ignore[arg-type]
            pad(cohort.labels.y[task.scored.rows], (n_rows,), -1),
            _terms(list(islice(cycle(task.profiles), start, start + at_once)), settings),
            pad(np.searchsorted(columns, settings.forced(task.scored)), (min(settings.n_steps, width),), -1),
        )

    batches = list(product(range(len(tasks)), range(0, n_profiles, at_once)))
    footprint = width * max(n, at_once * n_pairs, 6 * n_pairs, at_once * len(tasks[0].draws))
    found = runtime.map(_all_paths, arguments, batches, footprint=footprint, n_classes=cohort.labels.n_classes)
    by_task: list[list[Path]] = [[] for _ in tasks]
    for (number, _), paths in zip(batches, found, strict=True):
        by_task[number] += _by_profile(paths, candidates[number].columns)
    return [paths[:n_profiles] for paths in by_task]


def _components_in_draws(
    cohort: Cohort, candidates: Sequence[_Candidates], option: ScoreOption, runtime: Runtime
) -> np.ndarray:
    """Task × draw × feature × 7. This is `kernels.draw_components`, by the kernel that scored X."""
    width, n_draws = len(candidates[0].valid), len(candidates[0].task.draws)
    groups = [(group, one.valid) for one in candidates for group in one.groups_of_draws(cohort)]
    # With many classes the raw scores are large, so only some groups hold theirs at a time.
    at_once = max(1, runtime.budget // (SETS_PER_SORT * 6 * cohort.labels.n_pairs * width))
    by_draw: list[np.ndarray] = []
    for start in range(0, len(groups), at_once):
        some_groups, valids = zip(*groups[start : start + at_once], strict=True)
        raw = [piece.scores for piece in score_groups(cohort, some_groups, width, width, option, runtime)]
        by_draw += _ranked_components(raw, valids, runtime)
    return np.reshape(by_draw, (len(candidates), -1, width, 7))[:, :n_draws]


def _ranked_components(raw: list[np.ndarray], valids: Sequence[np.ndarray], runtime: Runtime) -> Iterator[np.ndarray]:
    """From each group's draw × score × feature to feature × 7, for one draw after another."""
    at_once = SETS_PER_SORT if raw[0].size <= SCORES_AT_ONCE else 1
    tasks = [
        (scores[first : first + at_once], valid)
        for scores, valid in zip(raw, valids, strict=True)
        for first in range(0, SETS_PER_SORT, at_once)
    ]
    return chain.from_iterable(runtime.map(_components, tuple, tasks, footprint=4 * at_once * raw[0][0].size))


@portable
def _components(
    scores: Float[Array, "draw score feature"], valid: Bool[Array, " feature"]
) -> Float[Array, "draw feature 7"]:
    return components_of(percentiles(scores, valid))


def _terms(profiles: Sequence[Profile], settings: PathSettings) -> ProfileTerms:
    rows = [
        (one.weights, one.stability, one.redundancy, one.decay, one.coverage, settings.cap(one)) for one in profiles
    ]
    return ProfileTerms._make(map(np.array, zip(*rows, strict=True)))


def _by_profile(paths: Path, columns: np.ndarray) -> list[Path]:
    trimmed = (Path(*(values[: len(columns)] for values in path)) for path in zip(*paths, strict=True))
    return [path._replace(features=columns[path.features]) for path in trimmed]


@portable
def _all_paths(
    values: Workspace, y: Int[Array, " sample"], terms: ProfileTerms, forced: Int[Array, " step"], *, n_classes: int
) -> Path:
    """`values` holds the features' values in place of their residuals."""
    workspace = replace(values, residuals=residuals_within(values.residuals, y, n_classes))
    return paths_of_profiles(workspace, terms, forced)
