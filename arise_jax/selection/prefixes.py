"""Scoring the prefixes of paths on held-out samples."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import groupby, product
from operator import attrgetter
from typing import NamedTuple, Self

import numpy as np
from sklearn.base import BaseEstimator, clone

from arise_jax.classifiers.trials import FoldValues, Trial
from arise_jax.compute.plans import Plan, Request
from arise_jax.compute.runtime import Runtime
from arise_jax.data.cohort import Cohort
from arise_jax.data.outcomes.metrics import classification_metrics
from arise_jax.data.splits import Split
from arise_jax.data.values import standardise
from arise_jax.kernels.ties import first_of_best
from arise_jax.support.foreign import nested_parameters


class _Panel(NamedTuple):
    """All that determines a trial. In sorted order, the trials that can share work are neighbours."""

    fold_seed: int
    cohort_id: int
    train_rows: bytes
    test_rows: bytes
    budget: int
    columns: tuple[int, ...]


class PrefixScorer:
    """Trains classifiers on prefixes of each fold's paths. A panel that several paths share is trained on once."""

    def __init__(self, cohort: Cohort, splits: Sequence[Split], seeds: Sequence[int]) -> None:
        self._cohort = cohort
        self._splits = splits
        self._seeds = seeds
        self._trials: dict[_Panel, Trial] = {}
        self._calls: dict[str, dict[_Panel, np.ndarray]] = defaultdict(dict)

    def metrics(
        self, paths: Sequence[Sequence[np.ndarray]], budgets: Sequence[int], classifiers: Mapping[str, BaseEstimator]
    ) -> Plan[np.ndarray]:
        """Score `paths[fold][path]`. Returns an array of fold × path × budget × classifier × metric."""
        by_fold = yield from self.calls(paths, budgets, classifiers)
        labels = self._cohort.labels
        pairs = zip(self._splits, by_fold, strict=True)
        return np.stack(
            [classification_metrics(labels.y[split.test], calls, labels.n_classes) for split, calls in pairs]
        )

    def calls(
        self, paths: Sequence[Sequence[np.ndarray]], budgets: Sequence[int], classifiers: Mapping[str, BaseEstimator]
    ) -> Plan[list[np.ndarray]]:
        """For each fold, the classes called, as path × budget × classifier × held-out sample."""
        by_fold = [self._enter(fold, fold_paths, budgets) for fold, fold_paths in enumerate(paths)]
        yield from self._call_new_panels(classifiers)
        results = []
        for fold_paths, panels in zip(paths, by_fold, strict=True):
            calls = np.array([[self._calls[name][panel] for name in classifiers] for panel in panels])
            results.append(calls.reshape(len(fold_paths), len(budgets), len(classifiers), -1))
        return results

    def _enter(self, fold: int, paths: Sequence[np.ndarray], budgets: Sequence[int]) -> list[_Panel]:
        """The fold's panels, as path × budget."""
        (train, test), fold_seed = self._splits[fold], self._seeds[fold]
        prefixes = [path[: max(budgets)].tolist() for path in paths]
        used = sorted(set().union(*prefixes))
        place_of = {column: place for place, column in enumerate(used)}
        values = self._cohort.columns(np.array(used), train)
        fold_values = FoldValues(values[train], self._cohort.labels.y[train], values[test])
        fold_key = fold_seed, id(self._cohort), train.tobytes(), test.tobytes()

        panels = []
        for prefix, budget in product(prefixes, map(int, budgets)):
            panel = _Panel(*fold_key, budget, tuple(sorted(prefix[:budget])))
            if panel not in self._trials:
                places = [place_of[column] for column in panel.columns]
                self._trials[panel] = Trial(fold_values, places, _trial_seed(fold_seed, budget))
            panels.append(panel)
        return panels

    def _call_new_panels(self, classifiers: Mapping[str, BaseEstimator]) -> Plan[None]:
        orders = []
        for name, classifier in classifiers.items():
            new = {panel: trial for panel, trial in self._trials.items() if panel not in self._calls[name]}
            orders.append(_Order(classifier, new))
        self._trials = {}
        answers = yield _Calling(orders, self._cohort.labels.classes)
        for name, calls in zip(classifiers, answers, strict=True):
            self._calls[name] |= calls


