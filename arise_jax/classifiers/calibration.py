"""From a classifier's scores to probabilities."""

from typing import Any, NamedTuple

import numpy as np
from pydantic import FiniteFloat
from scipy.optimize import minimize
from scipy.special import expit, logit
from sklearn.isotonic import IsotonicRegression

from arise_jax.support.messages import InputError


class Sigmoid(NamedTuple):
    slope: FiniteFloat
    intercept: FiniteFloat

    @classmethod
    def fit(cls, scores: np.ndarray, truth: np.ndarray) -> "Sigmoid":
        """Platt's method. Its softened targets keep the slope finite where the scores separate the classes."""
        targets = np.where(truth, (truth.sum() + 1) / (truth.sum() + 2), 1 / ((~truth).sum() + 2))
        centre, spread = scores.mean(), scores.std()
        if spread <= 1e-12 * np.abs(scores).max():
            return cls(0.0, float(logit(targets.mean())))
        design = np.column_stack([(scores - centre) / spread, np.ones(len(scores))])

        def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
            z = design @ weights
            return np.mean(np.logaddexp(0, z) - targets * z), (expit(z) - targets) @ design / len(z)

        slope, intercept = minimize(loss, np.zeros(2), jac=True, method="BFGS", tol=1e-9).x
        return cls(float(slope / spread), float(intercept - slope * centre / spread))

    def predict(self, scores: np.ndarray) -> np.ndarray:
        return expit(self.slope * scores + self.intercept)


def _isotonic(scores: np.ndarray, truth: np.ndarray) -> Any:
    return IsotonicRegression(out_of_bounds="clip").fit(scores, truth.astype(np.float64))


def _rising_sigmoid(scores: np.ndarray, truth: np.ndarray) -> Sigmoid:
    """Flat where the scores point the wrong way, which with few samples is chance."""
    curve = Sigmoid.fit(scores, truth)
    return curve if curve.slope >= 0 else Sigmoid.fit(np.zeros(len(scores)), truth)


CALIBRATIONS = {"sigmoid": Sigmoid.fit, "rising_sigmoid": _rising_sigmoid, "isotonic": _isotonic}


def class_scores(model: Any, X: Any, classes: np.ndarray) -> np.ndarray:
    """A column for each class, from the margins if the model has them, or else from whatever it has."""
    if hasattr(model, "decision_function"):
        scores = np.asarray(model.decision_function(X), dtype=np.float64)
        scores = np.column_stack([-scores, scores]) if scores.size == len(scores) else scores
    elif hasattr(model, "predict_proba"):
        scores = np.asarray(model.predict_proba(X), dtype=np.float64)
    else:
        return (np.ravel(model.predict(X))[:, None] == classes).astype(np.float64)
    if scores.shape != (len(X), len(classes)) or not np.isfinite(scores).all():
        raise InputError("Its scores are not one finite number for each sample and class.")
    own = np.asarray(getattr(model, "classes_", classes)).tolist()
    return scores[:, [own.index(label) for label in classes.tolist()]]


def fit_calibration(scores: np.ndarray, y: np.ndarray, method: str) -> list[Any]:
    """One curve for each class; with two classes, one for the second."""
    columns = [1] if scores.shape[1] == 2 else range(scores.shape[1])
    return [CALIBRATIONS[method](scores[:, c], y == c) for c in columns]


def calibrated(curves: list[Any], scores: np.ndarray) -> np.ndarray:
    if len(curves) == 1:
        second = curves[0].predict(scores[:, 1])
        return np.column_stack([1 - second, second])
    shares = np.column_stack([curve.predict(column) for curve, column in zip(curves, scores.T, strict=True)])
    shares[shares.sum(axis=1) == 0] = 1
    return shares / shares.sum(axis=1, keepdims=True)
