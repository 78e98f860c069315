"""Knowing a sample again by its values."""

import hashlib
from collections.abc import Iterable

import numpy as np


def rounded_texts(values: np.ndarray) -> np.ndarray:
    """With so few digits that writing the values to a file, and reading them again, seldom changes them."""
    return np.char.mod("%.3e", values + 0.0)  # adding 0.0 makes −0.0 the same as 0.0


def digest(texts: Iterable[str]) -> str:
    return hashlib.sha256(" ".join(texts).encode()).hexdigest()[:12]
