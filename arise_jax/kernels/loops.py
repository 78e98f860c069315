"""Loops of many short steps, with a hint to compile each as one function for the CPU, as JAX 0.12 does unasked.

Older versions would dispatch each operation of each step, which takes as long as the operation itself. A compiler that
does not know the hint gives the same results.
"""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax import lax
from jax.experimental.xla_metadata import set_xla_metadata
from jaxtyping import Array, Int


def loop_in_one_piece(n_steps: int | Int[Array, ""], step: Callable[..., Any], start: Any) -> Any:
    """`lax.fori_loop` from 0."""
    return _in_one_piece(lambda n_steps, start: lax.fori_loop(jnp.int32(0), n_steps, step, start), n_steps, start)


def scan_in_one_piece(step: Callable[..., Any], start: Any, turns: Any, *, reverse: bool = False) -> Any:
    """`lax.scan`. Its last output must be used, since that carries the hint."""
    return _in_one_piece(lambda start, turns: lax.scan(step, start, turns, reverse=reverse), start, turns)


def _in_one_piece(function: Callable[..., Any], *arguments: Any) -> Any:
    if jax.default_backend() != "cpu":
        return function(*arguments)
    (*others, last), structure = jax.tree.flatten(jax.jit(function)(*arguments))
    hinted = set_xla_metadata(last, xla_cpu_small_call="true", inlineable="false")
    return jax.tree.unflatten(structure, [*others, hinted])
