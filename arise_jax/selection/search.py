"""From training sets to their greedy paths: measure all columns' effects in blocks, screen them, and search.

Searches of one training set with different outcomes, as in a permutation test, share its sorting and its view. Their
outcomes are a batch axis of the kernel.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from jaxtyping import Array
from sklearn.base import clone

from arise_jax.compute.arrays import FEATURE_UNIT, pad, padded_samples, padded_size
from arise_jax.compute.plans import Plan, Request
from arise_jax.compute.runtime import Runtime
from arise_jax.data.assay import Prices
from arise_jax.data.cohort import Cohort
from arise_jax.kernels.components import EPSILON
from arise_jax.kernels.effects import view_of
from arise_jax.kernels.pair_error import Costs, PairErrorPath, best_within_budget, pair_error_path
from arise_jax.kernels.path import unit_residuals
from arise_jax.kernels.ties import best_first
from arise_jax.selection.base import PathSelector
from arise_jax.selection.footprint import block_width, column_footprint, require_room
from arise_jax.support.keys import content_key
from arise_jax.support.parameters import check_count, check_number

# Each size is compiled. A batch may be padded to this many times its outcomes, and still be quicker than none.
_BATCH_SIZES, _MOST_PADDING = (1, 16, 128), 4
# With more outcomes than this the blocks get narrower, so that their counts stay in the cache.
_OUTCOMES_OF_WHOLE_BLOCK = 32


class SearchSettings(NamedTuple):
    n_steps: int
    screen_size: int
    correlation_weight: float
    shrinkage: float
    tau: float
    """It weighs several effects against each other, and so does not matter to one."""


class Aim(NamedTuple):
    """What the path should tell of the training rows."""

    measure: Callable[..., tuple[Array, Array]]
    """A kernel of (X, counted, order, targets, shrinkage). It gives target × effect × feature, and the variances."""
    n_effects: int
    target: np.ndarray
    """Of each sample. The kernel gets −1 for padding, where the view is 0."""
    classes: np.ndarray
    """Features' correlations are taken within these, numbered from 0."""
    n_classes: int


class SearchResult(NamedTuple):
    """`variance` and `effects` are of all columns, and `features` are positions among them."""

    variance: np.ndarray
    effects: np.ndarray
    features: np.ndarray
    log_errors: np.ndarray


class _Screened(NamedTuple):
    variance: np.ndarray
    effects: np.ndarray
    columns: np.ndarray
    forced: np.ndarray


class SearchingSelector(PathSelector):
    """A selector whose path is the greedy search of this module. It only has to name its `Aim`."""

    screen_size: int
    shrinkage: float

    def shortened(self, length: int, n_effects: int) -> Self:
        # The screen must stay as wide as that of the whole path, or the first steps could differ.
        screen_size = screen_width(self.screen_size, max(self.path_length, length), n_effects)
        return clone(self).set_params(path_length=length, screen_size=screen_size)

    def _search(
        self, cohort: Cohort, rows: np.ndarray, aim: Aim, correlation_weight: float, tau: float = 0.3
    ) -> Plan[SearchResult]:
        check_number("correlation_weight", correlation_weight, most=0.99, zero=True)
        check_number("shrinkage", self.shrinkage, zero=True)
        check_count("screen_size", self.screen_size)
        settings = SearchSettings(self._n_steps, int(self.screen_size), correlation_weight, self.shrinkage, tau)
        found = yield PathSearch(cohort, rows, aim, self._constraints.included, settings)
        self._check_cleaning(found.variance, [])
        return found


@dataclass(frozen=True)
class PathSearch(Request):
    cohort: Cohort
    rows: np.ndarray
    aim: Aim
    included: np.ndarray
    settings: SearchSettings

    def batch_key(self) -> Hashable:
        # Not the cohort's own key, so that the shuffles of its outcome make one batch.
        cohort = self.cohort
        columns = cohort.excluded.tobytes(), cohort.holds_views, content_key(cohort.assay.prices)
        return cohort.values_key, columns, self.aim.measure, self.aim.n_classes, self.settings

    @classmethod
    def serve(cls, requests: Sequence[Self], runtime: Runtime) -> list[SearchResult]:
        cohort, aim = requests[0].cohort, requests[0].aim
        n_bytes = 8 * (3 * aim.n_effects + 3) * cohort.n_features * len(requests)
        require_room(cohort, runtime, n_bytes, aim.n_classes, judged=False)
        results: dict[int, SearchResult] = {}
        for batch_size, sets in _sharing_rows(requests).items():
            searches: list[list[PathSearch]] = [[requests[number] for number in numbers] for numbers in sets]
            screened = _measure_and_screen(searches, batch_size, runtime)
            found = _find_paths(searches, screened, runtime)
            results.update(zip((number for numbers in sets for number in numbers), found, strict=True))
        return [results[number] for number in range(len(requests))]


