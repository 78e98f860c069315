"""Each new array shape costs a compilation, so sizes are rounded up to a few."""

import numpy as np

FEATURE_UNIT = 64


def padded_size(size: int, unit: int) -> int:
    """Round up to a multiple of `unit`; large sizes to one of eight steps per doubling."""
    step = max(unit, 2 ** (size.bit_length() - 4))
    return -(-size // step) * step


def padded_samples(n_samples: int) -> int:
    return max(32, padded_size(n_samples, 8))


def pad(array: np.ndarray, shape: tuple[int, ...], fill: float = 0) -> np.ndarray:
    padded = np.full(shape, fill, array.dtype) if fill else np.zeros(shape, array.dtype)
    padded[tuple(map(slice, array.shape))] = array
    return padded
