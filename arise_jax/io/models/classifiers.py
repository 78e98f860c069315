"""A predictor of classes, to and from its stored form."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from arise_jax.classifiers.calibration import Sigmoid, class_scores
from arise_jax.classifiers.linear import FittedDiscriminant
from arise_jax.classifiers.plain import Plain
from arise_jax.data.preparation.terms import Term
from arise_jax.io.models import foreign
from arise_jax.io.models.archive import Archive
from arise_jax.io.models.formats import Curve, StoredClinical, StoredEnsemble, StoredLogistic, StoredModel
from arise_jax.io.models.migration import plain_members
from arise_jax.io.models.preprocessing import StoredTerm
from arise_jax.io.models.side_files import checksum
from arise_jax.model.classes import Classifier, ClassPredictor, ClinicalModel, Ensemble, Logistic, Member
from arise_jax.support.errors import cause
from arise_jax.support.wording import some


def stored_classes(predictor: ClassPredictor, panel: dict[str, Any]) -> tuple[StoredModel, bytes | None]:
    """With the content of its .skops file, if it needs one. `panel` holds the fields of a `StoredPanel`."""
    classifier: StoredLogistic | StoredEnsemble | FittedDiscriminant
    skops = None
    if isinstance(predictor.classifier, FittedDiscriminant):
        classifier = predictor.classifier
    elif isinstance(predictor.classifier, Logistic):
        coefficients, intercepts, curves = predictor.classifier
        classifier = StoredLogistic(coefficients=coefficients, intercepts=intercepts, calibration=_stored(curves))
    else:
        classifier, skops = _stored_ensemble(predictor.classifier)
    stored = StoredModel(
        **panel,
        classes=predictor.classes,
        positive_class=predictor.positive_class,
        threshold=predictor.threshold,
        prior=predictor.prior,
        classifier=classifier,
        clinical=None if predictor.clinical is None else _stored_clinical(predictor.clinical),
    )
    return stored, skops


def class_predictor(stored: StoredModel, skops: bytes | None) -> ClassPredictor:
    classifier: Classifier
    if isinstance(stored.classifier, FittedDiscriminant):
        classifier = stored.classifier
    elif isinstance(stored.classifier, StoredLogistic):
        curves = _sigmoids(stored.classifier.calibration)
        classifier = Logistic(stored.classifier.coefficients, stored.classifier.intercepts, curves)
    else:
        classifier = _ensemble(stored, stored.classifier, skops)
    clinical = None if stored.clinical is None else _clinical(stored.clinical)
    return ClassPredictor(classifier, stored.classes, stored.positive_class, stored.threshold, stored.prior, clinical)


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
        skops_sha256=None if skops is None else checksum(skops),
    )
    return stored, skops


def _ensemble(model: StoredModel, stored: StoredEnsemble, skops: bytes | None) -> Ensemble:
    members = dict(stored.members)
    if skops is not None:
        members |= _archived_members(model, Archive(skops))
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
