"""How strongly each feature goes with the outcome, robustly, for the pair-error and correlation paths."""

from typing import NamedTuple, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.scipy.special import ndtri
from jaxtyping import Array, Bool, Float, Int

from arise_jax.kernels.components import EPSILON
from arise_jax.kernels.path import unit_residuals
from arise_jax.kernels.portable import in_full_precision
from arise_jax.kernels.sorted_scan import summarise_order

_CLIPPED_SHARE = 20  # a twentieth of the samples at either end
VARIANCE_FLOOR = 0.05
_Count = TypeVar("_Count", int, Array)


class PairEffects(NamedTuple):
    """`effects` are positive where a pair's second class is higher. `variance` is that of the values as given."""

    effects: Float[Array, "pair feature"]
    residuals: Float[Array, "sample feature"]
    variance: Float[Array, " feature"]


class RobustView(NamedTuple):
    """`values` have mean 0 and variance 1, and are 0 for other samples. `variance` is that of the values as given."""

    values: Float[Array, "sample feature"]
    variance: Float[Array, " feature"]


@jax.jit(static_argnames="n_classes")
@in_full_precision
def pair_effects(
    X: Float[Array, "sample feature"],
    y: Int[Array, " sample"],
    *,
    n_classes: int,
    shrinkage: float | Float[Array, ""] = 3.0,
    order: Int[Array, "sample feature"] | None = None,
) -> PairEffects:
    """Each pair's difference in within-class standard deviations, shrunk where chance could explain it.

    It is the mean of two estimates: from the class means of the ranks blended with the clipped values, and from the
    pair's AUC. `y` and `order` are as for `raw_scores`.
    """
    order = jnp.argsort(X, axis=0) if order is None else order
    view = robust_view(X, y >= 0, order)
    [effects] = effects_of_labellings(X, view.values, y[None], order, shrinkage, n_classes)
    return PairEffects(effects, unit_residuals(view.values, y, n_classes=n_classes), view.variance)


def robust_view(
    X: Float[Array, "sample feature"], counted: Bool[Array, " sample"], order: Int[Array, "sample feature"]
) -> RobustView:
    """Each column's ranks blended with its clipped values. It needs no outcome, so all shuffles can share it."""
    ranks, clipped = _ranks_and_clipped(X, counted, order)
    mask = counted[:, None]
    blend = _standardised(ranks, mask)[0] + _standardised(clipped, mask)[0]
    return RobustView(_standardised(blend, mask)[0], _standardised(X, mask)[1])


def view_of(
    X: Float[Array, "sample feature"],
    counted: Bool[Array, " sample"],
    order: Int[Array, "sample feature"] | None,
    *,
    is_view: bool,
) -> tuple[RobustView, Int[Array, "sample feature"] | None]:
    """The robust view, and the order that it used. Values that are views already are only standardised."""
    if is_view:
        return RobustView(*_standardised(X, counted[:, None])), None
    order = jnp.argsort(X, axis=0) if order is None else order
    return robust_view(X, counted, order), order


def effects_of_labellings(
    X: Float[Array, "sample feature"],
    view: Float[Array, "sample feature"],
    labellings: Int[Array, "labelling sample"],
    order: Int[Array, "sample feature"] | None,
    shrinkage: float | Float[Array, ""],
    n_classes: int,
) -> Float[Array, "labelling pair feature"]:
    """The effects of `pair_effects`, for several labellings of the samples that the view counts.

    Without an order they are from the means alone.
    """
    members = (labellings[:, None] == jnp.arange(n_classes)[:, None]).astype(X.dtype)
    sizes = members.sum(axis=2, keepdims=True)
    a, b = np.triu_indices(n_classes, 1)

    means = members @ view / sizes
    # The view is standardised, so this difference loses no precision that the floor leaves to matter.
    squares_within = (view**2).sum(axis=0) - (sizes * means**2).sum(axis=1, keepdims=True)
    within = squares_within / (sizes.sum(axis=1, keepdims=True) - n_classes)
    from_means = (means[:, b] - means[:, a]) / jnp.sqrt((1 - VARIANCE_FLOOR) * within + VARIANCE_FLOOR)
    noise = shrinkage * (1 / sizes[:, a] + 1 / sizes[:, b])
    if order is None:
        return _shrunk(from_means, noise)

    lower_pairs = jax.vmap(lambda y: summarise_order(X, y, order, n_classes, 2).lower_pairs)(labellings)
    # One tied pair is added, so that a perfect separator's effect is finite.
    lead = (lower_pairs[:, a, b] - lower_pairs[:, b, a]) / (2 * sizes[:, a] * sizes[:, b] + 2)
    from_auc = 2**0.5 * ndtri(0.5 + lead)

    return _shrunk((from_means + from_auc) / 2, noise)


def correlation_effects(
    view: Float[Array, "sample feature"],
    targets: Float[Array, "target sample"],
    n_samples: Int[Array, ""],
    shrinkage: float | Float[Array, ""],
) -> Float[Array, "target feature"]:
    """Each view's correlation with each standardised target, shrunk where chance could explain it."""
    return _shrunk(targets @ view / (n_samples - 1), shrinkage / n_samples)


def _shrunk(effects: Float[Array, "..."], noise: Float[Array, "..."]) -> Float[Array, "..."]:
    return effects * effects**2 / (effects**2 + noise + EPSILON)


def count_clipped(n_samples: _Count) -> _Count:
    """How many values the robust view pulls in at either end."""
    return (n_samples - 1 + _CLIPPED_SHARE // 2) // _CLIPPED_SHARE


def _standardised(
    X: Float[Array, "sample feature"], counted: Bool[Array, "sample 1"]
) -> tuple[Float[Array, "sample feature"], Float[Array, " feature"]]:
    """With 0 in constant columns and for samples that do not count; and the variance."""
    shifted = jnp.where(counted, X - X[counted.argmax()], 0)
    centred = jnp.where(counted, shifted - shifted.sum(axis=0) / counted.sum(), 0)
    variance = (centred**2).sum(axis=0) / (counted.sum() - 1)
    return centred / jnp.sqrt(jnp.where(variance > 0, variance, 1)), variance


def _ranks_and_clipped(
    X: Float[Array, "sample feature"], counted: Bool[Array, " sample"], order: Int[Array, "sample feature"]
) -> tuple[Float[Array, "sample feature"], Float[Array, "sample feature"]]:
    """Average ranks, up to shift and scale; and the values pulled in to the order statistics nearest 5% and 95%."""
    ascending, counts = jnp.take_along_axis(X, order, axis=0, mode="promise_in_bounds"), counted[order]
    n_clipped = count_clipped(counted.sum())

    def visit(state: tuple[Array, ...], position: tuple[Array, Array]) -> tuple[tuple[Array, ...], Array]:
        (previous, seen, passed, limit), (value, counts) = state, position
        passed = jnp.where(value != previous, seen, passed)
        return (value, seen + counts, passed, jnp.where(counts & (seen == n_clipped), value, limit)), passed

    zeros = jnp.zeros(X.shape[1], jnp.int32)
    start: tuple[Array, ...] = X[0], zeros, zeros, X[0]
    (*_, lowest), below = lax.scan(visit, start, (ascending, counts))
    (*_, highest), above = lax.scan(visit, start, (ascending, counts), reverse=True)
    ranks = (
        jnp.zeros_like(X).at[order, jnp.arange(X.shape[1])].set((below - above).astype(X.dtype), unique_indices=True)
    )
    return ranks, jnp.clip(X, lowest, highest)
