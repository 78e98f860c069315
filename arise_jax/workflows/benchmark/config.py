"""From a TOML file to the arguments of `run_benchmark`."""

import tomllib
from collections.abc import Callable, Collection, Sequence
from functools import partial
from importlib import import_module, util
from inspect import signature
from pathlib import Path
from typing import Any

import numpy as np

from arise_jax.io.paper_sets import load_paper_set
from arise_jax.io.reading import read_data
from arise_jax.selection.judges import named_classifiers
from arise_jax.selection.methods import make_selector
from arise_jax.support.messages import InputError, blamed_on_input, option, some

_SETTINGS = ("budgets", "folds", "repeats", "seed")
_TABLE_KEYS = [
    name
    for name in signature(read_data).parameters
    if name not in ("matrix", "batch", "covariates", "clinical", "subgroup", "features")
]


def read_config(
    file: Path, note: Callable[[str], None], *, only: Sequence[str] = (), data_folder: Path | None = None
) -> dict[str, Any]:
    """`only` names the data sets to keep, if not all. `note` hears what was read from each table."""
    try:
        config = tomllib.loads(file.read_text("utf-8-sig"))
    except ValueError as error:
        raise InputError(f"{file.name} is not valid TOML in UTF-8: {error}") from error
    _check_keys(file.name, config, [*_SETTINGS, "datasets", "selectors", "classifiers"])
    arguments = {key: config[key] for key in _SETTINGS if key in config}
    if "selectors" in config:
        entries = _tables(config, "selectors")
        arguments["selectors"] = {name: _selector(name, entry, file.parent) for name, entry in entries.items()}
    if "classifiers" in config:
        arguments["classifiers"] = _classifiers(config, file.parent)
    datasets = _tables(config, "datasets")
    _check_keys(option("only"), only, datasets)
    arguments |= {"datasets": {}, "input_files": [file]}
    for name, entry in datasets.items():
        if name in only or not only:
            paths = _paths(entry, file.parent, data_folder)
            arguments["datasets"][name] = _dataset(name, entry, paths, data_folder, note)
            arguments["input_files"] += paths.values()
    return arguments


def _paths(entry: dict[str, Any], base: Path, data_folder: Path | None) -> dict[str, Path]:
    """The files that a data set's entry names, by their keys."""
    folder = data_folder if data_folder and str(entry.get("file")).endswith(".npz") else base
    return {key: folder / str(entry[key]) for key in ("file", "samples") if key in entry}


def _check_keys(place: str, given: Collection[str], known: Collection[str]) -> None:
    if unknown := [key for key in given if key not in known]:
        raise InputError(f"{place} has {some(unknown)}, which is not one of {some(known, 20)}.")


def _tables(config: dict[str, Any], key: str) -> dict[str, dict[str, Any]]:
    entries = config.get(key)
    if not isinstance(entries, dict) or not entries or not all(isinstance(one, dict) for one in entries.values()):
        raise InputError(f"The configuration needs its {key} as one or more tables, such as [{key}.NAME].")
    return entries


def _dataset(
    name: str, entry: dict[str, Any], paths: dict[str, Path], data_folder: Path | None, note: Callable[[str], None]
) -> Any:
    place = f"[datasets.{name}]"
    if "paper" in entry:
        _check_keys(place, entry, ["paper"])
        return load_paper_set(entry["paper"], folder=data_folder)
    _check_keys(place, entry, ["paper", "file", *_TABLE_KEYS])
    is_npz = str(entry.get("file")).endswith(".npz")
    if not isinstance(entry.get("file"), str) or not (is_npz or entry.keys() & {"label", "label_pattern", "samples"}):
        raise InputError(f'{place} needs paper = "NAME", or file = "TABLE" and label = "COLUMN", or file = "SET.npz".')
    options: dict[str, Any] = entry | paths
    file = options.pop("file")
    if is_npz:
        _check_keys(place, entry, ["file"])
        with blamed_on_input(f"{file.name} cannot be used: "), np.load(file) as arrays:
            if not {"X", "y"} <= set(arrays):
                raise InputError(f"it must hold arrays named X and y, but has {some(arrays)}.")
            return arrays["X"], arrays["y"], arrays.get("groups")
    table = read_data(file, **options)
    for line in table.notes:
        note(f"{name}: {line}")
    return table.X, table.y, table.groups


def _selector(name: str, entry: dict[str, Any], base: Path) -> Any:
    if ("method" in entry) == ("import" in entry):
        raise InputError(f'[selectors.{name}] needs either method = "arise", "snr", … or import = "MODULE:NAME".')
    if "import" in entry:
        return _imported(f"[selectors.{name}]", entry, base)
    selector, options = make_selector(str(entry["method"])), {k: v for k, v in entry.items() if k != "method"}
    _check_keys(f"[selectors.{name}]", options, selector.get_params().keys() - {"n_features", "random_state"})
    return selector.set_params(**options)


def _classifiers(config: dict[str, Any], base: Path) -> Any:
    given = config["classifiers"]
    if isinstance(given, list):
        ours = named_classifiers("batched")
        _check_keys("classifiers", list(map(str, given)), ours)
        return {name: ours[name] for name in given}
    if isinstance(given, dict):
        return {
            name: _imported(f"[classifiers.{name}]", one, base) for name, one in _tables(config, "classifiers").items()
        }
    return given


def _imported(place: str, entry: dict[str, Any], base: Path) -> Any:
    """A class is called with the entry's other keys, and a function gets them when it is used."""
    source, _, name = str(entry.get("import")).rpartition(":")
    options = {key: value for key, value in entry.items() if key != "import"}
    if not source:
        raise InputError(f'{place} needs import = "MODULE:NAME" or "FILE.py:NAME".')
    try:
        thing = getattr(_run_file(base / source) if source.endswith(".py") else import_module(source), name)
        if isinstance(thing, type):
            return thing(**options)
        if options:
            signature(thing).bind_partial(**options)
    except (ImportError, AttributeError, SyntaxError, TypeError) as error:
        raise InputError(f"{place} cannot use {entry['import']!r}: {error}") from error
    return partial(thing, **options) if options else thing


def _run_file(file: Path) -> Any:
    # Not entered in sys.modules, so that workers are sent its functions whole and need no copy of the file.
    spec: Any = util.spec_from_file_location(f"arise_jax_config_{file.stem}", file)
    module = util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
