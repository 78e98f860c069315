"""The candidates, and the tuning, calibration and refitting of one on a training part."""

import copy
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from inspect import signature
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import ExtraTreesClassifier, GradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, ParameterGrid
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline
from sklearn.svm import SVC

from arise_jax.classifiers.calibration import calibrated, class_scores, fit_calibration
from arise_jax.classifiers.mlp import MLPClassifier
from arise_jax.data.outcomes.classes import Classes
from arise_jax.data.splits import PreparedPart, Rows, Views
from arise_jax.kernels.ties import first_of_best
from arise_jax.support.cautions import caution
from arise_jax.support.foreign import check_classifier, fit_with_groups, nested_parameters, seeded_clone
from arise_jax.support.messages import InputError

Candidates = Mapping[str, Any] | Sequence[Any]
# Shrinkage LDA solves a system of features × features, dozens of times.
_WIDEST_LDA = 1000


class Candidate(NamedTuple):
    estimator: Any
    settings: list[dict[str, Any]]
    wants_raw_columns: bool


def _ridge_logistic(values_of_c: Sequence[float]) -> tuple[Any, dict[str, list[Any]]]:
    """A logistic model and its grid. scikit-learn 1.10 replaces C by its inverse, alpha."""
    inverse = "alpha" in signature(LogisticRegression).parameters
    grid = {"alpha": [1 / c for c in values_of_c]} if inverse else {"C": list(values_of_c)}
    return LogisticRegression(max_iter=1000), grid


def default_candidates() -> dict[str, tuple[Any, dict[str, list[Any]]]]:
    """The default pool of ten, each with its grid, as a new dict that you can change and pass as `candidates`."""
    return {
        "logistic": _ridge_logistic([0.01, 0.1, 1.0]),
        "linear_svm": (SVC(kernel="linear"), {"C": [0.01, 0.1, 1.0]}),
        "rbf_svm": (SVC(), {"C": [0.3, 1.0, 10.0]}),
        "knn": (KNeighborsClassifier(weights="distance"), {"n_neighbors": [5, 11, 21]}),
        "lda": (LinearDiscriminantAnalysis(solver="lsqr", shrinkage="auto"), {}),
        "naive_bayes": (GaussianNB(), {}),
        "random_forest": (RandomForestClassifier(200), {}),
        "extra_trees": (ExtraTreesClassifier(200), {}),
        "boosting": (GradientBoostingClassifier(n_estimators=100, max_depth=2, min_samples_leaf=3), {}),
        # So small a network gains nothing from a GPU, which parallel workers would have to share.
        "mlp": (MLPClassifier(random_state=None, device="cpu"), {"weight_decay": [0.03, 0.003]}),
    }


def resolve_candidates(candidates: Candidates | None, preprocess: Any) -> dict[str, Candidate]:
    if preprocess not in ("auto", True, False):
        raise InputError(f"preprocess must be 'auto', True or False, not {preprocess!r}.")
    candidates = default_candidates() if candidates is None else candidates
    if isinstance(candidates, Pipeline | str) or not isinstance(candidates, Mapping | Sequence) or len(candidates) < 2:
        raise InputError(f"candidates must be a dict or a list of at least two classifiers, not {candidates!r}.")
    pool = {}
    for entry in candidates.items() if isinstance(candidates, Mapping) else candidates:
        name, candidate = named_candidate(entry, preprocess)
        if name in pool:
            raise InputError(f"Two candidates are named {name!r}. Pass a dict that gives each its own name.")
        pool[name] = candidate
    return pool


def named_candidate(entry: Any, preprocess: Any) -> tuple[str, Candidate]:
    name, estimator, grid = _unpack(entry)
    raw = isinstance(estimator, Pipeline) if preprocess == "auto" else not preprocess
    return name, Candidate(estimator, _settings(name, estimator, grid), raw)


def _unpack(entry: Any) -> tuple[str, Any, Any]:
    """An entry is a classifier, with a name before it and a grid after it if it has them."""
    parts = list(entry) if isinstance(entry, tuple | list) else [entry]
    name = parts.pop(0) if len(parts) > 1 and isinstance(parts[0], str) else None
    estimator, *grid = parts[0] if isinstance(parts[0], tuple | list) else parts
    if isinstance(estimator, GridSearchCV) and not grid:
        # Its own folds would not know the groups.
        estimator, grid = estimator.estimator, [estimator.param_grid]
    check_classifier(estimator, "candidates")
    return name or type(estimator).__name__, estimator, grid[0] if grid else None


