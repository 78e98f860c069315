"""A fitted discriminant, and the request for many of them at once."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, softmax

from arise_jax.classifiers.plain.base import Plain
from arise_jax.classifiers.plain.view import LinearOnView, fit_footprint, padded_panel
from arise_jax.compute.padding import pad
from arise_jax.compute.plans import Request
from arise_jax.compute.runtime import Runtime
from arise_jax.compute.schema import Positive, PositiveVector
from arise_jax.kernels.discriminant import Discriminant, portable_discriminant

# The least keeps the scores' order where they seem to know nothing. With the most, strong panels reach certainty.
_SHARPNESS_RANGE = 0.01, 3.0
# Held-out labels are softened as if by half a sample of unknown class, so that perfect calls give a finite sharpness.
_UNKNOWN_SAMPLES = 0.5


class FittedDiscriminant(LinearOnView, Plain):
    """Its linear scores are the classes' log-likelihoods, which the sharpness turns into probabilities."""

    kind: Literal["discriminant"] = "discriminant"
    prior: PositiveVector
    sharpness: Positive = 1.0

    def scores(self, X: np.ndarray) -> np.ndarray:
        return self.probabilities_of(self.linear_scores(X))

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
        super().check(n_features, n_classes)
        self.require_shapes({"prior": (n_classes,)})


@dataclass(frozen=True)
class DiscriminantFit(Request):
    """An uncalibrated `FittedDiscriminant` of finite values. `y` holds every class."""

    X: np.ndarray
    y: np.ndarray
    correlation_weight: float
    is_view: bool = False

    def batch_key(self) -> tuple[int, int, int]:
        return *padded_panel(self.X), int(self.y.max()) + 1

    @classmethod
    def serve(cls, requests: Sequence[Self], runtime: Runtime) -> list[FittedDiscriminant]:
        n, width, n_classes = requests[0].batch_key()

        def arguments(request: Self) -> tuple[np.ndarray, np.ndarray, np.float64, np.bool_]:
            y = pad(request.y.astype(np.int32), (n,), -1)
            return pad(request.X, (n, width)), y, np.float64(request.correlation_weight), np.bool_(request.is_view)

        footprint = fit_footprint(n, width)
        models = runtime.map(portable_discriminant, arguments, requests, footprint=footprint, n_classes=n_classes)
        return [request._without_padding(model) for request, model in zip(requests, models, strict=True)]

    def _without_padding(self, model: Discriminant) -> FittedDiscriminant:
        return FittedDiscriminant.of_kernel(model, self.X.shape, prior=np.bincount(self.y) / len(self.y))
