"""From scored training sets to the greedy paths of a list of profiles."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import cycle, islice
from typing import Any, Self

import numpy as np
from jaxtyping import Array, Int

from arise_jax.compute.arrays import FEATURE_UNIT, pad, padded_samples, padded_size
from arise_jax.compute.plans import Request
from arise_jax.compute.runtime import Runtime
from arise_jax.data.cohort import Cohort
from arise_jax.kernels.components import EPSILON, Percentiles
from arise_jax.kernels.path import Path, ProfileTerms, Workspace, paths_of_profiles, residuals_within
from arise_jax.kernels.portable import portable
from arise_jax.kernels.profile import Profile
from arise_jax.kernels.ties import best_first
from arise_jax.selection.draws import DrawnWorkspace, components_in_draws
from arise_jax.selection.scoring import ScoredSet, ScoreOption

# Profiles × pairs × features, which each step of a path passes over.
_UTILITIES_AT_ONCE = 2**18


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

    def batch_key(self) -> Hashable:
        return self.cohort.key, self.settings, len(self.tasks[0].profiles), len(self.tasks[0].draws)

    @classmethod
    def serve(cls, requests: Sequence[Self], runtime: Runtime) -> list[Any]:
        tasks = [task for request in requests for task in request.tasks]
        paths = iter(greedy_paths(requests[0].cohort, tasks, requests[0].settings, runtime))
        return [list(islice(paths, len(request.tasks))) for request in requests]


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
    drawn = [_drawn_workspace(cohort, task, chosen, (n, width)) for task, chosen in zip(tasks, columns, strict=True)]
    components = list(components_in_draws(cohort, drawn, ScoreOption(settings.whisker, settings.n_bins), runtime))

    profiles, n_pairs = tasks[0].profiles, cohort.labels.n_pairs
    at_once = min(len(profiles), max(1, _UTILITIES_AT_ONCE // (n_pairs * width)))

    # A task's batches come one after another.
    @lru_cache(maxsize=2)
    def percentiles_of(number: int) -> Percentiles:
        scored, chosen = tasks[number].scored, columns[number]
        return Percentiles._make(
            [pad(scored.components[chosen], (width, 7)), pad(scored.pairwise(chosen), (6, n_pairs, width))]
        )

    def arguments(batch: tuple[int, int]) -> tuple[Any, ...]:
        number, start = batch
        scored, chosen = tasks[number].scored, columns[number]
        n_rows = len(scored.rows) if runtime.uses_numpy else n
        forced = np.searchsorted(chosen, settings.forced(scored))
        return (
            Workspace(percentiles_of(number), components[number], drawn[number].X[:n_rows], drawn[number].valid),  # type: ignore[arg-type]
            pad(cohort.labels.y[scored.rows], (n_rows,), -1),
            _terms(list(islice(cycle(tasks[number].profiles), start, start + at_once)), settings),
            pad(forced, (min(settings.n_steps, width),), -1),
        )

    batches = [(i, start) for i, task in enumerate(tasks) for start in range(0, len(task.profiles), at_once)]
    footprint = width * max(n, at_once * n_pairs, 6 * n_pairs, at_once * len(tasks[0].draws))
    found = runtime.map(_all_paths, arguments, batches, footprint=footprint, n_classes=cohort.labels.n_classes)
    by_task: list[list[Path]] = [[] for _ in tasks]
    for (number, _), paths in zip(batches, found, strict=True):
        by_task[number] += _by_profile(paths, columns[number])
    return [paths[: len(task.profiles)] for paths, task in zip(by_task, tasks, strict=True)]


def _drawn_workspace(cohort: Cohort, task: PathTask, columns: np.ndarray, shape: tuple[int, int]) -> DrawnWorkspace:
    rows = task.scored.rows
    labels = np.full((len(task.draws), cohort.n_samples), -1, np.int32)
    for label, drawn in zip(labels, task.draws, strict=True):
        label[drawn] = cohort.labels.y[drawn]
    return DrawnWorkspace(
        X=pad(cohort.columns(columns, rows)[rows], shape),
        labels=pad(labels[:, rows], (len(labels), shape[0]), -1),
        valid=np.arange(shape[1]) < len(columns),
    )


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
