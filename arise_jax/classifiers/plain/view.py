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

# Coarse, since a compilation takes a thousand times as long as a fit.
_PANEL_UNIT, _SAMPLE_UNIT = 12, 32
_COMPARISONS_AT_ONCE = 2**24


class LinearOnView(Stored):
    """The arrays of the kernel's `Discriminant`."""

    known: Table
    lowest: Vector
    highest: Vector
    centres: Vector
    rank_weights: Vector
    value_weights: Vector
    coefficients: Table
    intercepts: Vector

    @classmethod
    def of_kernel(cls, model: Discriminant, shape: tuple[int, ...], **more: np.ndarray) -> Self:
        """Without the padding. `shape` is that of the training values."""
        n, width = shape
        arrays = {name: np.array(values[:width]) for name, values in model._asdict().items()}
        arrays |= {"known": np.array(model.known[:n, :width]), "intercepts": np.array(model.intercepts)}
        # Unchecked, since a permutation test makes thousands. `save_model` checks the one that is kept.
        return cls.model_construct(None, **arrays, **more)

    def linear_scores(self, X: np.ndarray) -> np.ndarray:
        model = Discriminant(*(getattr(self, name) for name in Discriminant._fields))
        step = max(1, _COMPARISONS_AT_ONCE // self.known.size)
        pieces = [X[start : start + step] for start in range(0, len(X), step)]
        return np.vstack([discriminant_scores(model, piece) for piece in pieces])  # type: ignore[arg-type]

    def check(self, n_features: int, n_scores: int) -> None:
        by_feature = ["lowest", "highest", "centres", "rank_weights", "value_weights"]
        self.require_shapes(dict.fromkeys(by_feature, (n_features,)))
        self.require_shapes({"known": (max(1, len(self.known)), n_features)})
        self.require_shapes({"coefficients": (n_features, n_scores), "intercepts": (n_scores,)})


def padded_panel(X: np.ndarray) -> tuple[int, int]:
    return padded_size(len(X), _SAMPLE_UNIT), padded_size(X.shape[1], _PANEL_UNIT)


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

        models = runtime.map(fit_score, arguments, requests, footprint=n * n * width)
        return [LinearOnView.of_kernel(model, one.X.shape) for one, model in zip(requests, models, strict=True)]
