"""Features that must be in the panel, and features that must not."""

from collections.abc import Callable, Iterable
from difflib import get_close_matches
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from arise_jax.support.messages import InputError, counted, some


class Constraints(NamedTuple):
    """Positions among X's columns. `included` keeps the user's order."""

    included: np.ndarray
    excluded: np.ndarray


def resolve_constraints(include: Any, exclude: Any, labels: Callable[[], np.ndarray], panel_size: int) -> Constraints:
    if include is None and exclude is None:
        return Constraints(np.zeros(0, np.intp), np.zeros(0, np.intp))
    names = labels()
    included, excluded = positions_of("include", include, names), positions_of("exclude", exclude, names)
    if len(both := np.intersect1d(included, excluded)):
        raise InputError(f"{some(names[both])} is in both include and exclude. Take it out of one of them.")
    if len(included) > panel_size:
        raise InputError(
            f"include names {counted(len(included), 'feature')}, but the panel holds only {panel_size}. "
            "Ask for a larger panel, or include fewer."
        )
    if len(excluded) == len(names):
        raise InputError("exclude names every feature. Leave some to choose from.")
    return Constraints(included, excluded)


def positions_of(argument: str, given: Any, names: np.ndarray) -> np.ndarray:
    if given is None:
        return np.zeros(0, np.intp)
    items = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    if any(isinstance(item, bool | np.bool_) for item in items):
        raise InputError(f"{argument} must list names or positions, not a mask. Use numpy.flatnonzero(mask).")
    position = {name: number for number, name in enumerate(names)}
    # Where the names are numbers, such as Entrez IDs, a number is never a position.
    if not any(isinstance(name, Integral) for name in position):
        position |= {number: number for number in range(len(names))}
    if unknown := [item for item in items if item not in position]:
        by_spelling = {str(name).casefold(): name for name in names[:50_000]}
        close = [by_spelling[one] for one in get_close_matches(str(unknown[0]).casefold(), by_spelling)]
        hint = f"Did you mean {some(close)}?" if close else f"X's features are {some(names)}."
        raise InputError(f"{argument} names {some(unknown)}, which X does not have. {hint}")
    return np.array(list(dict.fromkeys(position[item] for item in items)), np.intp)
