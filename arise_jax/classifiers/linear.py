"""Linear models on the features' five-knot lines, and the requests for many of their fits at once."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from arise_jax.classifiers.plain import FittedClassifier, FittedScore, Scorer
from arise_jax.compute.arrays import pad, padded_size
from arise_jax.compute.plans import Plan, Request
from arise_jax.compute.runtime import Runtime
from arise_jax.data.outcomes.graded import Graded
from arise_jax.kernels.discriminant import Discriminant, discriminant_scores, fit_score, portable_discriminant
from arise_jax.kernels.lines import N_KNOTS
from arise_jax.support.catalogue import Description
from arise_jax.support.schema import Matrix, Positive, PositiveVector, Stored, Vector, require_ascending

# Coarse, since a compilation takes a thousand times as long as a fit.
_PANEL_UNIT, _SAMPLE_UNIT = 12, 32
# The least keeps the scores' order where they seem to know nothing. With the most, strong panels reach certainty.
_SHARPNESS_RANGE = 0.01, 3.0
# Held-out labels are softened as if by half a sample of unknown class, so that perfect calls give a finite sharpness.
_UNKNOWN_SAMPLES = 0.5
# Beyond this, in log odds, a threshold would be too near 1 to tell the calls apart.
_LARGEST_LIFT = 10.0


class _OnLines(Stored):
    """The arrays of the kernel's `Discriminant`. `knots`, `heights` and `coefficients` have a row for each feature."""

    knots: Matrix
    heights: Matrix
    coefficients: Matrix
    intercepts: Vector

    @classmethod
    def of_kernel(cls, model: Discriminant, shape: tuple[int, ...], **more: Any) -> Self:
        """Without the padding. `shape` is that of the training values."""
        arrays = {name: np.array(values[: shape[1]]) for name, values in model._asdict().items()}
        arrays["intercepts"] = np.array(model.intercepts)
        return cls(**arrays, **more)

    def linear_scores(self, X: np.ndarray) -> np.ndarray:
        model = Discriminant(*(getattr(self, name) for name in Discriminant._fields))
        return discriminant_scores(model, X)  # type: ignore[arg-type, return-value]

    def check(self, n_features: int, n_classes: int) -> None:
        self.require_shapes(dict.fromkeys(["knots", "heights"], (n_features, max(2, self.knots.shape[-1]))))
        self.require_shapes({"coefficients": (n_features, n_classes), "intercepts": (n_classes,)})
        require_ascending(knots=self.knots.T)

    def _lines_in_words(self) -> str:
        # A model of format 2 has knots at every training value.
        knots = "five knots" if self.knots.shape[1] == N_KNOTS else "knots"
        followed = "a blend of its ranks and clipped values"
        return f"a piecewise-linear function of each feature, whose {knots} followed {followed}"


class LinearOnView(_OnLines, FittedScore):
    """One score, for survival or a quantity."""

    kind = "score"

    def describe(self) -> Description:
        return Description(f"The panel's score was linear, with weakened correlations, in {self._lines_in_words()}.")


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


class FittedDiscriminant(_OnLines, FittedClassifier, Scorer):
    """Its linear scores are the classes' log-likelihoods, which the sharpness turns into probabilities."""

    kind = "discriminant"
    threshold_rule = "was the probability at which the discriminant's two scores are equal"
    call_rule = "the discriminant's highest score"

    prior: PositiveVector
    """The probabilities where all scores are equal: the classes' frequencies, with the rarer ones lifted."""
    sharpness: Positive = 1.0

    def probabilities(self, X: np.ndarray) -> np.ndarray:
        return softmax(self.sharpness * self.linear_scores(X) + np.log(self.prior), axis=1)

    def scores(self, X: np.ndarray) -> np.ndarray:
        return self.probabilities(X)

    def describe(self) -> Description:
        return Description(
            f"The classifier was a linear discriminant with weakened correlations, on {self._lines_in_words()}. Its "
            "probabilities were calibrated in inner folds that each repeated the selection."
        )

    def calibrated(
        self, held_out_scores: np.ndarray, their_intercepts: np.ndarray, y: np.ndarray, share: float
    ) -> tuple[Self, np.ndarray]:
        """With the sharpness and the lift that make the held-out labels likeliest; and those samples' probabilities.

        A class's intercept is minus half the squared distance of its mean from the centre. Chance and selection inflate
        that distance most for a rare class, which new samples then seldom seem to belong to. So a class gets back a
        share of its intercept, the lift, in proportion to how much rarer it is than the commonest. `their_intercepts`
        are those of the model that gave each held-out score, which had that `share` of this one's training samples.
        """
        targets = (np.eye(len(self.prior))[y] * len(y) + _UNKNOWN_SAMPLES * self.prior) / (len(y) + _UNKNOWN_SAMPLES)
        rarity = 1 - self.prior / self.prior.max()
        regained = -their_intercepts * rarity

        def loss(settings: np.ndarray) -> tuple[float, np.ndarray]:
            sharpness, lift = settings
            lifted = held_out_scores + lift * regained
            logarithms = log_softmax(sharpness * lifted + np.log(self.prior), axis=1)
            errors = np.exp(logarithms) - targets
            gradient = np.array([np.vdot(errors, lifted), sharpness * np.vdot(errors, regained)])
            return -float(np.vdot(targets, logarithms)), gradient

        options = {"ftol": 1e-15, "gtol": 1e-9}
        best = minimize(
            loss, [0.5, 0.5], jac=True, method="L-BFGS-B", bounds=[_SHARPNESS_RANGE, (0, 1)], options=options
        )
        sharpness, lift = best.x
        held_out = softmax(sharpness * (held_out_scores + lift * regained) + np.log(self.prior), axis=1)
        # The inflated part of a squared distance goes as 1/n, and the real part stays.
        own_lift = lift * share / (lift * share + 1 - lift)
        prior = self.prior * np.exp(np.minimum(-sharpness * own_lift * self.intercepts * rarity, _LARGEST_LIFT))
        return replace(self, sharpness=float(sharpness), prior=prior / prior.sum()), held_out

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


def fitting_score(X: np.ndarray, outcome: Graded, is_view: bool = False) -> Plan[LinearOnView]:
    return (yield ScoreFit(X, outcome.target, outcome.model_weight, is_view))
