"""Everything that depends on a column's order, from one pass along it.

The order belongs to the whole column. A fold or a draw only changes which samples count, so nothing is sorted again.
"""

from typing import Any, NamedTuple

import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Float, Int


class OrderSummary(NamedTuple):
    quartiles: Float[Array, "class 5 feature"]
    """Each class's minimum, three quartiles and maximum."""
    cuts: Float[Array, "cut feature"]
    """The quantiles 1/n_bins, 2/n_bins, … below 1, over all classes."""
    lower_pairs: Int[Array, "class class feature"]
    """At [a, b], the pairs of samples in which class a's value is strictly below class b's."""


def summarise_order(
    X: Float[Array, "sample feature"],
    y: Int[Array, " sample"],
    order: Int[Array, "sample feature"],
    n_classes: int,
    n_bins: int,
) -> OrderSummary:
    """Quantiles and rank counts of the samples with y ≥ 0, where `order` sorts each column of X."""
    ascending = jnp.take_along_axis(X, order, axis=0, mode="promise_in_bounds")
    new_value = ascending != jnp.roll(ascending, 1, axis=0)
    # Two classes make up to (n/2)² pairs. Narrow counts are faster.
    count_type: Any = jnp.int16 if len(X) <= 360 else jnp.int32 if len(X) <= 2**16 else int
    classes, y = jnp.arange(n_classes, dtype=count_type), y.astype(count_type)
    sizes = (y == classes[:, None]).sum(axis=1, dtype=jnp.int32)
    class_ranks, class_fractions = _quantile_ranks(sizes, range(5), 4)
    cut_ranks, cut_fractions = _quantile_ranks(sizes.sum(dtype=jnp.int32), range(1, n_bins), n_bins)

    def visit(state: tuple[Array, ...], position: tuple[Array, Array]) -> tuple[tuple[Array, ...], None]:
        seen, below, lower_pairs, class_positions, cut_positions = state
        label, is_new = position
        member = label == classes[:, None]
        below = jnp.where(is_new, seen, below)
        seen = seen + member
        lower_pairs += jnp.where(member, below[:, None], 0)
        # The value of rank r lies at the first position where more than r samples have been seen.
        class_positions += seen[:, None] <= class_ranks[..., None].astype(count_type)
        cut_positions += seen.sum(axis=0, dtype=seen.dtype) <= cut_ranks[..., None].astype(count_type)
        return (seen, below, lower_pairs, class_positions, cut_positions), None

    shapes = [(n_classes,), (n_classes,), (n_classes, n_classes), class_ranks.shape, cut_ranks.shape]
    start = tuple(jnp.zeros((*shape, X.shape[1]), count_type) for shape in shapes)
    (_, _, lower_pairs, class_positions, cut_positions), _ = lax.scan(visit, start, (y[order], new_value))

    def interpolate(positions: Array, fractions: Array) -> Array:
        lower, upper = ascending[positions, jnp.arange(X.shape[1])]
        return lower + fractions[..., None].astype(X.dtype) * (upper - lower)

    quartiles, cuts = interpolate(class_positions, class_fractions), interpolate(cut_positions, cut_fractions)
    return OrderSummary(quartiles, cuts, lower_pairs.astype(int))


def _quantile_ranks(
    size: Int[Array, "*group"], numerators: range, denominator: int
) -> tuple[Int[Array, "2 *group quantile"], Float[Array, "*group quantile"]]:
    """The two ranks around each quantile, and how far it lies between them. Integers keep thirds exact."""
    lower, remainder = jnp.divmod((size[..., None] - 1) * jnp.array(numerators, jnp.int32), denominator)
    return jnp.stack([lower, lower + (remainder > 0)]), remainder.astype(float) / denominator
