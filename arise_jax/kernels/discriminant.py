"""Linear models on the features' five-knot lines, in closed form: a discriminant and a score for other outcomes."""

from typing import NamedTuple

import jax
from jaxtyping import Array, Bool, Float, Int

from arise_jax.kernels.effects import VARIANCE_FLOOR
from arise_jax.kernels.lines import Lines, fit_lines, inverse_spread
from arise_jax.kernels.portable import in_full_precision, library_of, portable


class Discriminant(NamedTuple):
    """A value's view is its height on the line through its feature's knots, and the scores are linear in the views."""

    knots: Float[Array, "feature knot"]
    heights: Float[Array, "feature knot"]
    coefficients: Float[Array, "feature class"]
    intercepts: Float[Array, " class"]


@jax.jit(static_argnames="n_classes")
@in_full_precision
def fit_discriminant(
    X: Float[Array, "sample feature"],
    y: Int[Array, " sample"],
    correlation_weight: float | Float[Array, ""] = 0.4,
    is_view: bool | Bool[Array, ""] = False,
    *,
    n_classes: int,
) -> Discriminant:
    """The discriminant of equally likely classes. Samples with y = −1 take no part, so folds are a `vmap` over y.

    The covariance within classes is multiplied by `correlation_weight` off the diagonal. With `is_view` the values are
    taken to be views already, and their lines are straight.
    """
    return portable_discriminant(X, y, correlation_weight, is_view, n_classes=n_classes)


@portable
def portable_discriminant(
    X: Float[Array, "sample feature"],
    y: Int[Array, " sample"],
    correlation_weight: float | Float[Array, ""],
    is_view: bool | Bool[Array, ""],
    *,
    n_classes: int,
) -> Discriminant:
    """`fit_discriminant` in its input's library. On a CPU, compiling would take as long as a thousand fits."""
    xp = library_of(X)
    counted = y[:, None] >= 0
    lines = fit_lines(X, counted, is_view)
    view = xp.where(counted, lines.at(X), 0)
    members = (y == xp.arange(n_classes)[:, None]).astype(X.dtype)
    means = members @ view / members.sum(axis=1, keepdims=True)
    freedom = xp.maximum(counted.sum() - n_classes, 1)
    residuals = xp.where(counted, view - members.T @ means, 0) / xp.sqrt(freedom)
    coefficients = _solve_covariance(residuals, means.T, correlation_weight)
    return Discriminant(*lines, coefficients, intercepts=-(means.T * coefficients).sum(axis=0) / 2)


@portable
def fit_score(
    X: Float[Array, "sample feature"],
    target: Float[Array, " sample"],
    correlation_weight: float | Float[Array, ""] = 0.4,
    is_view: bool | Bool[Array, ""] = False,
) -> Discriminant:
    """One column of coefficients, R⁻¹r, scaled so that the score has variance 1. A target of NaN takes no part.

    r holds the views' correlations with the standardised target, and R their own, weakened off the diagonal.
    """
    xp = library_of(X)
    counted = ~xp.isnan(target)[:, None]
    lines = fit_lines(X, counted, is_view)
    view, freedom = xp.where(counted, lines.at(X), 0), counted.sum() - 1
    correlations = view.T @ xp.where(counted, target[:, None], 0) / freedom
    coefficients = _solve_covariance(view / xp.sqrt(freedom), correlations, correlation_weight)
    coefficients = coefficients * inverse_spread(view @ coefficients, counted)
    return Discriminant(*lines, coefficients, intercepts=xp.zeros(1, X.dtype))


@in_full_precision
def discriminant_scores(model: Discriminant, X: Float[Array, "query feature"]) -> Float[Array, "query class"]:
    """Each class's log-likelihood, up to a constant for each query. It works on NumPy's arrays too."""
    return Lines(model.knots, model.heights).at(X) @ model.coefficients + model.intercepts


def _solve_covariance(
    residuals: Float[Array, "sample feature"],
    targets: Float[Array, "feature class"],
    correlation_weight: float | Float[Array, ""],
) -> Float[Array, "feature class"]:
    """The covariance is `correlation_weight` × residualsᵀ residuals, and a diagonal that restores the variances."""
    xp = library_of(residuals)
    variances = (residuals**2).sum(axis=0)
    floored = (1 - VARIANCE_FLOOR) * variances + VARIANCE_FLOOR
    diagonal = floored - correlation_weight * variances
    n_samples, n_features = residuals.shape
    if n_features <= n_samples:
        return xp.linalg.solve(correlation_weight * residuals.T @ residuals + xp.diag(diagonal), targets)
    # By Woodbury's identity, so that no matrix of features × features is formed.
    scaled = residuals / diagonal
    inner = xp.eye(n_samples, dtype=residuals.dtype) + correlation_weight * scaled @ residuals.T
    return targets / diagonal[:, None] - correlation_weight * scaled.T @ xp.linalg.solve(inner, scaled @ targets)
