"""Sets of small numbers as bits, with the words of each set on the first axis.

Python loops over the few words, because that fuses into one pass and XLA's reductions do not.
"""

from functools import reduce

import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Bool, Int, UInt32

Bitset = UInt32[Array, "word ..."]
_WORD = 32


def singleton(number: Int[Array, "..."], n_words: int) -> Bitset:
    """The set of that one number; empty for −1."""
    starts = _WORD * lax.broadcasted_iota(jnp.int32, (n_words, *number.shape), 0)
    return jnp.uint32(1) << (number - starts).astype(jnp.uint32)


def where_true(mask: Bool[Array, "number ..."]) -> Bitset:
    """The set of the positions along the first axis that hold True."""
    n_words, rest = -(-len(mask) // _WORD), mask.shape[1:]
    whole_words = jnp.pad(mask, [(0, n_words * _WORD - len(mask))] + [(0, 0)] * len(rest))
    bits = whole_words.reshape(n_words, _WORD, *rest).astype(jnp.uint32)
    return (bits << lax.broadcasted_iota(jnp.uint32, bits.shape, 1)).sum(axis=1, dtype=jnp.uint32)


def as_mask(numbers: Bitset, size: int) -> Bool[Array, "number ..."]:
    """The inverse of `where_true`."""
    places = lax.broadcasted_iota(jnp.uint32, (1, _WORD, *numbers.shape[1:]), 1)
    return ((numbers[:, None] >> places) & 1).reshape(-1, *numbers.shape[1:])[:size] == 1


def count(numbers: Bitset) -> Int[Array, "..."]:
    return reduce(jnp.add, lax.population_count(numbers)).astype(jnp.int32)


def is_empty(numbers: Bitset) -> Bool[Array, "..."]:
    return reduce(jnp.bitwise_or, numbers) == 0


def highest(numbers: Bitset) -> Int[Array, "..."]:
    """−1 for an empty set."""
    top, end = numbers[0], jnp.int32(_WORD)
    for place, word in enumerate(numbers[1:], start=2):
        top, end = jnp.where(word != 0, word, top), jnp.where(word != 0, place * _WORD, end)
    return end - 1 - lax.clz(top).astype(jnp.int32)
