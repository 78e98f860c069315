"""A model as readable JSON, with an ensemble's estimators beside it in skops's format. Nothing is pickled."""

import hashlib
import json
from pathlib import Path
from typing import Any

import numpy as np
import sklearn

from arise_jax import __version__
from arise_jax.compute.atomic import write_json, written_atomically
from arise_jax.data.adjustment import Adjustment, Term
from arise_jax.data.preparation import PanelScaling
from arise_jax.ensemble.calibration import Sigmoid
from arise_jax.errors import InputError
from arise_jax.evaluation.model import Ensemble, Logistic, PanelModel
from arise_jax.extras import import_extra
from arise_jax.wording import some

FORMAT_VERSION = 1

# What the default pool is made of, beyond the types that skops trusts by itself.
_TRUSTED = (
    "arise_jax.classifiers.mlp.",
    "arise_jax.data.values.Scaling",
    "numpy.dtype",
    "sklearn._loss.",
    "sklearn.metrics._dist_metrics.",
    "sklearn.neighbors._ball_tree.BallTree",
    "sklearn.neighbors._kd_tree.KDTree",
    "sklearn.tree._tree.Tree",
)


def save_model(model: PanelModel, file: str | Path) -> None:
    """Write `file`, and for an ensemble also a file of the same name that ends in .skops."""
    file, scaling = Path(file), model.scaling
    content = {
        "format_version": FORMAT_VERSION,
        "written_by": {"arise-jax": __version__, "scikit-learn": sklearn.__version__},
        "features": model.features,
        "classes": model.classes,
        "positive_class": model.positive_class,
        "threshold": model.threshold,
        "prior": model.prior.tolist(),
        "classifier": _classifier_content(model.classifier, file.with_suffix(".skops")),
        "preprocessing": {
            "zeros_missing": model.zeros_missing,
            "transform": model.transform,
            "batch": model.batch_name,
            "adjustment_terms": [term._asdict() for term in scaling.adjustment.terms],
            "adjustment_coefficients": scaling.adjustment.coefficients.tolist(),
            "medians": scaling.medians.tolist(),
            "means": scaling.means.tolist(),
            "scales": scaling.scales.tolist(),
        },
        "required_features": model.required_features,
    }
    write_json(file, content, indent=1)


def load_model(file: str | Path) -> PanelModel:
    """Read a `model.json`."""
    file = Path(file)
    try:
        content = json.loads(file.read_bytes())
        if content["format_version"] > FORMAT_VERSION:
            raise InputError(f"its format, {content['format_version']}, needs a later release of arise-jax")
        return _model(content, file.with_suffix(".skops"))
    except (KeyError, TypeError, ValueError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise InputError(f"{file} is not a model that can be read: {cause}.") from error


def _classifier_content(classifier: Logistic | Ensemble, beside: Path) -> dict[str, Any]:
    if isinstance(classifier, Logistic):
        numbers = {"coefficients": classifier.coefficients.tolist(), "intercepts": classifier.intercepts.tolist()}
        return {"kind": "logistic", **numbers, "calibration": [curve._asdict() for curve in classifier.curves]}
    stored = import_extra("skops.io", "study").dumps(classifier.estimators)
    with written_atomically(beside) as file:
        file.write(stored)
    curves = {name: [curve._asdict() for curve in curves] for name, curves in classifier.curves.items()}
    return {"kind": "apdhe", "calibration": curves, "skops_sha256": hashlib.sha256(stored).hexdigest()}


def _model(content: dict[str, Any], beside: Path) -> PanelModel:
    steps, features = content["preprocessing"], content["features"]
    if not set(features) <= set(content["required_features"]):
        raise InputError("some of its features are not among its required_features")

    def per_feature(values: Any) -> np.ndarray:
        array = np.array(values, np.float64) if values else np.zeros((0, len(features)))
        if array.shape[-1] != len(features) or not np.isfinite(array).all():
            raise InputError("it does not hold one number for each feature")
        return array

    adjustment = Adjustment(
        [Term(**term) for term in steps["adjustment_terms"]], per_feature(steps["adjustment_coefficients"])
    )
    stored, classifier = content["classifier"], None
    if stored["kind"] == "logistic":
        curves = [Sigmoid(**curve) for curve in stored["calibration"]]
        classifier = Logistic(per_feature(stored["coefficients"]), np.array(stored["intercepts"], np.float64), curves)
    return PanelModel(
        features=features,
        required_features=content["required_features"],
        transform=steps["transform"],
        zeros_missing=steps["zeros_missing"],
        batch_name=steps["batch"],
        scaling=PanelScaling(adjustment, *(per_feature(steps[key]) for key in ("medians", "means", "scales"))),
        classifier=classifier or _ensemble(stored, beside),
        classes=content["classes"],
        positive_class=content["positive_class"],
        threshold=content["threshold"],
        prior=np.array(content["prior"], np.float64),
    )


def _ensemble(stored: dict[str, Any], beside: Path) -> Ensemble:
    skops, data = import_extra("skops.io", "study"), beside.read_bytes()
    if hashlib.sha256(data).hexdigest() != stored["skops_sha256"]:
        raise InputError(f"{beside.name} belongs to another model")
    types = skops.get_untrusted_types(data=data)
    if foreign := [name for name in types if not name.startswith(_TRUSTED)]:
        raise InputError(f"{beside.name} holds {some(foreign)}, which no study writes")
    curves = {name: [Sigmoid(**curve) for curve in curves] for name, curves in stored["calibration"].items()}
    return Ensemble(skops.loads(data, trusted=types), curves)
