"""A model as readable JSON. Nothing is pickled."""

import json
import zipfile
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import sklearn
from pydantic import ValidationError

from arise_jax import __version__
from arise_jax.data.preparation.transform import Step
from arise_jax.io.models.classifiers import class_predictor, stored_classes
from arise_jax.io.models.formats import (
    FORMAT_VERSION,
    StoredModel,
    StoredPanel,
    StoredScoreModel,
    Version,
)
from arise_jax.io.models.migration import with_lines
from arise_jax.io.models.patient_values import Format2Model, places_of_values, put_back, take_out
from arise_jax.io.models.preprocessing import scaling_of, stored_preprocessing
from arise_jax.io.models.scores import score_predictor, stored_score
from arise_jax.io.models.side_files import (
    DIGESTS,
    SKOPS,
    VALUES,
    Ending,
    SideFile,
    listed_in,
    read_side_files,
    write_with_side_files,
)
from arise_jax.model.classes import ClassPredictor, Ensemble
from arise_jax.model.panel import ForSites, PanelModel
from arise_jax.model.predictor import Predictor
from arise_jax.model.score import ScorePredictor
from arise_jax.support.errors import InputError
from arise_jax.support.schema import first_fault

# What data of the wrong form can raise on their way through the readers.
_DAMAGE = (ValueError, LookupError, TypeError, AttributeError, zipfile.BadZipFile)


class _Files(NamedTuple):
    content: dict[str, Any]
    sides: dict[Ending, bytes]


def save_model(model: PanelModel, file: str | Path) -> None:
    """Write a model as JSON that holds no sample's values, and beside it what the model knows of single samples.

    Parameters
    ----------
    model : PanelModel
        From a study, or from `load_model`.
    file : str or Path
        Where to write it. Beside `NAME.json` go `NAME.sample_digests.json`, by which a validation recognises the
        training samples; and `NAME.patient_values.json` or `.skops`, if the model predicts from their values, as most
        ensembles do. A model that `file` holds already is replaced with its own such files. No other file is.

    Raises
    ------
    InputError
        If the model could not be loaded again. Nothing is written then.
    """
    write_with_side_files(Path(file), *checked_files(model))


def load_model(file: str | Path) -> PanelModel:
    """Read a model that this or an earlier release has saved.

    Parameters
    ----------
    file : str or Path
        A study's `model.json`, or its folder. The files that were saved beside it are read too. Without the one of
        digests it predicts the same, but a validation cannot recognise its training samples.

    Returns
    -------
    PanelModel

    Raises
    ------
    InputError
        If the file is damaged or from a later release, or needs a file of patients' values that is not beside it.
    """
    file = Path(file)
    if file.is_dir():
        file = file / "model.json"
    try:
        content = json.loads(file.read_bytes())
        return _read(content, read_side_files(file, _side_files(content, file)))
    except InputError:
        raise
    except _DAMAGE as error:
        raise InputError(f"{file} is not a model that can be read: {_reason(error)}.") from error


def checked_files(model: PanelModel) -> _Files:
    """What `save_model` writes, once it has been read back."""
    try:
        files = _write(model)
        _read(json.loads(json.dumps(files.content, allow_nan=False)), files.sides)
    except _DAMAGE as error:
        way_out = " Leave such candidates out of the pool." if isinstance(model.classifier, Ensemble) else ""
        raise InputError(f"The model cannot be saved: {_reason(error)}.{way_out}") from error
    return files


def _reason(error: Exception) -> str:
    if isinstance(error, ValidationError):
        return first_fault(error)
    return f"it lacks {error}" if isinstance(error, KeyError) else str(error)


def _write(model: PanelModel) -> _Files:
    sides: dict[Ending, bytes] = {}
    if model.familiarity is not None and model.familiarity.fingerprints is not None:
        sides[DIGESTS] = json.dumps(model.familiarity.fingerprints).encode()
        model = replace(model, familiarity=model.familiarity.model_copy(update={"fingerprints": None}))
    content, skops = _content(model)
    if model.sites is not None:
        content["standardised"], _ = _content(replace(model, predictor=model.sites.predictor, sites=None))
    places = places_of_values(model, content)
    if places:
        sides[VALUES] = take_out(content, places)
    if skops is not None:
        sides[SKOPS] = skops
    return _Files(content, sides)


def _content(model: PanelModel) -> tuple[dict[str, Any], bytes | None]:
    """With the content of its .skops file, if it needs one."""
    panel = {
        "format_version": FORMAT_VERSION,
        "written_by": {"arise-jax": __version__, "scikit-learn": sklearn.__version__},
        "from_format_2": isinstance(model, Format2Model),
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


def _side_files(content: Any, file: Path) -> dict[Ending, SideFile]:
    version = Version.model_validate(content).format_version
    if version > FORMAT_VERSION:
        raise ValueError(f"its format, {version}, needs a later release of arise-jax")
    if version >= 3:
        return listed_in(content)
    # Before that, only an ensemble could have one, which was named after the model.
    sha256 = content.get("classifier", {}).get("skops_sha256")
    return {} if sha256 is None else {SKOPS: SideFile(name=file.with_suffix(".skops").name, sha256=sha256)}


def _read(content: dict[str, Any], sides: Mapping[Ending, bytes]) -> PanelModel:
    if content["format_version"] == 2:
        content = with_lines(content)
    if VALUES in sides:
        put_back(content, sides[VALUES])
    if DIGESTS in sides:
        content["familiarity"]["fingerprints"] = json.loads(sides[DIGESTS])
    return _model_of(content, sides.get(SKOPS))


def _model_of(content: Any, skops: bytes | None) -> PanelModel:
    stored: StoredPanel
    predictor: Predictor
    if "score" in content:
        stored = StoredScoreModel.model_validate(content)
        predictor = score_predictor(stored)
    else:
        stored = StoredModel.model_validate(content)
        predictor = class_predictor(stored, skops)
    sites = None
    if stored.site_rule is not None:
        standardised = _model_of(content["standardised"], skops)
        if (standardised.features, standardised.outcome) != (stored.features, predictor.kind):
            raise ValueError("its model for a standardised site is of another panel")
        sites = ForSites(standardised.predictor, stored.site_rule)
    kind = Format2Model if stored.format_version == 2 or stored.from_format_2 else PanelModel
    return kind(
        features=stored.features,
        required_features=stored.required_features,
        transform=stored.preprocessing.transform,
        zeros_missing=stored.preprocessing.zeros_missing,
        batch_name=stored.preprocessing.batch,
        scaling=scaling_of(stored.preprocessing, leaves_sites_apart=sites is not None),
        predictor=predictor,
        reference_features=[name for one in stored.preprocessing.normalisers for name in one.reference],
        steps=tuple(Step(step.name, step.columns, step.depth) for step in stored.preprocessing.steps),
        sites=sites,
        familiarity=stored.familiarity,
    )
