"""A model as readable JSON. Nothing is pickled."""

import hashlib
import json
import zipfile
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import sklearn
from pydantic import ValidationError

from arise_jax import __version__
from arise_jax.classifiers.plain.base import Plain
from arise_jax.classifiers.plain.discriminant import FittedDiscriminant
from arise_jax.compute.atomic import written_atomically
from arise_jax.compute.schema import first_fault
from arise_jax.data.terms import Term
from arise_jax.ensemble.calibration import Sigmoid, class_scores
from arise_jax.errors import InputError, cause
from arise_jax.evaluation.clinical import ClinicalModel
from arise_jax.evaluation.model import Classifier, Ensemble, Logistic, Member, PanelModel
from arise_jax.io.models import foreign
from arise_jax.io.models.archive import Archive
from arise_jax.io.models.formats import (
    FORMAT_VERSION,
    Curve,
    StoredClinical,
    StoredEnsemble,
    StoredLogistic,
    StoredModel,
    StoredTerm,
    Version,
)
from arise_jax.io.models.migration import plain_members
from arise_jax.io.models.preprocessing import scaling_of, stored_preprocessing
from arise_jax.wording import some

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
    classifier: StoredLogistic | StoredEnsemble | FittedDiscriminant
    skops = None
    if isinstance(model.classifier, FittedDiscriminant):
        classifier = model.classifier
    elif isinstance(model.classifier, Logistic):
        coefficients, intercepts, curves = model.classifier
        classifier = StoredLogistic(coefficients=coefficients, intercepts=intercepts, calibration=_stored(curves))
    else:
        classifier, skops = _stored_ensemble(model.classifier)
    stored = StoredModel(
        format_version=FORMAT_VERSION,
        written_by={"arise-jax": __version__, "scikit-learn": sklearn.__version__},
        features=model.features,
        classes=model.classes,
        positive_class=model.positive_class,
        threshold=model.threshold,
        prior=model.prior,
        classifier=classifier,
        preprocessing=stored_preprocessing(model),
        clinical=None if model.clinical is None else _stored_clinical(model.clinical),
        required_features=model.required_features,
    )
    return _Files(json.dumps(stored.model_dump(), indent=1, allow_nan=False).encode(), skops)


def _stored(curves: Iterable[Sigmoid]) -> list[Curve]:
    return [Curve(slope=curve.slope, intercept=curve.intercept) for curve in curves]


def _sigmoids(curves: Iterable[Curve]) -> list[Sigmoid]:
    return [Sigmoid(curve.slope, curve.intercept) for curve in curves]


def _stored_clinical(model: ClinicalModel) -> StoredClinical:
    terms = [StoredTerm(**term._asdict()) for term in model.terms]
    return StoredClinical(terms=terms, alone=model.alone, with_panel=model.with_panel, threshold=model.threshold)


def _clinical(stored: StoredClinical) -> ClinicalModel:
    terms = [Term(**term.model_dump()) for term in stored.terms]
    return ClinicalModel(terms, stored.alone, stored.with_panel, stored.threshold)


def _stored_ensemble(ensemble: Ensemble) -> tuple[StoredEnsemble, bytes | None]:
    others = {str(name): one for name, one in ensemble.estimators.items() if not isinstance(one, Plain)}
    skops = foreign.dump_members(others) if others else None
    stored = StoredEnsemble(
        calibration={str(name): _stored(curves) for name, curves in ensemble.curves.items()},
        members={str(name): one for name, one in ensemble.estimators.items() if str(name) not in others},
        skops_sha256=None if skops is None else hashlib.sha256(skops).hexdigest(),
    )
    return stored, skops


def _read(text: bytes, read_skops: Callable[[], bytes]) -> PanelModel:
    content = json.loads(text)
    version = Version.model_validate(content).format_version
    if version > FORMAT_VERSION:
        raise ValueError(f"its format, {version}, needs a later release of arise-jax")
    stored = StoredModel.model_validate(content)

    classifier: Classifier
    if isinstance(stored.classifier, FittedDiscriminant):
        classifier = stored.classifier
    elif isinstance(stored.classifier, StoredLogistic):
        curves = _sigmoids(stored.classifier.calibration)
        classifier = Logistic(stored.classifier.coefficients, stored.classifier.intercepts, curves)
    else:
        classifier = _ensemble(stored, stored.classifier, read_skops)
    return PanelModel(
        features=stored.features,
        required_features=stored.required_features,
        transform=stored.preprocessing.transform,
        zeros_missing=stored.preprocessing.zeros_missing,
        batch_name=stored.preprocessing.batch,
        scaling=scaling_of(stored.preprocessing),
        classifier=classifier,
        classes=stored.classes,
        positive_class=stored.positive_class,
        threshold=stored.threshold,
        prior=stored.prior,
        clinical=None if stored.clinical is None else _clinical(stored.clinical),
    )


def _ensemble(model: StoredModel, stored: StoredEnsemble, read_skops: Callable[[], bytes]) -> Ensemble:
    members = dict(stored.members)
    if stored.skops_sha256 is not None:
        content = read_skops()
        if hashlib.sha256(content).hexdigest() != stored.skops_sha256:
            raise ValueError("the .skops file beside it belongs to another model")
        members |= _archived_members(model, Archive(content))
    unpaired = members.keys() ^ stored.calibration.keys()
    if unpaired:
        raise ValueError(f"{some(sorted(unpaired))} must be in both its members and its calibration")
    curves = {name: _sigmoids(curves) for name, curves in stored.calibration.items()}
    return Ensemble({name: members[name] for name in curves}, curves)


def _archived_members(model: StoredModel, archive: Archive) -> dict[str, Member]:
    n_features, classes = len(model.features), np.array(model.classes)
    plain = plain_members(archive) if model.format_version == 1 else {}
    for member in plain.values():
        member.check(n_features, len(classes))
    names = [name for name in archive.members if name not in plain]
    if not names:
        return {**plain}
    written_by = model.written_by.get("scikit-learn")
    others = foreign.load_members(archive, names, written_by)
    for name, estimator in others.items():
        try:
            class_scores(estimator, np.zeros((1, n_features)), classes)
        except Exception as error:  # a user's classifier may raise anything
            raise ValueError(
                f"its member {name!r}, from scikit-learn {written_by}, fails with {cause(error)}"
            ) from error
    return {**plain, **others}
