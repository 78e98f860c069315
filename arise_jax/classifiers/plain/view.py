"""A fitted linear model on the robust view, and the request for many scores at once."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from arise_jax.compute.padding import pad, padded_size
from arise_jax.compute.plans import Request
from arise_jax.compute.runtime import Runtime
from arise_jax.compute.schema import Stored, Table, Vector
from arise_jax.kernels.discriminant import Discriminant, discriminant_scores, fit_score
from arise_jax.kernels.lines import N_KNOTS

# Coarse, since a compilation takes a thousand times as long as a fit.
_PANEL_UNIT, _SAMPLE_UNIT = 12, 32


class LinearOnView(Stored):
    """The arrays of the kernel's `Discriminant`. `knots`, `heights` and `coefficients` have a row for each feature."""

    knots: Table
    heights: Table
    coefficients: Table
    intercepts: Vector

    @classmethod
    def of_kernel(cls, model: Discriminant, shape: tuple[int, ...], **more: np.ndarray) -> Self:
        """Without the padding. `shape` is that of the training values."""
        arrays = {name: np.array(values[: shape[1]]) for name, values in model._asdict().items()}
        arrays["intercepts"] = np.array(model.intercepts)
        # Unchecked, since a permutation test makes thousands. `save_model` checks the one that is kept.
        return cls.model_construct(None, **arrays, **more)

    def linear_scores(self, X: np.ndarray) -> np.ndarray:
        model = Discriminant(*(getattr(self, name) for name in Discriminant._fields))
        return discriminant_scores(model, X)  # type: ignore[arg-type, return-value]

    def check(self, n_features: int, n_scores: int) -> None:
        self.require_shapes(dict.fromkeys(["knots", "heights"], (n_features, max(2, self.knots.shape[-1]))))
        self.require_shapes({"coefficients": (n_features, n_scores), "intercepts": (n_scores,)})
        if (np.diff(self.knots) < 0).any():
            raise ValueError("each feature's knots must be in ascending order")


def padded_panel(X: np.ndarray) -> tuple[int, int]:
    return padded_size(len(X), _SAMPLE_UNIT), padded_size(X.shape[1], _PANEL_UNIT)


def fit_footprint(n_samples: int, n_features: int) -> int:
    """A fit holds a few copies of the values for each knot."""
    return 4 * N_KNOTS * n_samples * n_features


@dataclass(frozen=True)
class ScoreFit(Request):
    """A `LinearOnView` of finite values, whose one score follows the target."""

    X: np.ndarray
    target: np.ndarray
    correlation_weight: float
    is_view: bool = False

    def batch_key(self) -> tuple[int, int]:
        return padded_panel(self.X)

    @classmethod
    def serve(cls, requests: Sequence[Self], runtime: Runtime) -> list[LinearOnView]:
        n, width = requests[0].batch_key()

        def arguments(request: Self) -> tuple[np.ndarray, np.ndarray, np.float64, np.bool_]:
            X, target = pad(request.X, (n, width)), pad(request.target, (n,), np.nan)
            return X, target, np.float64(request.correlation_weight), np.bool_(request.is_view)

        models = runtime.map(fit_score, arguments, requests, footprint=fit_footprint(n, width))
        return [LinearOnView.of_kernel(model, one.X.shape) for one, model in zip(requests, models, strict=True)]
