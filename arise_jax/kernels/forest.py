"""A random forest whose trees grow in lockstep, side by side on the last axis of every array.

Each turn splits one impure node in every tree. The left child keeps the node's number and the right child of turn t
is node t + 1, so a tree is just its list of splits, and a sample finds its leaf by replaying them.
"""

from typing import NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Bool, Float, Int

from arise_jax.kernels.ties import TOLERANCE, first_argmax


class Splits(NamedTuple):
    """The samples of `node` move right if `feature` exceeds `threshold`. Node −1 stands for no split."""

    node: Int[Array, "*turn tree"]
    feature: Int[Array, "*turn tree"]
    threshold: Float[Array, "*turn tree"]


class Forest(eqx.Module):
    splits: Splits
    n_turns: Int[Array, ""]
    leaf_classes: Int[Array, "node tree"]


class _Columns(NamedTuple):
    """The training set with each column sorted, which all trees share."""

    values: Float[Array, "position feature"]
    samples: Int[Array, "position feature"]
    classes: Int[Array, "position feature"]
    can_cut: Bool[Array, "position feature"]


@jax.jit(static_argnames="n_classes")
def grow_forest(
    X: Float[Array, "sample feature"],
    y: Int[Array, " sample"],
    weights: Float[Array, "sample tree"],
    choices: Float[Array, "sample tried tree"],
    n_tried: int | Int[Array, ""],
    *,
    n_classes: int,
    order: Int[Array, "sample feature"] | None = None,
) -> Forest:
    """Grow Gini trees to purity.

    `weights` is each sample's bootstrap count times its class weight, and 0 for padding. `choices` are uniform
    numbers in [0, 1) that pick the `n_tried` features of each turn among those that vary in the node. `order` is
    `argsort(X, axis=0)`, for callers who have it already.
    """
    order = jnp.argsort(X, axis=0) if order is None else order
    values = jnp.take_along_axis(X, order, axis=0)
    columns = _Columns(values, order, y[order], values < jnp.roll(values, -1, axis=0))
    members = jax.nn.one_hot(y, n_classes, dtype=X.dtype, axis=0)

    def if_impure(samples: Bool[Array, "sample tree"]) -> Bool[Array, "sample tree"]:
        return samples & (jnp.where(samples, y[:, None], n_classes).min(0) < jnp.where(samples, y[:, None], -1).max(0))

    def split_one_node(state: tuple[Array, Array, Array, Splits]) -> tuple[Array, Array, Array, Splits]:
        turn, nodes, unsettled, splits = state
        node = jnp.where(unsettled, nodes, -1).max(axis=0)
        inside = unsettled & (nodes == node)
        node_weights = jnp.where(inside, weights, 0)
        feature, cut = _best_split(
            columns, node_weights, members @ node_weights, _varying(X, inside), choices[turn], n_tried
        )
        value = X[:, feature]
        left, right = inside & (value <= cut), inside & (value > cut)
        # A node that no feature can split has the cut at infinity: all its samples stay left, as a leaf.
        found = right.any(axis=0)
        split = Splits(jnp.where(found, node, -1), feature, _midpoint(value, left, right))
        unsettled = (unsettled & ~inside) | (if_impure(left) & found) | if_impure(right)
        splits = jax.tree.map(lambda table, row: table.at[turn].set(row), splits, split)
        return turn + 1, jnp.where(right, turn + 1, nodes), unsettled, splits

    roots = jnp.zeros(weights.shape, jnp.int32)
    start = jnp.int32(0), roots, if_impure(weights > 0), Splits(roots - 1, roots, jnp.zeros_like(weights))
    n_turns, leaves, _, splits = lax.while_loop(lambda state: state[2].any(), split_one_node, start)
    tree = jnp.arange(weights.shape[1])
    leaf_weights = jnp.zeros((n_classes, *weights.shape), X.dtype).at[y[:, None], leaves, tree].add(weights)
    return Forest(splits, n_turns, first_argmax(leaf_weights, axis=0))


