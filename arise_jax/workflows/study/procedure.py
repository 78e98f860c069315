"""The whole procedure on one training set: selection, size, classifier, calibration and threshold."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin, clone

from arise_jax.compute.plans import Plan, run_plans
from arise_jax.compute.runtime import Runtime
from arise_jax.data.dataset import Dataset
from arise_jax.data.metrics import classification_metrics
from arise_jax.data.splits import Split
from arise_jax.ensemble.apdhe import APDHEClassifier
from arise_jax.ensemble.choice import youden_threshold
from arise_jax.ensemble.folds import inner_splits
from arise_jax.ensemble.member import Recipe, fit_member
from arise_jax.ensemble.pool import Candidate, ridge_logistic
from arise_jax.ensemble.predictions import auc
from arise_jax.evaluation.entrants import find_path
from arise_jax.selection.base import PathSelector
from arise_jax.selection.constraints import Constraints
from arise_jax.selection.sizing import curve_of, smallest_good_size
from arise_jax.workflows.study.cohort import UNSEEN_IN_FOLD, Cohort
from arise_jax.workflows.study.model import Ensemble, Logistic, PanelModel

INNER_FOLDS = 3
STRENGTHS = (0.1, 1.0, 10.0)


@dataclass(frozen=True)
class Procedure:
    """`selectors` has the user's choice first; None stands for random panels. `size` is None for "auto"."""

    selectors: Mapping[str, PathSelector | None]
    constraints: Constraints
    size: int | None
    path_length: int
    ensemble: APDHEClassifier | None = None
    curve_sizes: Sequence[int] = field(default_factory=list)


class Fitted(NamedTuple):
    model: PanelModel
    path: np.ndarray

    @property
    def panel(self) -> np.ndarray:
        return self.path[: len(self.model.features)]


def training_parts(cohort: Cohort, train: np.ndarray, seed: int) -> list[Split]:
    """The inner splits, and last the training set itself."""
    return [*inner_splits(cohort.data, train, INNER_FOLDS, np.random.default_rng(seed)), Split(train, train[:0])]


def fit_procedure(cohort: Cohort, procedure: Procedure, train: np.ndarray, seed: int) -> dict[str, Fitted]:
    """A model for each selector, with the user's choice first. All get the panel size of that one."""
    parts = training_parts(cohort, train, seed)
    paths, chosen = _paths(cohort, procedure, parts, seed), next(iter(procedure.selectors))
    size = procedure.size
    if size is None:
        sizes = range(
            max(1, len(procedure.constraints.included)), min(procedure.path_length, len(paths[chosen][-1])) + 1
        )
        by_fold = [prefix_accuracies(cohort, *both, sizes) for both in zip(paths[chosen][:-1], parts[:-1], strict=True)]
        size = smallest_good_size(curve_of(np.array(by_fold), sizes))
    fitted = {
        name: Fitted(_logistic_model(cohort, [p[:size] for p in found], parts), found[-1])
        for name, found in paths.items()
    }
    if procedure.ensemble is None:
        return fitted
    selector = clone(procedure.selectors[chosen]).set_params(n_features=size, random_state=seed)
    return {f"{chosen} with APDHE": _ensemble_model(cohort, procedure.ensemble, selector, train, seed), **fitted}


def prefix_accuracies(cohort: Cohort, path: np.ndarray, split: Split, sizes: Sequence[int]) -> list[float]:
    """The held-out balanced accuracy of an untuned logistic model on each prefix."""
    train, test = cohort.fold(path, split)
    assert test is not None
    model = ridge_logistic([1.0], class_weight="balanced")[0]
    calls = [
        model.fit(train.views.prepared[:, :size], train.y).predict(test.views.prepared[:, :size]) for size in sizes
    ]
    return classification_metrics(test.y, np.array(calls), cohort.data.n_classes)[:, 0].tolist() if calls else []


def _paths(cohort: Cohort, procedure: Procedure, parts: list[Split], seed: int) -> dict[str, list[np.ndarray]]:
    adjusted = [cohort.adjusted_by(part.train) for part in parts]
    plans = [
        _path(selector, procedure, data, cohort.features, part.train, seed)
        for selector in procedure.selectors.values()
        for data, part in zip(adjusted, parts, strict=True)
    ]
    first: Any = next(iter(procedure.selectors.values()))
    with Runtime(first.device, first.batch_size) as runtime:
        found: list[Any] = run_plans(plans, runtime)
    for outcome in found:
        if isinstance(outcome, Exception):
            raise outcome
    return {name: found[i * len(parts) : (i + 1) * len(parts)] for i, name in enumerate(procedure.selectors)}