def screen_width(least: int, n_steps: int, n_effects: int) -> int:
    """Enough for any one effect to fill the whole path."""
    return max(least, (n_effects + 2) * n_steps)


def _sharing_rows(requests: Sequence[PathSearch]) -> dict[int, list[list[int]]]:
    """For each size of batch, the numbers of the requests that go into each such batch."""
    by_rows: dict[bytes, list[int]] = defaultdict(list)
    for number, request in enumerate(requests):
        by_rows[request.rows.tobytes()].append(number)
    by_size: dict[int, list[list[int]]] = defaultdict(list)
    for numbers in by_rows.values():
        size = max(size for size in _BATCH_SIZES if size <= _MOST_PADDING * len(numbers))
        by_size[size] += [numbers[start : start + size] for start in range(0, len(numbers), size)]
    return by_size


def _n_candidates(search: PathSearch) -> int:
    settings = search.settings
    return min(search.cohort.n_features, screen_width(settings.screen_size, settings.n_steps, search.aim.n_effects))


def _block_arguments(search: PathSearch, columns: np.ndarray | slice, width: int, runtime: Runtime) -> tuple[Any, ...]:
    cohort, rows = search.cohort, search.rows
    n = padded_samples(cohort.n_samples)
    X = pad(cohort.columns(columns, rows)[rows], (n, width))
    return X, np.arange(n) < len(rows), None if cohort.holds_views else runtime.sorting_order(X)


def _measure_and_screen(sets: list[list[PathSearch]], batch_size: int, runtime: Runtime) -> list[list[_Screened]]:
    """Each set is of searches on the same rows."""
    first = sets[0][0]
    cohort, aim = first.cohort, first.aim
    n, p = padded_samples(cohort.n_samples), cohort.n_features
    width = block_width(cohort, runtime) // max(1, batch_size // _OUTCOMES_OF_WHOLE_BLOCK)
    targets = [np.array([pad(search.aim.target, (n,), -1) for search in searches]) for searches in sets]

    def arguments(task: tuple[int, int]) -> tuple[Any, ...]:
        number, start = task
        block = _block_arguments(sets[number][0], slice(start, start + width), width, runtime)
        filled_up = targets[number].take(range(batch_size), axis=0, mode="clip")
        return *block, filled_up, np.float64(first.settings.shrinkage)

    tasks = list(product(range(len(sets)), range(0, p, width)))
    footprint = batch_size * width * column_footprint(cohort)
    static = {"n_classes": aim.n_classes, "is_view": cohort.holds_views}
    blocks = runtime.map(aim.measure, arguments, tasks, footprint=footprint, **static)
    screened = []
    for searches in sets:
        effects, variance = np.empty((len(searches), aim.n_effects, p)), np.empty(p)
        for start in range(0, p, width):
            its_effects, its_variance = next(blocks)
            effects[..., start : start + width] = its_effects[: len(searches), :, : p - start]
            variance[start : start + width] = its_variance[: p - start]
        variance[cohort.excluded] = 0
        screened.append([_screen(search, variance, one) for search, one in zip(searches, effects, strict=True)])
    return screened


