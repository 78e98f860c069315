"""Scoring the prefixes of paths on held-out samples."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any, Self

import numpy as np
from sklearn.base import clone

from arise_jax.classifiers.base import Trial
from arise_jax.compute.foreign import nested_parameters
from arise_jax.compute.plans import Plan, Request
from arise_jax.compute.runtime import Runtime
from arise_jax.compute.ties import first_argmax
from arise_jax.data.dataset import Dataset, standardise
from arise_jax.data.metrics import classification_metrics
from arise_jax.data.splits import Split

_Panel = tuple[int, int, tuple[int, ...]]
"""A fold, a budget, and the panel's columns in index order."""


class PrefixScorer:
    """Trains classifiers on prefixes of each fold's paths. A panel that several paths share is trained on once."""

    def __init__(self, data: Dataset, splits: Sequence[Split], seeds: Sequence[int]) -> None:
        self._data, self._splits, self._seeds = data, splits, seeds
        self._predictions: dict[str, dict[_Panel, np.ndarray]] = defaultdict(dict)

    def metrics(
        self, paths: Sequence[Sequence[np.ndarray]], budgets: Sequence[int], classifiers: Mapping[str, Any]
    ) -> Plan[np.ndarray]:
        """Score `paths[fold][path]`. Returns an array of fold × path × budget × classifier × metric."""
        panels = [
            [[(fold, int(budget), tuple(sorted(path[:budget].tolist()))) for budget in budgets] for path in fold_paths]
            for fold, fold_paths in enumerate(paths)
        ]
        yield from self._predict({panel for fold in panels for path in fold for panel in path}, classifiers)
        known = [self._predictions[name] for name in classifiers]
        predictions = ([[[by[panel] for by in known] for panel in path] for path in fold] for fold in panels)
        return np.stack(
            [
                classification_metrics(self._data.y[split.test], np.array(predicted), self._data.n_classes)
                for split, predicted in zip(self._splits, predictions, strict=True)
            ]
        )

    def _predict(self, panels: set[_Panel], classifiers: Mapping[str, Any]) -> Plan[None]:
        trials = {panel: self._trial(panel) for panel in sorted(panels)}
        new = {name: [panel for panel in trials if panel not in self._predictions[name]] for name in classifiers}
        jobs = [(classifiers[name], [trials[panel] for panel in wanted]) for name, wanted in new.items()]
        answers = yield _Predictions(jobs, self._data.classes)
        for (name, wanted), predictions in zip(new.items(), answers, strict=True):
            self._predictions[name].update(zip(wanted, predictions, strict=True))

    def _trial(self, panel: _Panel) -> Trial:
        fold, budget, columns = panel
        train, test = self._splits[fold]
        values = self._data.columns(np.array(columns), train)
        seed = int(np.random.SeedSequence([self._seeds[fold], budget]).generate_state(1)[0])
        return Trial(values[train], self._data.y[train], values[test], seed)


@dataclass(frozen=True)
class _Predictions(Request):
    """For each job, the classes that a classifier calls in each of its trials."""

    jobs: list[tuple[Any, list[Trial]]]
    classes: np.ndarray

    def batch_key(self) -> int:
        return id(self.classes)

    @classmethod
    def serve(cls, requests: Sequence[Self], runtime: Runtime) -> list[Any]:
        pooled: dict[Any, tuple[Any, list[Trial]]] = {}
        for classifier, trials in (job for request in requests for job in request.jobs):
            pooled.setdefault(_identity(classifier), (classifier, []))[1].extend(trials)
        # Everything is started before anything is awaited, so the host fits its own classifiers beside the kernels.
        started = {key: _start(*job, requests[0].classes, runtime) for key, job in pooled.items()}
        on_host_first = sorted(pooled, key=lambda key: hasattr(pooled[key][0], "device"))
        calls = {key: iter(list(started[key])) for key in on_host_first}
        return [[list(islice(calls[_identity(one)], len(trials))) for one, trials in each.jobs] for each in requests]


def _is_batched(classifier: Any) -> bool:
    # Not an inherited method: a subclass may have changed what `fit` and `predict` do.
    return "score_trials" in vars(type(classifier))


def _identity(classifier: Any) -> Any:
    return (type(classifier), repr(vars(classifier))) if _is_batched(classifier) else id(classifier)


def _start(classifier: Any, trials: Sequence[Trial], classes: np.ndarray, runtime: Runtime) -> Iterator[np.ndarray]:
    if trials and _is_batched(classifier):
        return map(first_argmax, classifier.score_trials(trials, runtime))
    return (_clone_predictions(classifier, trial, classes) for trial in trials)


def _clone_predictions(classifier: Any, trial: Trial, classes: np.ndarray) -> np.ndarray:
    """The classifier gets the user's own labels, since its class weights may name them."""
    settings = dict.fromkeys(nested_parameters(classifier, "random_state"), trial.seed)
    neighbours = nested_parameters(classifier, "n_neighbors")
    settings |= {key: min(value, len(trial.y)) for key, value in neighbours.items() if isinstance(value, int)}
    train, test = standardise(trial.train, trial.test)
    model = clone(classifier).set_params(**settings).fit(train, classes[trial.y])
    return np.searchsorted(classes, np.ravel(model.predict(test)))
