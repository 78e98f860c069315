"""From scored training sets to the greedy paths of a list of profiles."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import cycle, islice
from typing import Any, Self

import jax
import numpy as np
from jaxtyping import Array

from arise_jax.compute.padding import FEATURE_UNIT, pad, padded_samples, padded_size
from arise_jax.compute.plans import Request
from arise_jax.compute.runtime import Runtime
from arise_jax.compute.ties import best_first
from arise_jax.data.cohort import Cohort
from arise_jax.kernels.components import EPSILON, Percentiles
from arise_jax.kernels.path import Path, Workspace, greedy_path, unit_residuals
from arise_jax.kernels.profile import Profile
from arise_jax.kernels.stability import draw_components
from arise_jax.selection.scoring import ScoredSet

# The race's fifteen profiles and the final one then share a compilation.
_PROFILES_AT_ONCE = 5


@dataclass(frozen=True)
class PathSettings:
    n_steps: int = 35
    screen_size: int = 700
    workspace_factor: int = 15
    whisker: float = 1.5
    n_bins: int = 3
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

    def batch_key(self) -> tuple[Any, ...]:
        return id(self.cohort), self.settings, len(self.tasks[0].profiles), len(self.tasks[0].draws)

    @classmethod
    def serve(cls, requests: Sequence[Self], runtime: Runtime) -> list[Any]:
        tasks = [task for request in requests for task in request.tasks]
        paths = iter(greedy_paths(requests[0].cohort, tasks, requests[0].settings, runtime))
        return [list(islice(paths, len(request.tasks))) for request in requests]


def draw_subsamples(
    y: np.ndarray, rows: np.ndarray, n_draws: int, fraction: float, rng: np.random.Generator
) -> list[np.ndarray]:
    """Each draw takes the same number of `rows` from every class, without replacement."""
    classes = [rows[y[rows] == label] for label in np.unique(y[rows])]
    smallest = min(map(len, classes))
    size = min(smallest, max(2, math.floor(fraction * smallest)))
    return [np.concatenate([rng.permutation(members)[:size] for members in classes]) for _ in range(n_draws)]


def workspace_columns(scored: ScoredSet, profiles: Sequence[Profile], settings: PathSettings) -> np.ndarray:
    """Each profile's most relevant columns in turn, then the others by their mean relevance."""
    kept = scored.kept
    relevance = np.array([profile.weights for profile in profiles]) @ scored.components[kept].T
    taken = dict.fromkeys(np.concatenate([best_first(row, settings.n_steps) for row in relevance]).tolist())
    taken |= dict.fromkeys(np.searchsorted(kept, settings.forced(scored)).tolist())
    size = settings.workspace_size(len(kept), len(taken))
    taken |= dict.fromkeys(best_first(relevance.mean(axis=0), size).tolist())
    return kept[list(taken)[:size]]


def greedy_paths(
    cohort: Cohort, tasks: Sequence[PathTask], settings: PathSettings, runtime: Runtime
) -> list[list[Path]]:
    """The path of every task and profile, as NumPy arrays, with its features as positions among X's columns."""
    columns = [np.sort(workspace_columns(task.scored, task.profiles, settings)) for task in tasks]
    # From the input's shape alone, so that folds and later fits share a compilation.
    widest = settings.workspace_size(
        cohort.n_features, len(tasks[0].profiles) * settings.n_steps + len(settings.included)
    )

    n, width = padded_samples(cohort.n_samples), padded_size(widest, FEATURE_UNIT)
    pair_scores = len(tasks[0].scored.pairwise) * tasks[0].scored.pairwise.shape[1]

    def draw_arguments(number: int) -> tuple[Any, ...]:
        rows, valid = tasks[number].scored.rows, np.arange(width) < len(columns[number])
        X = pad(cohort.columns(columns[number], rows)[rows], (n, width))
        draws = pad(np.array([np.isin(rows, drawn) for drawn in tasks[number].draws]), (len(tasks[number].draws), n))
        return (
            X,
            pad(cohort.labels.y[rows], (n,), -1),
            draws,
            valid,
            np.float64(settings.whisker),
            runtime.sorting_order(X),
        )

    footprint = len(tasks[0].draws) * width * max(n, pair_scores) * 4
    static = {"n_classes": cohort.labels.n_classes, "n_bins": int(settings.n_bins)}
    measured = list(runtime.map(_measure_workspace, draw_arguments, range(len(tasks)), footprint=footprint, **static))

    def path_arguments(batch: tuple[int, int]) -> tuple[Any, ...]:
        number, start = batch
        scored, chosen = tasks[number].scored, columns[number]
        profiles = list(islice(cycle(tasks[number].profiles), start, start + _PROFILES_AT_ONCE))
        percentiles = Percentiles(
            pad(scored.components[chosen], (width, 7)),  # type: ignore[arg-type]
            pad(scored.pairwise[..., chosen], (*scored.pairwise.shape[:2], width)),  # type: ignore[arg-type]
        )
        stacked = jax.tree.map(lambda *values: np.array(values), *profiles)
        caps, forced = (
            np.array([settings.cap(one) for one in profiles]),
            np.searchsorted(chosen, settings.forced(scored)),
        )
        return (
            Workspace(percentiles, *measured[number]),
            stacked,
            caps,
            pad(forced, (min(settings.n_steps, width),), -1),
        )

    batches = [(i, start) for i, task in enumerate(tasks) for start in range(0, len(task.profiles), _PROFILES_AT_ONCE)]
    found = runtime.map(_all_paths, path_arguments, batches, footprint=footprint)
    by_task: list[list[Path]] = [[] for _ in tasks]
    for (number, _), paths in zip(batches, found, strict=True):
        by_task[number] += _by_profile(paths, columns[number])
    return [paths[: len(task.profiles)] for paths, task in zip(by_task, tasks, strict=True)]


def _by_profile(paths: Path, columns: np.ndarray) -> list[Path]:
    trimmed = (Path(*(values[: len(columns)] for values in path)) for path in zip(*paths, strict=True))
    return [path._replace(features=columns[path.features]) for path in trimmed]


def _measure_workspace(
    X: Array, y: Array, draws: Array, valid: Array, whisker: Array, order: Array | None, *, n_classes: int, n_bins: int
) -> tuple[Array, Array, Array]:
    """The costly part, which all profiles share."""
    components = draw_components(X, y, draws, valid, n_classes=n_classes, whisker=whisker, n_bins=n_bins, order=order)
    return components, unit_residuals(X, y, n_classes=n_classes), valid


def _all_paths(workspace: Workspace, profiles: Profile, caps: Array, forced: Array) -> Path:
    return jax.vmap(lambda profile, cap: greedy_path(workspace, profile, cap, forced, n_steps=len(forced)))(
        profiles, caps
    )