def _path(
    selector: PathSelector | None, procedure: Procedure, data: Dataset, names: pd.Index, rows: np.ndarray, seed: int
) -> Plan[np.ndarray]:
    if selector is not None:
        return (yield from find_path(selector, data, names, rows, [procedure.path_length], seed))
    # One order for all parts of a training set, so that its inner folds calibrate the panel that it ends with.
    usable = yield from find_path(lambda X, y: np.arange(X.shape[1]), data, names, rows, [data.n_features], seed)
    order, (included, excluded) = np.random.default_rng(seed).permutation(data.n_features), procedure.constraints
    return pd.unique(np.r_[included, order[np.isin(order, usable) & ~np.isin(order, excluded)]])[
        : procedure.path_length
    ]


def _logistic_model(cohort: Cohort, panels: list[np.ndarray], parts: list[Split]) -> PanelModel:
    """Each inner fold has its own panel, so the penalty, calibration and threshold allow for selection."""
    *inner, whole = (cohort.fold(panel, part) for panel, part in zip(panels, parts, strict=True))
    estimator, grid = ridge_logistic(STRENGTHS, class_weight="balanced")
    settings = [{key: value} for key, values in grid.items() for value in values]
    member = fit_member(
        Candidate(estimator, settings, False), whole.train, inner, Recipe(cohort.task, auc, "rising_sigmoid"), 0
    )
    threshold = None
    if cohort.positive is not None:
        truth = np.concatenate([cohort.data.y[part.test] for part in parts]) == cohort.positive
        threshold = youden_threshold(member.inner_probabilities[:, cohort.positive], truth)
    logistic = Logistic(member.estimator.coef_, member.estimator.intercept_, member.curves)
    return _model(cohort, panels[-1], parts[-1].train, logistic, threshold)


def _ensemble_model(cohort: Cohort, template: APDHEClassifier, selector: Any, train: np.ndarray, seed: int) -> Fitted:
    classes, groups = cohort.data.classes, cohort.data.labels_of(train).groups
    positive = None if cohort.positive is None else classes.tolist()[cohort.positive]
    ensemble = clone(template).set_params(
        selector=_PanelOfRows(_Shared(cohort), selector), preprocess=False, positive_class=positive, random_state=seed
    )
    ensemble.fit(train[:, None], classes[cohort.data.y[train]], groups)
    members = Ensemble(
        *({name: part[name] for name in ensemble.members_} for part in (ensemble.estimators_, ensemble.calibrations_))
    )
    path = ensemble.selector_.path_
    return Fitted(_model(cohort, path[: selector.n_features], train, members, ensemble.threshold_), path)


def _model(
    cohort: Cohort, panel: np.ndarray, train: np.ndarray, classifier: Logistic | Ensemble, threshold: float | None
) -> PanelModel:
    classes, features = cohort.data.classes.tolist(), list(map(str, cohort.features[panel]))
    return PanelModel(
        features=features,
        required_features=list(map(str, cohort.features)) if cohort.transform == "log-cpm" else features,
        transform=cohort.transform,
        zeros_missing=cohort.zeros_missing,
        batch_name=cohort.batch_name,
        scaling=cohort.scaling(panel, train),
        classifier=classifier,
        classes=classes,
        positive_class=None if cohort.positive is None else classes[cohort.positive],
        threshold=threshold,
        prior=cohort.data.class_sizes(train) / len(train),
    )


@dataclass(frozen=True)
class _Shared:
    cohort: Cohort

    def __sklearn_clone__(self) -> Self:
        return self


class _PanelOfRows(TransformerMixin, BaseEstimator):
    """Its X holds row numbers of the cohort. So the ensemble's folds redo the adjustment as well as the selection."""

    def __init__(self, shared: _Shared, selector: Any) -> None:
        self.shared = shared
        self.selector = selector

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        cohort, size, rows = self.shared.cohort, self.selector.n_features, X[:, 0].astype(np.intp)
        procedure = Procedure(
            {"": self.selector}, Constraints(rows[:0], rows[:0]), size, max(size, self.selector.path_length)
        )
        [self.path_] = _paths(cohort, procedure, [Split(rows, rows[:0])], self.selector.random_state)[""]
        self.scaling_ = cohort.scaling(self.path_[:size], rows)
        return self

    def transform(self, X: np.ndarray) -> np.ndarray:
        cohort, rows = self.shared.cohort, X[:, 0].astype(np.intp)
        self.scaling_.adjustment.require_known(cohort.nuisance.iloc[rows], UNSEEN_IN_FOLD)
        return self.scaling_.apply(
            cohort.data.X[np.ix_(rows, self.path_[: self.selector.n_features])], cohort.nuisance.iloc[rows]
        )
