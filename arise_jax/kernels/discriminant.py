"""Linear models on pair error's robust view, in closed form: a discriminant, and a score for other outcomes."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from arise_jax.kernels.effects import VARIANCE_FLOOR, count_clipped


class Discriminant(NamedTuple):
    """A value's view is its rank × `rank_weights` + (its clipped value − `centres`) × `value_weights`."""

    known: Float[Array, "sample feature"]
    """The training values in order, and then NaN."""
    lowest: Float[Array, " feature"]
    highest: Float[Array, " feature"]
    centres: Float[Array, " feature"]
    rank_weights: Float[Array, " feature"]
    value_weights: Float[Array, " feature"]
    coefficients: Float[Array, "feature class"]
    intercepts: Float[Array, " class"]


@jax.jit(static_argnames="n_classes")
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
    neither ranked nor clipped.
    """
    counted = y[:, None] >= 0
    model, view = _fit_view(X, counted, is_view)
    members = (y == jnp.arange(n_classes)[:, None]).astype(X.dtype)
    means = members @ view / members.sum(axis=1, keepdims=True)
    freedom = jnp.maximum(counted.sum() - n_classes, 1)
    residuals = jnp.where(counted, view - members.T @ means, 0) / jnp.sqrt(freedom)
    coefficients = _solve_covariance(residuals, means.T, correlation_weight)
    return model._replace(coefficients=coefficients, intercepts=-(means.T * coefficients).sum(axis=0) / 2)


@jax.jit
def fit_score(
    X: Float[Array, "sample feature"],
    target: Float[Array, " sample"],
    correlation_weight: float | Float[Array, ""] = 0.4,
    is_view: bool | Bool[Array, ""] = False,
) -> Discriminant:
    """One column of coefficients, R⁻¹r, scaled so that the score has variance 1. A target of NaN takes no part.

    r holds the views' correlations with the standardised target, and R their own, weakened off the diagonal.
    """
    counted = ~jnp.isnan(target)[:, None]
    model, view = _fit_view(X, counted, is_view)
    view, freedom = jnp.where(counted, view, 0), counted.sum() - 1
    correlations = view.T @ jnp.where(counted, target[:, None], 0) / freedom
    coefficients = _solve_covariance(view / jnp.sqrt(freedom), correlations, correlation_weight)
    return model._replace(coefficients=coefficients * _inverse_spread(view @ coefficients, counted))


def discriminant_scores(model: Discriminant, X: Float[Array, "query feature"]) -> Float[Array, "query class"]:
    """Each class's log-likelihood, up to a constant for each query. It works on NumPy's arrays too."""
    clipped = X.clip(model.lowest, model.highest)
    view = _ranks(model.known, X) * model.rank_weights + (clipped - model.centres) * model.value_weights
    return view @ model.coefficients + model.intercepts


def _fit_view(
    X: Float[Array, "sample feature"], counted: Bool[Array, "sample 1"], is_view: bool | Bool[Array, ""]
) -> tuple[Discriminant, Float[Array, "sample feature"]]:
    """A model with one score that is always 0, and its view of X."""
    n = counted.sum()
    known = jnp.sort(jnp.where(counted, X, jnp.nan), axis=0)
    n_clipped = jnp.where(is_view, 0, count_clipped(n))
    lowest, highest = known[n_clipped], known[n - 1 - n_clipped]

    ranks, clipped = jnp.where(is_view, 0, _ranks(known, X)), X.clip(lowest, highest)
    # Measuring from the lowest value leaves a constant column exactly 0.
    centres = lowest + jnp.where(counted, clipped - lowest, 0).sum(axis=0) / n
    rank_weights, value_weights = _inverse_spread(ranks, counted), _inverse_spread(clipped - centres, counted)
    blend = ranks * rank_weights + (clipped - centres) * value_weights
    scale = _inverse_spread(blend, counted)
    coefficients, intercepts = jnp.zeros((X.shape[1], 1), X.dtype), jnp.zeros(1, X.dtype)
    weights = rank_weights * scale, value_weights * scale
    return Discriminant(known, lowest, highest, centres, *weights, coefficients, intercepts), blend * scale


def _ranks(known: Float[Array, "sample feature"], X: Float[Array, "query feature"]) -> Int[Array, "query feature"]:
    """How many more of the known values lie below than above: the mid-rank, centred and doubled."""
    return (known < X[:, None]).sum(axis=1) - (known > X[:, None]).sum(axis=1)


def _inverse_spread(
    centred: Float[Array, "sample feature"], counted: Bool[Array, "sample 1"]
) -> Float[Array, " feature"]:
    """0 for a constant column."""
    variance = (jnp.where(counted, centred, 0) ** 2).sum(axis=0) / (counted.sum() - 1)
    return jnp.where(variance > 0, variance, jnp.inf) ** -0.5


def _solve_covariance(
    residuals: Float[Array, "sample feature"],
    targets: Float[Array, "feature class"],
    correlation_weight: float | Float[Array, ""],
) -> Float[Array, "feature class"]:
    """The covariance is `correlation_weight` × residualsᵀ residuals, and a diagonal that restores the variances."""
    variances = (residuals**2).sum(axis=0)
    floored = (1 - VARIANCE_FLOOR) * variances + VARIANCE_FLOOR
    diagonal = floored - correlation_weight * variances
    n_samples, n_features = residuals.shape
    if n_features <= n_samples:
        return jnp.linalg.solve(correlation_weight * residuals.T @ residuals + jnp.diag(diagonal), targets)
    # By Woodbury's identity, so that no matrix of features × features is formed.
    scaled = residuals / diagonal
    inner = jnp.eye(n_samples, dtype=residuals.dtype) + correlation_weight * scaled @ residuals.T
    return targets / diagonal[:, None] - correlation_weight * scaled.T @ jnp.linalg.solve(inner, scaled @ targets)
