"""Descriptions of selectors and data that are the same in every process, to tell whether a folder is this run's."""

import hashlib
import inspect
from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from arise_jax.data.dataset import Dataset

# They say where and how fast the work runs, not what comes out.
_PLACEMENT = {"device", "batch_size", "n_jobs", "verbose"}


def describe(thing: Any, within: tuple[int, ...] = ()) -> Any:
    """As JSON values. Estimators leave their defaults out, so that a parameter added later changes no description."""
    if id(thing) in within:
        return "itself"
    part = partial(describe, within=(*within, id(thing)))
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
        defaults = {name: one.default for name, one in inspect.signature(type(thing)).parameters.items()}
        given = {name: part(value) for name, value in thing.get_params(deep=False).items() if name not in _PLACEMENT}
        return {"class": type(thing).__name__} | {k: v for k, v in given.items() if v != part(defaults.get(k))}
    return part({"class": type(thing), **vars(thing)}) if hasattr(thing, "__dict__") else repr(thing)


def describe_data(data: Dataset, names: pd.Index) -> dict[str, Any]:
    hasher = hashlib.sha256(repr([data.classes[data.y].tolist(), names.tolist()]).encode())
    hasher.update(repr(None if data.groups is None else data.groups.tolist()).encode())
    for start in range(0, data.n_features, 1024):
        block = data.X[:, start : start + 1024]
        values = np.asarray(block.toarray() if sparse.issparse(block) else block, dtype="<f8")
        hasher.update(np.where(np.isfinite(values), values, np.inf).tobytes(order="C"))
    shape = {"n_samples": data.n_samples, "n_features": data.n_features, "n_classes": data.n_classes}
    return shape | {"sha256": hasher.hexdigest()}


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