def _screen(search: PathSearch, variance: np.ndarray, effects: np.ndarray) -> _Screened:
    """Each effect, and then their mean, takes its next strongest column in turn."""
    forced = search.included[variance[search.included] > EPSILON]
    columns, size = np.flatnonzero(variance > EPSILON), _n_candidates(search)
    if len(columns) > size:
        strengths = np.abs(effects if len(columns) == len(variance) else effects[:, columns])
        rankings = [*strengths, strengths.mean(axis=0)] if len(strengths) > 1 else strengths
        # The first few turns usually fill the screen, and then spare the ordering of the rest.
        for n_turns in (min(size, 2 * size // len(rankings) + 1), size):
            turns = np.column_stack([best_first(ranking, n_turns) for ranking in rankings])
            taken = pd.unique(np.concatenate([forced, columns[turns.ravel()]]))
            if len(taken) >= size:
                break
        columns = np.sort(taken[:size])
    return _Screened(variance, effects, columns, forced)


def _views(sets: list[list[PathSearch]], columns: list[np.ndarray], runtime: Runtime) -> list[np.ndarray]:
    """For each set, that of its columns. Made again, since the view of all columns would be as large as the data."""
    cohort = sets[0][0].cohort
    width = block_width(cohort, runtime)
    starts = [range(0, max(1, len(its_columns)), width) for its_columns in columns]

    def arguments(task: tuple[int, int]) -> tuple[Any, ...]:
        number, start = task
        return _block_arguments(sets[number][0], columns[number][start : start + width], width, runtime)

    tasks = [(number, start) for number, its_starts in enumerate(starts) for start in its_starts]
    blocks = runtime.map(
        _view, arguments, tasks, footprint=width * column_footprint(cohort), is_view=cohort.holds_views
    )
    return [np.hstack([next(blocks) for _ in its_starts]) for its_starts in starts]


def _find_paths(sets: list[list[PathSearch]], screened: list[list[_Screened]], runtime: Runtime) -> list[SearchResult]:
    """Set after set."""
    first = sets[0][0]
    settings, n_effects = first.settings, first.aim.n_effects
    n, width = padded_samples(first.cohort.n_samples), padded_size(_n_candidates(first), FEATURE_UNIT)
    n_steps = min(settings.n_steps, width)
    viewed = [np.flatnonzero(np.bincount(np.concatenate([one.columns for one in found]))) for found in screened]
    views = _views(sets, viewed, runtime)

    def arguments(task: tuple[int, int]) -> tuple[Any, ...]:
        number, place = task
        _, effects, columns, forced = screened[number][place]
        return (
            pad(effects[:, columns], (n_effects, width)),
            views[number].take(pad(np.searchsorted(viewed[number], columns), (width,)), axis=1),
            pad(sets[number][place].aim.classes, (n,), -1),
            np.arange(width) < len(columns),
            pad(np.searchsorted(columns, forced), (n_steps,), -1),
            np.array([settings.tau, settings.correlation_weight], np.float64),
            _costs(first.cohort.assay.prices, columns, width),
        )

    tasks = [(number, place) for number, searches in enumerate(sets) for place in range(len(searches))]
    footprint = width * (n + 4 * n_effects + n_steps)
    paths = runtime.map(_search, arguments, tasks, footprint=footprint, n_classes=first.aim.n_classes)
    results = []
    for (number, place), path in zip(tasks, paths, strict=True):
        variance, effects, columns, _ = screened[number][place]
        features, log_errors = path.features[path.features >= 0], path.log_errors[path.features >= 0]
        results.append(SearchResult(variance, effects, columns[features], log_errors))
    return results


def _costs(prices: Prices | None, columns: np.ndarray, width: int) -> Costs | None:
    if prices is None:
        return None
    own, block, opening = (pad(values[columns], (width,)) for values in (prices.own, prices.block, prices.opening))
    return Costs(own, block, opening, np.float64(prices.budget))  # type: ignore[arg-type]


def _view(X: Array, counted: Array, order: Array | None, *, is_view: bool) -> Array:
    return view_of(X, counted, order, is_view=is_view)[0].values


def _search(
    effects: Array,
    views: Array,
    classes: Array,
    valid: Array,
    forced: Array,
    rules: Array,
    costs: Costs | None,
    *,
    n_classes: int,
) -> PairErrorPath:
    residuals = unit_residuals(views, classes, n_classes=n_classes)
    tau, weight = rules
    find = partial(
        pair_error_path, effects, residuals, valid, forced, n_steps=len(forced), tau=tau, correlation_weight=weight
    )
    return find() if costs is None else best_within_budget(find, costs)