def _settings(name: str, estimator: Any, grid: Any) -> list[dict[str, Any]]:
    try:
        settings = list(ParameterGrid(grid or {}))
        for setting in settings:
            seeded_clone(estimator, 0, setting)
    except (TypeError, ValueError) as error:
        raise InputError(f"The grid of candidate {name!r} is wrong: {error}") from error
    return settings


class Recipe(NamedTuple):
    tuning_metric: Callable[[np.ndarray, np.ndarray], float]
    calibration: str


@dataclass(frozen=True)
class FittedCandidate:
    estimator: Any
    setting: dict[str, Any]
    curves: list[Any]
    wants_raw_columns: bool
    inner_scores: np.ndarray
    """The held-out scores that the curves were fitted to, fold after fold."""

    def predict_proba(self, views: Views, classes: np.ndarray) -> np.ndarray:
        return calibrated(self.curves, class_scores(self.estimator, _input(views, self.wants_raw_columns), classes))


def fit_member(candidate: Candidate, part: PreparedPart, task: Classes, recipe: Recipe) -> FittedCandidate:
    """Of `task`, only the classes and which is positive are read. The part has its own labels."""
    train, inner, raw = part.fold.train, part.inner, candidate.wants_raw_columns
    tests = [fold.test for fold in inner if fold.test is not None]

    def fit(setting: dict[str, Any], rows: Rows) -> Any:
        model = _ready_clone(candidate.estimator, setting, part.seed, rows.views.prepared.shape[1])
        with _single_samples_allowed(model, rows.y):
            return fit_with_groups(model, _input(rows.views, raw), task.classes[rows.y], rows.groups)

    def held_out_scores(setting: dict[str, Any]) -> list[np.ndarray]:
        models = (fit(setting, fold.train) for fold in inner)
        return [
            class_scores(one, _input(test.views, raw), task.classes) for one, test in zip(models, tests, strict=True)
        ]

    def quality(scores: list[np.ndarray]) -> float:
        pairs = zip(tests, scores, strict=True)
        return float(np.mean([recipe.tuning_metric(t.y == c, s[:, c]) for t, s in pairs for c in task.scored_classes]))

    tried, errors = [], []
    for setting in _within_reach(candidate, min(len(fold.train.y) for fold in inner)):
        try:
            tried.append((setting, held_out_scores(setting)))
        except Exception as error:  # a user's classifier may raise anything
            errors.append((setting, error))
    if not tried:
        raise errors[0][1]
    for setting, failure in errors:
        caution(f"The setting {setting} failed and was skipped: {failure}")
    setting, scores = tried[first_of_best(np.array([quality(scores) for _, scores in tried]))]
    curves = fit_calibration(np.vstack(scores), np.concatenate([test.y for test in tests]), recipe.calibration)
    return FittedCandidate(fit(setting, train), setting, curves, raw, np.vstack(scores))


@contextmanager
def _single_samples_allowed(model: BaseEstimator, y: np.ndarray) -> Iterator[None]:
    """Shrinkage LDA warns of a class of one, which the inner folds of a tiny class must have."""
    if not isinstance(model, LinearDiscriminantAnalysis) or np.bincount(y).min() > 1:
        yield
        return
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Only one sample available")
        yield


def _input(views: Views, raw: bool) -> Any:
    # A copy, since all candidates share the views and some work in place.
    return copy.deepcopy(views.raw if raw else views.prepared)


def _ready_clone(estimator: Any, setting: dict[str, Any], seed: int, n_features: int) -> Any:
    model = seeded_clone(estimator, seed, setting)
    if isinstance(model, LinearDiscriminantAnalysis) and model.solver != "svd" and n_features > _WIDEST_LDA:
        raise InputError(f"It is too slow beyond {_WIDEST_LDA} features. Choose fewer with selector=.")
    # With three classes, the margins of the three pairs could be mistaken for those of the classes.
    return model.set_params(**dict.fromkeys(nested_parameters(model, "decision_function_shape"), "ovr"))


def _within_reach(candidate: Candidate, n_rows: int) -> list[dict[str, Any]]:
    """The settings that ask for no more neighbours than there are rows; if none does, all of them, capped."""

    def excess(setting: dict[str, Any]) -> dict[str, int]:
        asked = nested_parameters(seeded_clone(candidate.estimator, 0, setting), "n_neighbors")
        return {key: n_rows for key, value in asked.items() if isinstance(value, int) and value > n_rows}

    return [one for one in candidate.settings if not excess(one)] or [one | excess(one) for one in candidate.settings]
