"""A random forest whose trees grow in lockstep, side by side on the last axis of every array.

Each turn splits the largest impure node of every tree, so the turns get cheaper together. The left child keeps the
node's number and the right child of turn t is node t + 1, so a tree is just its list of splits, and a sample finds its
leaf by replaying them.
"""

from typing import NamedTuple, TypeVar

import equinox as eqx
import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Float, Int, UInt32

from arise_jax.kernels import bitsets
from arise_jax.kernels.portable import in_full_precision
from arise_jax.kernels.splitting import best_split, look_up, prepare
from arise_jax.kernels.ties import first_of_best

_Tables = TypeVar("_Tables")


class Splits(NamedTuple):
    """The samples of `node` move right if `feature` exceeds `threshold`. Node −1 stands for no split."""

    node: Int[Array, "*turn tree"]
    feature: Int[Array, "*turn tree"]
    threshold: Float[Array, "*turn tree"]


class Forest(eqx.Module):
    splits: Splits
    n_turns: Int[Array, ""]
    leaf_classes: Int[Array, "node tree"]


class _Leaves(NamedTuple):
    """`urgency` is an impure leaf's size × the number of samples + its own number, and 0 for a settled one."""

    members: UInt32[Array, "*node word tree"]
    urgency: Int[Array, "*node tree"]
    label: Int[Array, "*node tree"]


@jax.jit(static_argnames=("n_classes", "dense"))
@in_full_precision
def grow_forest(
    X: Float[Array, "sample feature"],
    y: Int[Array, " sample"],
    weights: Float[Array, "sample tree"],
    choices: Float[Array, "sample tried tree"],
    n_tried: int | Int[Array, ""],
    *,
    n_classes: int,
    order: Int[Array, "sample feature"] | None = None,
    dense: bool | None = None,
) -> Forest:
    """Grow Gini trees to purity.

    `weights` is each sample's bootstrap count times its class weight, and 0 for padding. `choices` are uniform
    numbers in [0, 1) that pick the `n_tried` features of each turn among those that vary in the node. `order` is
    `argsort(X, axis=0)`, for callers who have it already. `dense` picks the form for a GPU, which grows the same trees
    without inner loops that depend on the data; by default it is used unless JAX's default device is a CPU.
    """
    dense = jax.default_backend() != "cpu" if dense is None else dense
    order = (jnp.argsort(X, axis=0) if order is None else order).astype(jnp.int32)
    roots, other_class = bitsets.where_true(weights > 0), bitsets.where_true(y[:, None] != y)
    training, tree = prepare(X, y, weights, order, len(roots)), jnp.arange(weights.shape[1], dtype=jnp.int32)

    def leaf(number: Array | int, members: UInt32[Array, "word tree"]) -> _Leaves:
        someone = bitsets.highest(members)
        is_pure = bitsets.is_empty(members & look_up(other_class, slice(None), someone))
        urgency = jnp.where(is_pure, 0, bitsets.count(members).astype(int) * len(X) + number)
        return _Leaves(members, urgency, look_up(y, someone).astype(jnp.int32))

    def split_one_node(state: tuple[Array, Array, _Leaves, Splits]) -> tuple[Array, Array, _Leaves, Splits]:
        turn, urgency, leaves, splits = state
        number = (urgency % len(X)).astype(jnp.int32)
        members = jnp.where(urgency > 0, look_up(leaves.members, number, slice(None), tree).T, 0)
        feature, cut, totals = best_split(training, members, choices[turn], n_tried, n_classes=n_classes, dense=dense)
        found = cut[0] >= 0
        right = jnp.where(found, members & look_up(training.higher, cut[0], slice(None), feature).T, 0)
        left = leaf(number, members ^ right)
        # A node that no feature can split settles on its heaviest class. A finished tree writes out of bounds.
        label, target = first_of_best(totals, axis=0), jnp.where(urgency > 0, number, len(X))
        leaves = _Leaves(
            leaves.members.at[target, :, tree].set(left.members.T, mode="drop"),
            leaves.urgency.at[target, tree].set(jnp.where(found, left.urgency, 0), mode="drop"),
            leaves.label.at[target, tree].set(jnp.where(found, left.label, label), mode="drop"),
        )
        leaves = _with_row(leaves, turn + 1, leaf(turn + 1, right))
        threshold = _midpoint(*look_up(X, look_up(order, cut, feature), feature))
        splits = _with_row(splits, turn, Splits(jnp.where(found, number, -1), feature, threshold))
        return turn + 1, leaves.urgency.max(axis=0), leaves, splits

    root, zeros = leaf(0, roots), jnp.zeros(weights.shape, jnp.int32)
    leaves = jax.tree.map(lambda row: jnp.zeros((len(X), *row.shape), row.dtype).at[0].set(row), root)
    start = jnp.int32(0), root.urgency, leaves, Splits(zeros - 1, zeros, jnp.zeros_like(weights))
    n_turns, _, leaves, splits = lax.while_loop(lambda state: state[1].any(), split_one_node, start)
    return Forest(splits, n_turns, leaves.label)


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


def _with_row(tables: _Tables, number: Int[Array, ""], rows: _Tables) -> _Tables:
    return jax.tree.map(lambda table, row: table.at[number].set(row), tables, rows)


def _midpoint(below: Float[Array, " tree"], above: Float[Array, " tree"]) -> Float[Array, " tree"]:
    middle = below / 2 + above / 2
    # Between adjacent floats the middle may round up, and would then send the upper one left.
    return jnp.where(middle < above, middle, below)
