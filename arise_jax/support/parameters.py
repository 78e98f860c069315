"""Checks of single parameters, made when `fit` is called."""

import math
from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any

import numpy as np

from arise_jax.support.messages import InputError, option

RandomState = int | np.random.Generator | np.random.RandomState | None


def check_count(name: str, value: Any, least: int = 1) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} must be a whole number of at least {least}, not {value!r}.")


def check_counts(name: str, values: Any, least: int = 1) -> None:
    if not isinstance(values, Sequence | np.ndarray) or len(values) == 0:
        raise InputError(f"{name} must be a list of one or more whole numbers, not {values!r}.")
    for value in values:
        check_count(f"Each of {name}", value, least)


def check_jobs(n_jobs: Any) -> None:
    if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
        raise InputError(f"{option('n_jobs')} must be a number of processes, or -1 for every core, not {n_jobs!r}.")


def check_number(name: str, value: Any, *, most: float = math.inf, zero: bool = False) -> None:
    """Require a finite number above 0, or 0 itself where `zero` allows it."""
    if isinstance(value, Real) and math.isfinite(value) and 0 <= float(value) <= most and (zero or value != 0):
        return
    bounds = ("of at least 0" if zero else "above 0") + (f" and at most {most}" if most < math.inf else "")
    raise InputError(f"{name} must be a number {bounds}, not {value!r}.")


def random_generator(random_state: RandomState) -> np.random.Generator:
    try:
        return np.random.default_rng(random_state)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"random_state must be a whole number of at least 0, a NumPy generator or None, not {random_state!r}."
        ) from error


def draw_seed(rng: np.random.Generator) -> int:
    """A seed that scikit-learn accepts too."""
    return int(rng.integers(2**32))
