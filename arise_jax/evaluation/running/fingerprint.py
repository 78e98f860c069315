"""Descriptions of selectors and data that are the same in every process, to tell whether a folder is this run's."""

import hashlib
import inspect
import json
from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from pydantic import JsonValue

from arise_jax.data.cohort import Cohort
from arise_jax.data.splits import OuterFold
from arise_jax.data.values import dense

# They say where and how fast the work runs, not what comes out.
_PLACEMENT = {"device", "batch_size", "n_jobs", "verbose"}


class Fingerprint:
    """A run's data and settings, by the names that messages give them."""

    def __init__(self, settings: Mapping[str, object]) -> None:
        self.with_defaults: dict[str, JsonValue] = describe(settings, defaults=True)
        self.without_defaults: dict[str, JsonValue] = describe(settings, defaults=False)
        self.digest = _digest(json.dumps(self.with_defaults).encode())

    def differences(self, stored: Mapping[str, JsonValue]) -> list[str]:
        """The settings that differ from those stored.

        A changed default is a difference. But a parameter that the stored run does not mention may have been added
        since, and differs only if it is not at its default now.
        """
        return [
            name
            for name, whole in self.with_defaults.items()
            if not (_is_part(self.without_defaults[name], stored.get(name)) and _is_part(stored.get(name), whole))
        ]


def _is_part(part: JsonValue, whole: JsonValue) -> bool:
    """Whether they are equal, except that the dicts of `part` may lack entries. Their order counts."""
    if isinstance(part, dict) and isinstance(whole, dict):
        in_order = [key for key in whole if key in part] == list(part)
        return in_order and all(_is_part(part[key], whole[key]) for key in part)
    if isinstance(part, list) and isinstance(whole, list):
        return len(part) == len(whole) and all(map(_is_part, part, whole))
    return part == whole


def describe(thing: Any, *, defaults: bool, within: tuple[int, ...] = ()) -> Any:
    """As JSON values. `defaults` says whether estimators list the parameters that are at their defaults."""
    if id(thing) in within:
        return "itself"
    part = partial(describe, defaults=defaults, within=(*within, id(thing)))
    if isinstance(thing, np.generic):
        return part(thing.item())
    if thing is None or isinstance(thing, str | int) or (isinstance(thing, float) and np.isfinite(thing)):
        return thing
    if isinstance(thing, Mapping):
        return {str(key): part(value) for key, value in thing.items()}
    if isinstance(thing, list | tuple | range | set | frozenset):
        return [part(item) for item in (sorted(thing, key=repr) if isinstance(thing, set | frozenset) else thing)]
    if isinstance(thing, np.ndarray | pd.Index | pd.Series | pd.DataFrame):
        return _digest(repr(np.asarray(thing).tolist()).encode())
    if isinstance(thing, partial):
        return part({"function": thing.func, "arguments": thing.args, **thing.keywords})
    if inspect.isfunction(thing):
        return _function(thing, part)
    if inspect.isclass(thing) or inspect.ismodule(thing):
        return thing.__name__
    if hasattr(thing, "get_params"):
        usual = {name: one.default for name, one in inspect.signature(type(thing)).parameters.items()}
        given = {name: part(value) for name, value in thing.get_params(deep=False).items() if name not in _PLACEMENT}
        listed = {name: value for name, value in given.items() if defaults or value != part(usual.get(name))}
        return {"class": type(thing).__name__} | listed
    return part({"class": type(thing), **vars(thing)}) if hasattr(thing, "__dict__") else repr(thing)


def describe_data(cohort: Cohort) -> dict[str, object]:
    hasher = hashlib.sha256(repr([cohort.outcome.values.tolist(), cohort.features.tolist()]).encode())
    hasher.update(repr(None if cohort.groups is None else cohort.groups.tolist()).encode())
    for start in range(0, cohort.n_features, 1024):
        values = dense(cohort.X[:, start : start + 1024]).astype("<f8", copy=False)
        hasher.update(np.where(np.isfinite(values), values, np.inf).tobytes(order="C"))
    shape = {"n_samples": cohort.n_samples, "n_features": cohort.n_features, "n_classes": cohort.outcome.n_classes}
    return shape | {"sha256": hasher.hexdigest()}


def describe_folds(folds: Iterable[OuterFold]) -> str:
    hasher = hashlib.sha256()
    for fold in folds:
        hasher.update(repr([fold.split.train.tolist(), fold.split.test.tolist()]).encode())
    return hasher.hexdigest()


def _function(function: Any, part: Any) -> dict[str, Any]:
    """Its own code and the values that it has captured; not the functions that it calls."""
    try:
        code = inspect.getsource(function)
    except OSError:  # typed at a prompt
        constants = [value for value in function.__code__.co_consts if not inspect.iscode(value)]
        code = repr([function.__code__.co_code, function.__code__.co_names, constants])
    used = inspect.getclosurevars(function)
    constants_used = {
        name: value for name, value in used.globals.items() if isinstance(value, str | int | float | tuple)
    }
    captured = {"defaults": [function.__defaults__, function.__kwdefaults__], **constants_used, **used.nonlocals}
    return {"function": function.__name__, "code": _digest(code.encode()), "captured": part(captured)}


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]