@jax.jit(static_argnames="n_classes")
def forest_votes(
    forest: Forest, queries: Float[Array, "query feature"], *, n_classes: int
) -> Float[Array, "query class"]:
    """Each class's share of the trees' votes."""

    def replay(turn: Array, nodes: Int[Array, "query tree"]) -> Int[Array, "query tree"]:
        node, feature, threshold = (table[turn] for table in forest.splits)
        return jnp.where((nodes == node) & (queries[:, feature] > threshold), turn + 1, nodes)

    roots = jnp.zeros((len(queries), forest.leaf_classes.shape[1]), jnp.int32)
    leaves = lax.fori_loop(jnp.int32(0), forest.n_turns, replay, roots)
    votes = jnp.take_along_axis(forest.leaf_classes, leaves, axis=0)
    return jax.nn.one_hot(votes, n_classes, dtype=queries.dtype).mean(axis=1)


def _varying(X: Float[Array, "sample feature"], inside: Bool[Array, "sample tree"]) -> Bool[Array, "feature tree"]:
    first = X[inside.argmax(axis=0)].T
    return (inside[:, None] & (X[:, :, None] != first)).any(axis=0)


def _best_split(
    columns: _Columns,
    weights: Float[Array, "sample tree"],
    totals: Float[Array, "class tree"],
    varying: Bool[Array, "feature tree"],
    choices: Float[Array, "tried tree"],
    n_tried: int | Int[Array, ""],
) -> tuple[Int[Array, " tree"], Float[Array, " tree"]]:
    """Try random features without replacement. The one tried earlier wins a tie."""

    def try_feature(tried: Array, state: tuple[Array, ...]) -> tuple[Array, ...]:
        untried, best_purity, best_feature, best_cut = state
        counted = jnp.cumsum(untried, axis=0, dtype=jnp.int32)
        drawn = (counted <= choices[tried].astype(weights.dtype) * counted[-1]).sum(axis=0, dtype=jnp.int32)
        feature = jnp.minimum(drawn, len(untried) - 1)
        purity, cut = _best_cut(columns, weights, totals, feature)
        better = (counted[-1] > 0) & (purity > best_purity + TOLERANCE)
        return (
            untried & (jnp.arange(len(untried))[:, None] != feature),
            jnp.where(better, purity, best_purity),
            jnp.where(better, feature, best_feature),
            jnp.where(better, cut, best_cut),
        )

    zeros = jnp.zeros_like(totals[0])
    _, _, feature, cut = lax.fori_loop(
        0, n_tried, try_feature, (varying, zeros, zeros.astype(jnp.int32), zeros + jnp.inf)
    )
    return feature, cut


def _best_cut(
    columns: _Columns,
    weights: Float[Array, "sample tree"],
    totals: Float[Array, "class tree"],
    feature: Int[Array, " tree"],
) -> tuple[Float[Array, " tree"], Float[Array, " tree"]]:
    """The purest cut along each tree's feature, as its purity and a value that parts left (≤) from right."""
    classes = jnp.arange(len(totals), dtype=jnp.int32)[:, None]

    def move_left(left: Float[Array, "class tree"], sample: tuple[Array, Array]) -> tuple[Array, Array]:
        weight, label = sample
        left += jnp.where(label == classes, weight, 0)
        return left, _purity(left) + _purity(totals - left)

    sorted_weights = jnp.take_along_axis(weights, columns.samples[:, feature], axis=0, mode="promise_in_bounds")
    _, purity = lax.scan(move_left, jnp.zeros_like(totals), (sorted_weights, columns.classes[:, feature]))
    purity = jnp.where(columns.can_cut[:, feature], purity, -jnp.inf)
    return purity.max(axis=0), columns.values[first_argmax(purity, axis=0), feature]


def _purity(side: Float[Array, "class tree"]) -> Float[Array, " tree"]:
    """A side's weight × (1 − its Gini index); −∞ if it is empty."""
    # Python's sum over the few classes fuses into one loop, which XLA's reduction does not.
    weight = sum(side)
    return jnp.where(weight > 1e-6, sum(side**2) / weight, -jnp.inf)


def _midpoint(
    value: Float[Array, "sample tree"], left: Bool[Array, "sample tree"], right: Bool[Array, "sample tree"]
) -> Float[Array, " tree"]:
    below, above = jnp.where(left, value, -jnp.inf).max(axis=0), jnp.where(right, value, jnp.inf).min(axis=0)
    middle = below / 2 + above / 2
    # Between adjacent floats the middle may round up, and would then send the upper one left.
    return jnp.where(middle < above, middle, below)
