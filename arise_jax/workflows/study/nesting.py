"""Cross-validating the whole procedure."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from joblib import Parallel, delayed
from sklearn.base import clone
from threadpoolctl import threadpool_limits

from arise_jax.data.metrics import classification_metrics
from arise_jax.data.splits import splits_within
from arise_jax.evaluation.folds import OuterFold, outer_folds
from arise_jax.selection.arise import ARISESelector
from arise_jax.workflows.processes import prepare_worker, this_process
from arise_jax.workflows.study.cohort import UNSEEN_IN_FOLD, Cohort
from arise_jax.workflows.study.procedure import Fitted, Procedure, fit_procedure, prefix_accuracies, training_parts


class HeldOut(NamedTuple):
    """One method in one outer fold."""

    probabilities: np.ndarray
    calls: np.ndarray
    panel: np.ndarray
    by_size: list[float]


class Nested(NamedTuple):
    folds: list[OuterFold]
    outcomes: list[dict[str, HeldOut]]

    def by_repeat(self, method: str, field: str) -> np.ndarray:
        """Repeats × samples, of a field of `HeldOut` or of "fold"."""
        pieces: dict[int, list[tuple[np.ndarray, np.ndarray]]] = {}
        for fold, outcome in zip(self.folds, self.outcomes, strict=True):
            values = np.full(len(fold.split.test), fold.fold) if field == "fold" else getattr(outcome[method], field)
            pieces.setdefault(fold.repeat, []).append((fold.split.test, values))
        joined = ([np.concatenate(part) for part in zip(*repeat, strict=True)] for repeat in pieces.values())
        return np.array([values[np.argsort(rows)] for rows, values in joined])

    def accuracies(self, method: str, y: np.ndarray) -> np.ndarray:
        """Each repeat's balanced accuracy."""
        return classification_metrics(y, self.by_repeat(method, "calls"), y.max() + 1)[:, 0]


def make_folds(cohort: Cohort, n_folds: int, repeats: int, seed: int) -> list[OuterFold]:
    cohort.data.require_class_size(4, "A study, with its folds inside folds,")
    n_folds = min(n_folds, int(cohort.data.class_sizes().min()))
    return [fold for repeat in range(repeats) for fold in outer_folds(cohort.data, n_folds, repeat, seed)]


def without_impossible_races(cohort: Cohort, procedure: Procedure, folds: Sequence[OuterFold]) -> Procedure:
    """ARISE's race adds a third level of folds, which a small class cannot fill."""
    parts = [part.train for fold in folds for part in training_parts(cohort, fold.split.train, fold.seed)]
    selectors = dict(procedure.selectors)
    for name, selector in procedure.selectors.items():
        if isinstance(selector, ARISESelector) and selector.profile == "race":
            with suppress(ValueError), warnings.catch_warnings(action="ignore"):
                for rows in parts:
                    splits_within(cohort.data, rows, selector.cv, np.random.default_rng(0), purpose="")
                continue
            selectors[name] = clone(selector).set_params(profile="balanced")
            warnings.warn(
                "A class is too small for ARISE's race inside the folds, so ARISE uses the balanced profile.",
                stacklevel=2,
            )
    return replace(procedure, selectors=selectors)


def cross_validate(
    cohort: Cohort, procedure: Procedure, folds: list[OuterFold], n_jobs: int | None, bar: Any
) -> Nested:
    jobs = (delayed(_held_out)(cohort, procedure, fold, this_process()) for fold in folds)
    return Nested(folds, list(_collected(Parallel(n_jobs, return_as="generator")(jobs), bar)))


def _collected(results: Iterator[tuple[dict[str, HeldOut], list[str]]], bar: Any) -> Iterator[dict[str, HeldOut]]:
    for outcome, messages in results:
        for message in messages:
            warnings.warn(message, stacklevel=2)
        bar.update()
        yield outcome


def _held_out(
    cohort: Cohort, procedure: Procedure, fold: OuterFold, caller: Any
) -> tuple[dict[str, HeldOut], list[str]]:
    prepare_worker(caller)

    def score(fitted: Fitted) -> HeldOut:
        rows, model = fold.split.test, fitted.model
        probabilities = model.probabilities(
            cohort.data.X[np.ix_(rows, fitted.panel)], cohort.nuisance.iloc[rows], UNSEEN_IN_FOLD
        )
        by_size = prefix_accuracies(cohort, fitted.path, fold.split, procedure.curve_sizes)
        return HeldOut(probabilities, model.calls(probabilities), fitted.panel, by_size)

    # One BLAS thread, as in a worker, so that the number of jobs changes no rounding.
    with warnings.catch_warnings(record=True, action="always", category=UserWarning) as caught, threadpool_limits(1):
        outcome = {
            name: score(fitted)
            for name, fitted in fit_procedure(cohort, procedure, fold.split.train, fold.seed).items()
        }
    return outcome, [str(warning.message) for warning in caught]
