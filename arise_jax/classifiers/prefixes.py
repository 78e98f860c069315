"""Scoring the prefixes of paths on held-out samples."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from sklearn.base import clone

from arise_jax.classifiers.base import Trial
from arise_jax.core.dataset import Dataset, standardise
from arise_jax.core.foreign import nested_parameters
from arise_jax.core.metrics import classification_metrics
from arise_jax.core.runtime import Runtime
from arise_jax.core.splits import Split
from arise_jax.core.ties import first_argmax

_Panel = tuple[int, int, tuple[int, ...]]
"""A fold, a budget, and the panel's columns in index order."""


class PrefixScorer:
    """Trains classifiers on prefixes of each fold's paths. A panel that several paths share is trained on once."""

    def __init__(self, data: Dataset, splits: Sequence[Split], seeds: Sequence[int], runtime: Runtime) -> None:
        self._data, self._splits, self._seeds, self._runtime = data, splits, seeds, runtime
        self._predictions: dict[str, dict[_Panel, np.ndarray]] = {}

    def metrics(
        self, paths: Sequence[Sequence[np.ndarray]], budgets: Sequence[int], classifiers: Mapping[str, Any]
    ) -> np.ndarray:
        """Score `paths[fold][path]`. Returns an array of fold × path × budget × classifier × metric."""
        panels = [
            [[(fold, int(budget), tuple(sorted(path[:budget].tolist()))) for budget in budgets] for path in fold_paths]
            for fold, fold_paths in enumerate(paths)
        ]
        self._predict(list(dict.fromkeys(panel for fold in panels for path in fold for panel in path)), classifiers)
        known = [self._predictions[name] for name in classifiers]
        predictions = ([[[by[panel] for by in known] for panel in path] for path in fold] for fold in panels)
        return np.stack(
            [
                classification_metrics(self._data.y[split.test], np.array(predicted), self._data.n_classes)
                for split, predicted in zip(self._splits, predictions, strict=True)
            ]
        )

    def _predict(self, panels: list[_Panel], classifiers: Mapping[str, Any]) -> None:
        trials = {panel: self._trial(panel) for panel in panels}
        # Everything is started before anything is awaited, so kernels run while the host fits its own classifiers.
        started = []
        for name, classifier in classifiers.items():
            known = self._predictions.setdefault(name, {})
            if new := [panel for panel in panels if panel not in known]:
                started.append((known, new, self._start(classifier, [trials[panel] for panel in new])))
        for known, new, predictions in started:
            known.update(zip(new, predictions, strict=True))

    def _trial(self, panel: _Panel) -> Trial:
        fold, budget, columns = panel
        train, test = self._splits[fold]
        values = self._data.columns(np.array(columns), train)
        seed = int(np.random.SeedSequence([self._seeds[fold], budget]).generate_state(1)[0])
        return Trial(values[train], self._data.y[train], values[test], seed)

    def _start(self, classifier: Any, trials: Sequence[Trial]) -> Iterator[np.ndarray]:
        # Not an inherited method: a subclass may have changed what `fit` and `predict` do.
        if "score_trials" in vars(type(classifier)):
            return map(first_argmax, classifier.score_trials(trials, self._runtime))
        return (_clone_predictions(classifier, trial, self._data.classes) for trial in trials)


def _clone_predictions(classifier: Any, trial: Trial, classes: np.ndarray) -> np.ndarray:
    """The classifier gets the user's own labels, since its class weights may name them."""
    settings = dict.fromkeys(nested_parameters(classifier, "random_state"), trial.seed)
    neighbours = nested_parameters(classifier, "n_neighbors")
    settings |= {key: min(value, len(trial.y)) for key, value in neighbours.items() if isinstance(value, int)}
    train, test = standardise(trial.train, trial.test)
    model = clone(classifier).set_params(**settings).fit(train, classes[trial.y])
    return np.searchsorted(classes, np.ravel(model.predict(test)))
