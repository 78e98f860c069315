"""Pieces of error messages."""

from collections.abc import Iterable

import numpy as np


def some(items: Iterable[object], shown: int = 5) -> str:
    """The first few items, quoted as Python would, and a count of the rest."""
    listed = [item.item() if isinstance(item, np.generic) else item for item in items]
    rest = f" and {len(listed) - shown} more" if len(listed) > shown else ""
    return ", ".join(map(repr, listed[:shown])) + rest


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}" + ("" if number == 1 else "es" if noun.endswith("s") else "s")
