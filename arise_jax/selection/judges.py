"""Judges of a path: each trains on its first few features, and calls the held-out samples."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from arise_jax.classifiers.discriminant import CORRELATION_WEIGHT, calibrated_discriminant
from arise_jax.classifiers.forest import ForestClassifier
from arise_jax.classifiers.knn import KNNClassifier
from arise_jax.classifiers.linear import fitting_score
from arise_jax.classifiers.logistic import BalancedLogistic
from arise_jax.classifiers.svm import SVMClassifier
from arise_jax.compute.plans import Plan, side_by_side
from arise_jax.data.cohort import Cohort
from arise_jax.data.preparation.panel import PanelScaling
from arise_jax.data.splits import Split
from arise_jax.selection.prefixes import PrefixScorer
from arise_jax.support.errors import InputError
from arise_jax.support.foreign import check_classifier

Lineup = str | Mapping[str, Any] | Sequence[Any]


class Judge(ABC):
    @abstractmethod
    def calls(
        self, cohort: Cohort, split: Split, seed: int, path: np.ndarray, budgets: Sequence[int]
    ) -> Plan[np.ndarray]:
        """Positions among the classes, or else scores, as budget × model × held-out sample."""


@dataclass(frozen=True)
class LineupJudge(Judge):
    """Several classifiers by name, as in ARISE's race."""

    classifiers: Mapping[str, BaseEstimator]

    def calls(
        self, cohort: Cohort, split: Split, seed: int, path: np.ndarray, budgets: Sequence[int]
    ) -> Plan[np.ndarray]:
        [by_path] = yield from PrefixScorer(cohort, [split], [seed]).calls([[path]], budgets, self.classifiers)
        return by_path[0]


@dataclass(frozen=True)
class ScoreJudge(Judge):
    """The score on the robust view, for survival or a quantity."""

    def calls(
        self, cohort: Cohort, split: Split, seed: int, path: np.ndarray, budgets: Sequence[int]
    ) -> Plan[np.ndarray]:
        train, test = _scaled_path(cohort, split, path)
        outcome = cohort.graded.take(split.train)
        models = yield from side_by_side([fitting_score(_blanked(train, size), outcome) for size in budgets])
        return np.array([model.linear_scores(test).T for model in models])


@dataclass(frozen=True)
class DiscriminantJudge(Judge):
    """The discriminant without its calibration, so that each prefix costs one fit."""

    def calls(
        self, cohort: Cohort, split: Split, seed: int, path: np.ndarray, budgets: Sequence[int]
    ) -> Plan[np.ndarray]:
        train, test = _scaled_path(cohort, split, path)
        labels = cohort.labels.take(split.train)
        fits = [
            calibrated_discriminant(_blanked(train, size), labels.y, [], CORRELATION_WEIGHT, cohort.holds_views)
            for size in budgets
        ]
        fitted = yield from side_by_side(fits)
        threshold = None if labels.positive is None else labels.prior[labels.positive]
        return np.array([[labels.calls(model.scores(test), threshold, labels.prior)] for model, _ in fitted])


@dataclass(frozen=True)
class LogisticJudge(Judge):
    def calls(
        self, cohort: Cohort, split: Split, seed: int, path: np.ndarray, budgets: Sequence[int]
    ) -> Plan[np.ndarray]:
        yield from ()  # all its work is on the host
        train, test = _scaled_path(cohort, split, path)
        model = BalancedLogistic()
        y = cohort.labels.y[split.train]
        return np.array([[model.fit(train[:, :size], y).predict(test[:, :size])] for size in budgets])


def _scaled_path(cohort: Cohort, split: Split, path: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The training and the held-out values of the path's features, as a learner would get them."""
    scaling, train = PanelScaling.learn(cohort, path, split.train)
    return train, scaling.apply_to_rows(cohort, path, split.test)


def _blanked(values: np.ndarray, size: int) -> np.ndarray:
    """The columns after the first `size` are set to 0, not cut off, so that all sizes share one compiled shape."""
    return values * (np.arange(values.shape[1]) < size)


def named_classifiers(lineup: Lineup) -> dict[str, Any]:
    """Resolve "batched", "sklearn", a list of classifiers or of (name, classifier) pairs, or a mapping."""
    if lineup == "batched":
        return {"knn": KNNClassifier(), "svm": SVMClassifier(), "forest": ForestClassifier()}
    if lineup == "sklearn":
        return _stock_classifiers()
    if hasattr(lineup, "fit"):
        lineup = [lineup]
    if isinstance(lineup, str) or not isinstance(lineup, Mapping | Sequence) or not lineup:
        raise InputError(f"classifiers must be 'batched', 'sklearn', or a list or dict of classifiers, not {lineup!r}.")
    named: dict[str, Any] = {}
    for item in lineup.items() if isinstance(lineup, Mapping) else lineup:
        name, classifier = item if isinstance(item, tuple) else (type(item).__name__, item)
        check_classifier(classifier, "classifiers")
        named[f"{name}_{len(named) + 1}" if name in named else name] = classifier
    return named


def _stock_classifiers() -> dict[str, Any]:
    from sklearn.ensemble import RandomForestClassifier
    from sklearn.neighbors import KNeighborsClassifier
    from sklearn.svm import SVC

    return {
        "knn": KNeighborsClassifier(5, weights="distance"),
        "svm": SVC(gamma="auto", class_weight="balanced"),
        "forest": RandomForestClassifier(120, class_weight="balanced_subsample"),
    }
