"""The best split of one node in each tree. A node is a bitset of samples.

There are two ways to the same split. A CPU visits the node's members alone, in loops as long as the node is large. A
GPU would wait for the host at each step of those, so its dense form looks at all samples at once.
"""

from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Float, Int, UInt32

from arise_jax.kernels import bitsets
from arise_jax.kernels.bitsets import Bitset
from arise_jax.kernels.ties import TOLERANCE


class ForestSamples(NamedTuple):
    """What all nodes look up. A sample's position is its place in a column's ascending order."""

    y: Int[Array, " sample"]
    weights: Float[Array, "sample tree"]
    order: Int[Array, "position feature"]
    positions: Int[Array, "sample feature"]
    n_lower: Int[Array, "position feature"]
    higher: UInt32[Array, "position word feature"]
    unequal: UInt32[Array, "sample word feature"]


class NodeSplit(NamedTuple):
    feature: Int[Array, " tree"]
    cut: Int[Array, "2 tree"]
    """The positions on either side of the cut; −1 if no feature varies in the node."""
    totals: Float[Array, "class tree"]


class _Listed(NamedTuple):
    """The first `n_steps` rows of `samples` list a node's members, and −1 where it has run out of them."""

    samples: Int[Array, "step tree"]
    n_steps: Int[Array, ""]
    totals: Float[Array, "class tree"]


_Cut = tuple[Float[Array, " tree"], Int[Array, "2 tree"]]
"""The purest cut along each tree's feature, and of equals the lowest: its purity, and its two positions."""


def look_up(table: Array, *index: Any) -> Array:
    """Indexing without the cost of wrapping: −1 reads the first entry."""
    return table.at[index].get(mode="clip", wrap_negative_indices=False)


def _cell(table: Array, row: Array, column: Array) -> Array:
    """One flat index is faster than two. Row −1 reads the first entry."""
    return look_up(table.ravel(), row * table.shape[1] + column)


def prepare(
    X: Float[Array, "sample feature"],
    y: Int[Array, " sample"],
    weights: Float[Array, "sample tree"],
    order: Int[Array, "position feature"],
    n_words: int,
) -> ForestSamples:
    def visit(state: tuple[Array, ...], position: tuple[Array, Array]) -> tuple[tuple[Array, ...], Bitset]:
        (previous, seen, passed), (value, sample) = state, position
        passed = jnp.where(value != previous, seen, passed)
        return (value, seen | bitsets.singleton(sample, n_words), passed), passed

    ascending, features = jnp.take_along_axis(X, order, axis=0), jnp.arange(X.shape[1], dtype=jnp.int32)
    nobody = bitsets.singleton(jnp.full_like(features, -1), n_words)
    start: tuple[Array, ...] = X[0], nobody, nobody
    lower, higher = (lax.scan(visit, start, (ascending, order), reverse=back)[1] for back in (False, True))
    positions = jnp.zeros_like(order).at[order, features].set(jnp.arange(len(X), dtype=jnp.int32)[:, None])
    unequal = jnp.take_along_axis(lower | higher, positions[:, None], axis=0, mode="clip")
    return ForestSamples(y, weights, order, positions, bitsets.count(lower.swapaxes(0, 1)), higher, unequal)


def best_split(
    training: ForestSamples,
    members: UInt32[Array, "word tree"],
    choices: Float[Array, "tried tree"],
    n_tried: int | Int[Array, ""],
    *,
    n_classes: int,
    dense: bool,
) -> NodeSplit:
    """Features that vary are tried at random, without replacement. The one tried earlier wins a tie."""
    unequal = look_up(training.unequal, bitsets.highest(members)).swapaxes(0, 1)
    # The barrier keeps XLA from transposing the words, which are many more than the answers.
    varying = lax.optimization_barrier(~bitsets.is_empty(members[..., None] & unequal)).T
    none = jnp.full(members.shape[1], -1, jnp.int32)
    if dense:
        weights = training.weights * bitsets.as_mask(members, len(training.y))
        totals = jax.nn.one_hot(training.y, n_classes, dtype=weights.dtype).T @ weights
        best_cut = partial(_best_cut_at_once, training, weights, totals)
        counted = jnp.cumsum(varying, axis=0, dtype=jnp.int32)
    else:
        listed = _list_members(training, members, n_classes)
        totals, best_cut = listed.totals, partial(_best_cut_in_steps, training, listed, len(members))
        # A scan, because XLA's cumsum is several times slower on the CPU.
        _, counted = lax.scan(lambda total, row: (total + row, total + row), none + 1, varying)

    def try_feature(tried: Array, state: tuple[Array, ...]) -> tuple[Array, ...]:
        counted, best_purity, best_feature, chosen_cut = state
        drawn = (counted <= choices[tried].astype(best_purity.dtype) * counted[-1]).sum(axis=0, dtype=jnp.int32)
        feature = jnp.minimum(drawn, len(counted) - 1)
        purity, cut = best_cut(feature)
        better = (tried < n_tried) & (counted[-1] > 0) & (purity > best_purity + TOLERANCE)
        return (
            counted - (jnp.arange(len(counted), dtype=jnp.int32)[:, None] >= feature),
            jnp.where(better, purity, best_purity),
            jnp.where(better, feature, best_feature),
            jnp.where(better, cut, chosen_cut),
        )

    start = counted, jnp.zeros_like(totals[0]), none + 1, jnp.stack([none, none])
    # A fixed number of turns spares a GPU the wait for the host.
    n_turns = len(choices) if dense else jnp.int32(n_tried)
    _, _, feature, cut = lax.fori_loop(0, n_turns, try_feature, start)
    return NodeSplit(feature, cut, totals)


