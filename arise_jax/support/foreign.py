"""Fitting and asking estimators that are not ours."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.base import clone, is_classifier
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from arise_jax.support.messages import InputError


def check_classifier(candidate: Any, argument: str) -> None:
    if isinstance(candidate, type) or not hasattr(candidate, "__sklearn_tags__") or not is_classifier(candidate):
        raise InputError(f"{argument} holds {candidate!r}, which is not an instance of a scikit-learn classifier.")


def nested_parameters(estimator: Any, name: str) -> dict[str, Any]:
    """The parameters of that name, in the estimator or in those inside it."""
    return {key: value for key, value in estimator.get_params().items() if key.rpartition("__")[2] == name}


def seeded_clone(estimator: Any, seed: int, setting: Mapping[str, Any] | None = None) -> Any:
    """A clone with `setting` applied, and `seed` wherever the user has left `random_state` unset."""
    model = clone(estimator).set_params(**clone(dict(setting or {}), safe=False))
    unset = [key for key, value in nested_parameters(model, "random_state").items() if value is None]
    return model.set_params(**dict.fromkeys(unset, seed))


def fit_with_groups(estimator: Any, X: Any, y: np.ndarray, groups: np.ndarray | None) -> Any:
    """Fit, and give the groups to the estimator or to each of its steps whose `fit` names them."""
    with config_context(enable_metadata_routing=False):
        estimator.fit(X, y, **dict.fromkeys([] if groups is None else _group_arguments(estimator), groups))
    return estimator


def _group_arguments(estimator: Any) -> list[str]:
    if isinstance(estimator, Pipeline):
        return [f"{name}__{argument}" for name, step in estimator.steps for argument in _group_arguments(step)]
    return ["groups"] if has_fit_parameter(estimator, "groups") else []
