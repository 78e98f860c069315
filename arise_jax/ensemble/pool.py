"""The pool of candidates: the default one, and a user's own in any of its forms."""

from collections.abc import Mapping, Sequence
from inspect import signature
from typing import Any, NamedTuple

from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import ExtraTreesClassifier, GradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, ParameterGrid
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline
from sklearn.svm import SVC

from arise_jax.classifiers.mlp import MLPClassifier
from arise_jax.support.errors import InputError
from arise_jax.support.foreign import check_classifier, seeded_clone

Candidates = Mapping[str, Any] | Sequence[Any]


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