def _best_cut_at_once(
    training: ForestSamples,
    weights: Float[Array, "sample tree"],
    totals: Float[Array, "class tree"],
    feature: Int[Array, " tree"],
) -> _Cut:
    """`weights` are 0 outside the node."""
    n_samples, samples = len(weights), look_up(training.order, slice(None), feature)
    weight = jnp.take_along_axis(weights, samples, axis=0, mode="clip")
    classes = jnp.arange(len(totals), dtype=jnp.int32)[:, None, None]
    left = jnp.cumsum(jnp.where(look_up(training.y, samples) == classes, weight, 0), axis=1)
    purity = _purity(left) + _purity(totals[:, None] - left)

    position = jnp.arange(n_samples, dtype=jnp.int32)[:, None]
    from_here = lax.cummin(jnp.where(weight > 0, position, n_samples), axis=0, reverse=True)
    following = jnp.vstack([from_here[1:], jnp.full_like(feature, n_samples)])
    parts = (weight > 0) & (following < n_samples) & (position < look_up(training.n_lower, following, feature))

    best = jnp.where(parts, purity, 0).max(axis=0)
    lowest = jnp.where(parts & (purity > best - TOLERANCE), position, n_samples).min(axis=0)
    cut = jnp.stack([lowest, look_up(following, lowest, jnp.arange(len(feature), dtype=jnp.int32))])
    return best, jnp.where(lowest < n_samples, cut, -1)


def _list_members(training: ForestSamples, members: UInt32[Array, "word tree"], n_classes: int) -> _Listed:
    # Here and below, the loop's state holds the sample to come. XLA would otherwise find it again for each use.
    def take(step: Array, state: tuple[Array, ...]) -> tuple[Array, ...]:
        waiting, sample, samples, totals = state
        waiting ^= bitsets.singleton(sample, len(waiting))
        samples = lax.dynamic_update_index_in_dim(samples, sample, step, axis=0, allow_negative_indices=False)
        return waiting, bitsets.highest(waiting), samples, totals + _mass(training, sample, n_classes)

    n_steps, totals = bitsets.count(members).max(), jnp.zeros((n_classes, members.shape[1]), training.weights.dtype)
    start = members, bitsets.highest(members), jnp.zeros(training.weights.shape, jnp.int32), totals
    *_, samples, totals = lax.fori_loop(jnp.int32(0), n_steps, take, start)
    return _Listed(samples, n_steps, totals)


def _best_cut_in_steps(training: ForestSamples, node: _Listed, n_words: int, feature: Int[Array, " tree"]) -> _Cut:
    """Marking the members' positions in a bitset sorts them."""

    def mark(step: Array, positions: Bitset) -> Bitset:
        sample = lax.dynamic_index_in_dim(node.samples, step, keepdims=False, allow_negative_indices=False)
        position = jnp.where(sample >= 0, _cell(training.positions, sample, feature), -1)
        return positions | bitsets.singleton(position, n_words)

    def move_right(_: Array, state: tuple[Array, ...]) -> tuple[Array, ...]:
        waiting, position, previous, right, best, below, above = state
        purity = _purity(right) + _purity(node.totals - right)
        parts = (position >= 0) & (position < _cell(training.n_lower, previous, feature))
        better = parts & (purity > best - TOLERANCE)
        waiting ^= bitsets.singleton(position, n_words)
        return (
            waiting,
            bitsets.highest(waiting),
            position,
            right + _mass(training, _cell(training.order, position, feature), len(right)),
            jnp.where(better, purity, best),
            jnp.where(better, position, below),
            jnp.where(better, previous, above),
        )

    positions = lax.fori_loop(jnp.int32(0), node.n_steps, mark, jnp.zeros((n_words, len(feature)), jnp.uint32))
    none, empty = jnp.full_like(feature, -1), jnp.zeros_like(node.totals)
    start = positions, bitsets.highest(positions), none, empty, empty[0], none, none
    *_, purity, below, above = lax.fori_loop(jnp.int32(0), node.n_steps, move_right, start)
    return purity, jnp.stack([below, above])


def _mass(training: ForestSamples, sample: Int[Array, " tree"], n_classes: int) -> Float[Array, "class tree"]:
    weight = jnp.where(sample >= 0, _cell(training.weights, sample, jnp.arange(len(sample), dtype=jnp.int32)), 0)
    return jnp.where(look_up(training.y, sample) == jnp.arange(n_classes, dtype=jnp.int32)[:, None], weight, 0)


def _purity(side: Float[Array, "class *rest"]) -> Float[Array, "*rest"]:
    """A side's weight × (1 − its Gini index)."""
    # Python's sum over the few classes fuses into one loop, which XLA's reduction does not.
    return jnp.divide(sum(side**2), sum(side))
