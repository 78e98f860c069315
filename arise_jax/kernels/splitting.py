"""The best split of one node in each tree. A node is a bitset of samples, and only its members are visited."""

from typing import Any, NamedTuple

import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Float, Int, UInt32

from arise_jax.kernels import bitsets
from arise_jax.kernels.bitsets import Bitset
from arise_jax.kernels.ties import TOLERANCE


class Training(NamedTuple):
    """What all nodes look up. A sample's position is its place in a column's ascending order."""

    y: Int[Array, " sample"]
    weights: Float[Array, "sample tree"]
    order: Int[Array, "position feature"]
    positions: Int[Array, "sample feature"]
    n_lower: Int[Array, "position feature"]
    higher: UInt32[Array, "position word feature"]
    unequal: UInt32[Array, "sample word feature"]


class Node(NamedTuple):
    """The first `n_steps` rows of `samples` list the members, and −1 where a node has run out of them."""

    members: UInt32[Array, "word tree"]
    samples: Int[Array, "step tree"]
    n_steps: Int[Array, ""]
    totals: Float[Array, "class tree"]


def look_up(table: Array, *index: Any) -> Array:
    """Indexing without the cost of wrapping: −1 reads the first entry."""
    return table.at[index].get(mode="clip", wrap_negative_indices=False)


def prepare(
    X: Float[Array, "sample feature"],
    y: Int[Array, " sample"],
    weights: Float[Array, "sample tree"],
    order: Int[Array, "position feature"],
    n_words: int,
) -> Training:
    def visit(state: tuple[Array, ...], position: tuple[Array, Array]) -> tuple[tuple[Array, ...], Bitset]:
        (previous, seen, passed), (value, sample) = state, position
        passed = jnp.where(value != previous, seen, passed)
        return (value, seen | bitsets.only(sample, n_words), passed), passed

    ascending, features = jnp.take_along_axis(X, order, axis=0), jnp.arange(X.shape[1], dtype=jnp.int32)
    nobody = bitsets.only(jnp.full_like(features, -1), n_words)
    start: tuple[Array, ...] = X[0], nobody, nobody
    lower, higher = (lax.scan(visit, start, (ascending, order), reverse=back)[1] for back in (False, True))
    positions = jnp.zeros_like(order).at[order, features].set(jnp.arange(len(X), dtype=jnp.int32)[:, None])
    unequal = jnp.take_along_axis(lower | higher, positions[:, None], axis=0, mode="clip")
    return Training(y, weights, order, positions, bitsets.count(lower.swapaxes(0, 1)), higher, unequal)


def list_members(training: Training, members: UInt32[Array, "word tree"], n_classes: int) -> Node:
    def take(step: Array, state: tuple[Array, ...]) -> tuple[Array, ...]:
        waiting, samples, totals = state
        sample = bitsets.highest(waiting)
        waiting ^= bitsets.only(sample, len(waiting))
        return waiting, samples.at[step].set(sample), totals + _mass(training, sample, n_classes)

    n_steps, totals = bitsets.count(members).max(), jnp.zeros((n_classes, members.shape[1]), training.weights.dtype)
    start = members, jnp.zeros(training.weights.shape, jnp.int32), totals
    _, samples, totals = lax.fori_loop(jnp.int32(0), n_steps, take, start)
    return Node(members, samples, n_steps, totals)


def best_split(
    training: Training, node: Node, choices: Float[Array, "tried tree"], n_tried: int | Int[Array, ""]
) -> tuple[Int[Array, " tree"], Int[Array, "2 tree"]]:
    """The feature, and the positions on either side of its cut; −1 if no feature varies in the node.

    Features that vary are tried at random, without replacement. The one tried earlier wins a tie.
    """

    def try_feature(tried: Array, state: tuple[Array, ...]) -> tuple[Array, ...]:
        counted, best_purity, best_feature, best_cut = state
        drawn = (counted <= choices[tried].astype(best_purity.dtype) * counted[-1]).sum(axis=0, dtype=jnp.int32)
        feature = jnp.minimum(drawn, len(counted) - 1)
        purity, cut = _best_cut(training, node, feature)
        better = (counted[-1] > 0) & (purity > best_purity + TOLERANCE)
        return (
            counted - (jnp.arange(len(counted), dtype=jnp.int32)[:, None] >= feature),
            jnp.where(better, purity, best_purity),
            jnp.where(better, feature, best_feature),
            jnp.where(better, cut, best_cut),
        )

    unequal = look_up(training.unequal, node.samples[0]).transpose(1, 2, 0)
    varying = ~bitsets.is_empty(node.members[:, None] & unequal)
    none = jnp.full_like(node.samples[0], -1)
    # A scan, because XLA's cumsum is several times slower on the CPU.
    _, counted = lax.scan(lambda total, row: (total + row, total + row), none + 1, varying)
    start = counted, jnp.zeros_like(node.totals[0]), none + 1, jnp.stack([none, none])
    _, _, feature, cut = lax.fori_loop(0, n_tried, try_feature, start)
    return feature, cut


def _best_cut(
    training: Training, node: Node, feature: Int[Array, " tree"]
) -> tuple[Float[Array, " tree"], Int[Array, "2 tree"]]:
    """The purest cut along each tree's feature; of equals, the lowest. Marking positions in a bitset sorts them."""
    n_words = len(node.members)

    def mark(step: Array, positions: Bitset) -> Bitset:
        sample = node.samples[step]
        position = jnp.where(sample >= 0, look_up(training.positions, sample, feature), -1)
        return positions | bitsets.only(position, n_words)

    def move_right(_: Array, state: tuple[Array, ...]) -> tuple[Array, ...]:
        waiting, position, previous, right, best, cut = state
        purity = _purity(right) + _purity(node.totals - right)
        parts = (position >= 0) & (position < look_up(training.n_lower, previous, feature))
        better = parts & (purity > best - TOLERANCE)
        waiting ^= bitsets.only(position, n_words)
        return (
            waiting,
            bitsets.highest(waiting),
            position,
            right + _mass(training, look_up(training.order, position, feature), len(right)),
            jnp.where(better, purity, best),
            jnp.where(better, jnp.stack([position, previous]), cut),
        )

    positions = lax.fori_loop(jnp.int32(0), node.n_steps, mark, jnp.zeros_like(node.members))
    none, empty = jnp.full_like(feature, -1), jnp.zeros_like(node.totals)
    start = positions, bitsets.highest(positions), none, empty, empty[0], jnp.stack([none, none])
    *_, purity, cut = lax.fori_loop(jnp.int32(0), node.n_steps, move_right, start)
    return purity, cut


def _mass(training: Training, sample: Int[Array, " tree"], n_classes: int) -> Float[Array, "class tree"]:
    weight = jnp.where(sample >= 0, look_up(training.weights, sample, jnp.arange(len(sample), dtype=jnp.int32)), 0)
    return jnp.where(look_up(training.y, sample) == jnp.arange(n_classes, dtype=jnp.int32)[:, None], weight, 0)


def _purity(side: Float[Array, "class tree"]) -> Float[Array, " tree"]:
    """A side's weight × (1 − its Gini index)."""
    # Python's sum over the few classes fuses into one loop, which XLA's reduction does not.
    return jnp.divide(sum(side**2), sum(side))
