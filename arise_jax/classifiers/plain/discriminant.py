"""A fitted discriminant, and the request for many of them at once."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, softmax

from arise_jax.classifiers.plain.base import Plain
from arise_jax.compute.padding import pad, padded_size
from arise_jax.compute.plans import Request
from arise_jax.compute.runtime import Runtime
from arise_jax.compute.schema import Positive, PositiveVector, Table, Vector
from arise_jax.kernels.discriminant import Discriminant, discriminant_scores, fit_discriminant

# Coarse, since a compilation takes a thousand times as long as a fit.
_PANEL_UNIT, _SAMPLE_UNIT = 12, 32
_COMPARISONS_AT_ONCE = 2**24
# The least keeps the scores' order where they seem to know nothing. With the most, strong panels reach certainty.
_SHARPNESS_RANGE = 0.01, 3.0
# Held-out labels are softened as if by half a sample of unknown class, so that perfect calls give a finite sharpness.
_UNKNOWN_SAMPLES = 0.5


class FittedDiscriminant(Plain):
    """The arrays of the kernel's `Discriminant`, and what turns its scores into probabilities."""

    kind: Literal["discriminant"] = "discriminant"
    known: Table
    lowest: Vector
    highest: Vector
    centres: Vector
    rank_weights: Vector
    value_weights: Vector
    coefficients: Table
    intercepts: Vector
    prior: PositiveVector
    sharpness: Positive = 1.0

    def scores(self, X: np.ndarray) -> np.ndarray:
        return self.probabilities_of(self.log_likelihoods(X))

    def log_likelihoods(self, X: np.ndarray) -> np.ndarray:
        model = Discriminant(*(getattr(self, name) for name in Discriminant._fields))
        step = max(1, _COMPARISONS_AT_ONCE // self.known.size)
        pieces = [X[start : start + step] for start in range(0, len(X), step)]
        return np.vstack([discriminant_scores(model, piece) for piece in pieces])  # type: ignore[arg-type]

    def probabilities(self, X: np.ndarray, classes: np.ndarray) -> np.ndarray:
        return self.scores(X)

    def probabilities_of(self, scores: np.ndarray) -> np.ndarray:
        return softmax(self.sharpness * scores + np.log(self.prior), axis=1)

    def calibrated(self, held_out_scores: np.ndarray, y: np.ndarray) -> Self:
        """With the sharpness under which the held-out labels are likeliest."""
        targets = np.eye(len(self.prior))[y] * len(y) + _UNKNOWN_SAMPLES * self.prior

        def loss(sharpness: float) -> float:
            return -np.vdot(targets, log_softmax(sharpness * held_out_scores + np.log(self.prior), axis=1))

        best = minimize_scalar(loss, bounds=_SHARPNESS_RANGE, method="bounded", options={"xatol": 1e-9})
        return self.model_copy(update={"sharpness": float(best.x)})

    def check(self, n_features: int, n_classes: int) -> None:
        by_feature = ["lowest", "highest", "centres", "rank_weights", "value_weights"]
        self.require_shapes(dict.fromkeys(by_feature, (n_features,)))
        self.require_shapes(dict.fromkeys(["intercepts", "prior"], (n_classes,)))
        self.require_shapes({"known": (max(1, len(self.known)), n_features), "coefficients": (n_features, n_classes)})


@dataclass(frozen=True)
class DiscriminantFit(Request):
    """An uncalibrated `FittedDiscriminant` of finite values. `y` holds every class."""

    X: np.ndarray
    y: np.ndarray
    correlation_weight: float

    def batch_key(self) -> tuple[int, int, int]:
        return padded_size(len(self.X), _SAMPLE_UNIT), padded_size(self.X.shape[1], _PANEL_UNIT), int(self.y.max()) + 1

    @classmethod
    def serve(cls, requests: Sequence[Self], runtime: Runtime) -> list[FittedDiscriminant]:
        n, width, n_classes = requests[0].batch_key()

        def arguments(request: Self) -> tuple[np.ndarray, np.ndarray, np.float64]:
            y = pad(request.y.astype(np.int32), (n,), -1)
            return pad(request.X, (n, width)), y, np.float64(request.correlation_weight)

        models = runtime.map(fit_discriminant, arguments, requests, footprint=n * n * width, n_classes=n_classes)
        return [request._without_padding(model) for request, model in zip(requests, models, strict=True)]

    def _without_padding(self, model: Discriminant) -> FittedDiscriminant:
        n, width = self.X.shape
        arrays = {name: np.array(values[:width]) for name, values in model._asdict().items()}
        arrays |= {"known": np.array(model.known[:n, :width]), "intercepts": np.array(model.intercepts)}
        # Unchecked, since a permutation test makes thousands. `save_model` checks the one that is kept.
        return FittedDiscriminant.model_construct(None, prior=np.bincount(self.y) / n, **arrays)
