"""A model as readable JSON. Nothing is pickled."""

import json
import zipfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import sklearn
from pydantic import ValidationError

from arise_jax import __version__
from arise_jax.compute.atomic import written_atomically
from arise_jax.compute.schema import first_fault
from arise_jax.data.transform import Step
from arise_jax.errors import InputError
from arise_jax.evaluation.class_predictor import ClassPredictor, Ensemble
from arise_jax.evaluation.model import ForSites, PanelModel
from arise_jax.evaluation.predictor import Predictor
from arise_jax.evaluation.score_predictor import ScorePredictor
from arise_jax.io.models.classifiers import class_predictor, stored_classes
from arise_jax.io.models.formats import (
    FORMAT_VERSION,
    StoredModel,
    StoredPanel,
    StoredScoreModel,
    Version,
)
from arise_jax.io.models.migration import with_lines
from arise_jax.io.models.preprocessing import scaling_of, stored_preprocessing
from arise_jax.io.models.scores import score_predictor, stored_score

# What data of the wrong form can raise on their way through the readers.
_DAMAGE = (ValueError, LookupError, TypeError, AttributeError, zipfile.BadZipFile)


class _Files(NamedTuple):
    json: bytes
    skops: bytes | None


def save_model(model: PanelModel, file: str | Path) -> None:
    """Write a model as JSON.

    Parameters
    ----------
    model : PanelModel
        From a study, or from `load_model`.
    file : str or Path
        Where to write it. An ensemble with members that cannot be stored as plain arrays also gets a file of the
        same name that ends in .skops.

    Raises
    ------
    InputError
        If the model could not be loaded again. Nothing is written then.
    """
    file, files = Path(file), checked_files(model)
    for path, content in [(file.with_suffix(".skops"), files.skops), (file, files.json)]:
        if content is not None:
            with written_atomically(path) as stream:
                stream.write(content)


def load_model(file: str | Path) -> PanelModel:
    """Read a model that this or an earlier release has saved.

    Parameters
    ----------
    file : str or Path
        A study's `model.json`.

    Returns
    -------
    PanelModel

    Raises
    ------
    InputError
        If the file is damaged, or from a later release.
    """
    file = Path(file)
    try:
        return _read(file.read_bytes(), file.with_suffix(".skops").read_bytes)
    except _DAMAGE as error:
        raise InputError(f"{file} is not a model that can be read: {_reason(error)}.") from error


def checked_files(model: PanelModel) -> _Files:
    """What `save_model` writes, once it has been read back."""
    try:
        files = _write(model)
        _read(files.json, lambda: files.skops or b"")
    except _DAMAGE as error:
        way_out = " Leave such candidates out of the pool." if isinstance(model.classifier, Ensemble) else ""
        raise InputError(f"The model cannot be saved: {_reason(error)}.{way_out}") from error
    return files


def _reason(error: Exception) -> str:
    if isinstance(error, ValidationError):
        return first_fault(error)
    return f"it lacks {error}" if isinstance(error, KeyError) else str(error)


def _write(model: PanelModel) -> _Files:
    content, skops = _content(model)
    if model.sites is not None:
        content["standardised"], _ = _content(replace(model, predictor=model.sites.predictor, sites=None))
    return _Files(json.dumps(content, indent=1, allow_nan=False).encode(), skops)


def _content(model: PanelModel) -> tuple[dict[str, Any], bytes | None]:
    panel = {
        "format_version": FORMAT_VERSION,
        "written_by": {"arise-jax": __version__, "scikit-learn": sklearn.__version__},
        "features": model.features,
        "preprocessing": stored_preprocessing(model),
        "familiarity": model.familiarity,
        "site_rule": None if model.sites is None else model.sites.rule,
        "required_features": model.required_features,
    }
    stored: StoredPanel
    if isinstance(model.predictor, ScorePredictor):
        stored, skops = stored_score(model.predictor, panel), None
    else:
        assert isinstance(model.predictor, ClassPredictor)
        stored, skops = stored_classes(model.predictor, panel)
    content = stored.model_dump()
    # Last, since it can be long, and people read the file from the top.
    content["required_features"] = content.pop("required_features")
    return content, skops


def _read(text: bytes, read_skops: Callable[[], bytes]) -> PanelModel:
    return _model_of(json.loads(text), read_skops)


def _model_of(content: Any, read_skops: Callable[[], bytes]) -> PanelModel:
    version = Version.model_validate(content).format_version
    if version > FORMAT_VERSION:
        raise ValueError(f"its format, {version}, needs a later release of arise-jax")
    if version == 2:
        content = with_lines(content)
    stored: StoredPanel
    predictor: Predictor
    if "score" in content:
        stored = StoredScoreModel.model_validate(content)
        predictor = score_predictor(stored)
    else:
        stored = StoredModel.model_validate(content)
        predictor = class_predictor(stored, read_skops)
    sites = None
    if stored.site_rule is not None:
        standardised = _model_of(content["standardised"], read_skops)
        if (standardised.features, standardised.outcome) != (stored.features, predictor.kind):
            raise ValueError("its model for a standardised site is of another panel")
        sites = ForSites(standardised.predictor, stored.site_rule)
    return PanelModel(
        features=stored.features,
        required_features=stored.required_features,
        transform=stored.preprocessing.transform,
        zeros_missing=stored.preprocessing.zeros_missing,
        batch_name=stored.preprocessing.batch,
        scaling=scaling_of(stored.preprocessing, leaves_sites_apart=sites is not None),
        predictor=predictor,
        reference_features=[name for one in stored.preprocessing.normalisers for name in one.reference],
        steps=tuple(Step(step.name, step.columns) for step in stored.preprocessing.steps),
        sites=sites,
        familiarity=stored.familiarity,
    )
