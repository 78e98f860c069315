"""From training sets to their pair-error paths: score all columns in blocks, screen them, and search."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from jaxtyping import Array

from arise_jax.compute.padding import FEATURE_UNIT, pad, padded_samples, padded_size
from arise_jax.compute.plans import Request
from arise_jax.compute.runtime import Runtime
from arise_jax.compute.ties import best_first
from arise_jax.data.cohort import Cohort
from arise_jax.kernels.components import EPSILON
from arise_jax.kernels.effects import PairEffects, pair_effects
from arise_jax.kernels.pair_error import PairErrorPath, pair_error_path
from arise_jax.selection.footprint import block_width, column_footprint, require_room


class SearchSettings(NamedTuple):
    n_steps: int
    screen_size: int
    tau: float
    correlation_weight: float
    shrinkage: float


class SearchResult(NamedTuple):
    """`variance` and `effects` are of all columns, and `features` are positions among them."""

    variance: np.ndarray
    effects: np.ndarray
    features: np.ndarray
    log_errors: np.ndarray


@dataclass(frozen=True)
class PairSearch(Request):
    cohort: Cohort
    rows: np.ndarray
    included: np.ndarray
    settings: SearchSettings

    def batch_key(self) -> tuple[Any, ...]:
        # Not the cohort itself, so that the shuffles of its labels make one batch.
        return id(self.cohort.X), self.cohort.labels.n_classes, self.cohort.excluded.tobytes(), self.settings

    @classmethod
    def serve(cls, requests: Sequence[Self], runtime: Runtime) -> list[Any]:
        cohort, settings = requests[0].cohort, requests[0].settings
        n_pairs = cohort.labels.n_pairs
        require_room(cohort, runtime, 8 * (3 * n_pairs + 3) * cohort.n_features * len(requests), judged=False)
        size = min(cohort.n_features, screen_width(settings.screen_size, settings.n_steps, n_pairs))
        everything = [np.arange(cohort.n_features)] * len(requests)
        variances, effects = _measure(requests, everything, runtime, "variance", "effects")
        for variance in variances:
            variance[cohort.excluded] = 0
        forced = [
            one.included[variance[one.included] > EPSILON] for one, variance in zip(requests, variances, strict=True)
        ]
        columns = [_screen(*parts, size) for parts in zip(variances, effects, forced, strict=True)]
        # Measured again, since the residuals of all columns would be as large as the data.
        [residuals] = _measure(requests, columns, runtime, "residuals")
        width = padded_size(size, FEATURE_UNIT)
        n_steps = min(settings.n_steps, width)

        def arguments(number: int) -> tuple[Any, ...]:
            chosen, first_steps = columns[number], np.searchsorted(columns[number], forced[number])
            return (
                pad(effects[number][:, chosen], (n_pairs, width)),
                pad(residuals[number], (len(residuals[number]), width)),
                np.arange(width) < len(chosen),
                pad(first_steps, (n_steps,), -1),
                np.array([settings.tau, settings.correlation_weight], np.float64),
            )

        footprint = width * (cohort.n_samples + 4 * n_pairs + n_steps)
        paths = runtime.map(_search, arguments, range(len(requests)), footprint=footprint, n_steps=n_steps)
        return [
            SearchResult(variance, effect, chosen[path.features[: len(chosen)]], path.log_errors[: len(chosen)])
            for variance, effect, chosen, path in zip(variances, effects, columns, paths, strict=True)
        ]


def screen_width(least: int, n_steps: int, n_pairs: int) -> int:
    """Enough for any one pair to fill the whole path."""
    return max(least, (n_pairs + 2) * n_steps)


def _measure(
    requests: Sequence[PairSearch], columns: Sequence[np.ndarray], runtime: Runtime, *fields: str
) -> list[list[np.ndarray]]:
    """For each field of `PairEffects` and each request, its values for that request's columns."""
    cohort, shrinkage = requests[0].cohort, np.float64(requests[0].settings.shrinkage)
    n, width = padded_samples(cohort.n_samples), block_width(cohort, runtime)

    def arguments(task: tuple[int, int]) -> tuple[Any, ...]:
        rows, block = requests[task[0]].rows, columns[task[0]][task[1] : task[1] + width]
        X = pad(cohort.columns(block, rows)[rows], (n, width))
        return X, pad(requests[task[0]].cohort.labels.y[rows], (n,), -1), shrinkage, runtime.sorting_order(X)

    def starts(number: int) -> Iterator[tuple[int, int]]:
        return ((number, start) for start in range(0, max(1, len(columns[number])), width))

    tasks = [task for number in range(len(requests)) for task in starts(number)]
    footprint = width * column_footprint(cohort)
    blocks = runtime.map(_effects, arguments, tasks, footprint=footprint, n_classes=cohort.labels.n_classes)
    parts: list[list[list[np.ndarray]]] = [[[] for _ in requests] for _ in fields]
    for (number, start), block in zip(tasks, blocks, strict=True):
        for field, by_request in zip(fields, parts, strict=True):
            by_request[number].append(getattr(block, field)[..., : len(columns[number]) - start])
    return [[np.concatenate(pieces, axis=-1) for pieces in by_request] for by_request in parts]


def _screen(variance: np.ndarray, effects: np.ndarray, forced: np.ndarray, size: int) -> np.ndarray:
    """Each pair, and then their mean, takes its next strongest column in turn."""
    kept = np.flatnonzero(variance > EPSILON)
    if len(kept) <= size:
        return kept
    strength = np.abs(effects[:, kept])
    turns = kept[np.column_stack([best_first(row, size) for row in (*strength, strength.mean(axis=0))])]
    return np.sort(list(dict.fromkeys([*forced.tolist(), *turns.ravel().tolist()]))[:size])


def _effects(X: Array, y: Array, shrinkage: Array, order: Array | None, *, n_classes: int) -> PairEffects:
    return pair_effects(X, y, n_classes=n_classes, shrinkage=shrinkage, order=order)


def _search(
    effects: Array, residuals: Array, valid: Array, forced: Array, rules: Array, *, n_steps: int
) -> PairErrorPath:
    return pair_error_path(
        effects, residuals, valid, forced, n_steps=n_steps, tau=rules[0], correlation_weight=rules[1]
    )