@lru_cache(maxsize=64)
def _trial_seed(fold_seed: int, budget: int) -> int:
    return int(np.random.SeedSequence([fold_seed, budget]).generate_state(1)[0])


class _Order(NamedTuple):
    classifier: BaseEstimator
    trials: dict[_Panel, Trial]

    @property
    def identity(self) -> Hashable:
        """Equal for classifiers that can be served as one."""
        if _is_batched(self.classifier):
            return id(type(self.classifier)), repr(vars(self.classifier))
        return id(self.classifier)


@dataclass(frozen=True)
class _Calling(Request):
    """For each order, the classes that its classifier calls, by panel."""

    orders: list[_Order]
    classes: np.ndarray

    def batch_key(self) -> int:
        return id(self.classes)

    @classmethod
    def serve(cls, requests: Sequence[Self], runtime: Runtime) -> list[list[dict[_Panel, np.ndarray]]]:
        pooled: dict[Hashable, _Order] = {}
        for request in requests:
            for order in request.orders:
                pooled.setdefault(order.identity, _Order(order.classifier, {})).trials.update(order.trials)
        calls = _call_all(pooled, requests[0].classes, runtime)

        def answer(order: _Order) -> dict[_Panel, np.ndarray]:
            known = calls[order.identity]
            return {panel: known[panel] for panel in order.trials}

        return [[answer(order) for order in request.orders] for request in requests]


def _call_all(
    orders: Mapping[Hashable, _Order], classes: np.ndarray, runtime: Runtime
) -> dict[Hashable, dict[_Panel, np.ndarray]]:
    # Everything is started before anything is awaited, so the host fits its own classifiers beside the kernels.
    started = {}
    for identity, (classifier, trials) in orders.items():
        started[identity] = _start(classifier, [trials[panel] for panel in sorted(trials)], classes, runtime)
    on_host_first = sorted(orders, key=lambda identity: _is_batched(orders[identity].classifier))
    return {one: dict(zip(sorted(orders[one].trials), started[one], strict=True)) for one in on_host_first}


def _is_batched(classifier: BaseEstimator) -> bool:
    # Not an inherited method: a subclass may have changed what `fit` and `predict` do.
    return "score_trials" in vars(type(classifier))


def _start(
    classifier: BaseEstimator, trials: Sequence[Trial], classes: np.ndarray, runtime: Runtime
) -> Iterator[np.ndarray]:
    if trials and _is_batched(classifier):
        return _calls_by_fold(trials, classifier.score_trials(trials, runtime))
    return (_calls_of_clone(classifier, trial, classes) for trial in trials)


def _calls_by_fold(trials: Sequence[Trial], scores: Iterator[np.ndarray]) -> Iterator[np.ndarray]:
    for _, of_fold in groupby(trials, attrgetter("fold")):
        yield from first_of_best(np.array([next(scores) for _ in of_fold]))


def _calls_of_clone(classifier: BaseEstimator, trial: Trial, classes: np.ndarray) -> np.ndarray:
    """The classifier gets the user's own labels, since its class weights may name them."""
    settings = dict.fromkeys(nested_parameters(classifier, "random_state"), trial.seed)
    neighbours = nested_parameters(classifier, "n_neighbors")
    settings |= {key: min(value, len(trial.y)) for key, value in neighbours.items() if isinstance(value, int)}
    train, test = standardise(trial.train, trial.test)
    model = clone(classifier).set_params(**settings).fit(train, classes[trial.y])
    return np.searchsorted(classes, np.ravel(model.predict(test)))
