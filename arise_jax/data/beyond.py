"""Values beyond a limit of the assay. What marks them is in the numbers, and so outlasts any slicing or joining.

Where the limit is given, as in "<0.5", the value lies a hair beyond it. That changes no result, but tells it from an
outlier, from a code for a missing value, and from a sample in other units.

Where it is not, as in "<LOD" or qPCR's "Undetermined", the value is only low or high. It then has a stand-in: a round
number whose last bits mark its side, much as R marks NA in the bits of a NaN. Each training set moves the stand-ins
just beyond its own measurements, and a model remembers where. So no result depends on a stand-in's number in its file.
"""

from typing import NamedTuple, Self

import numpy as np

from arise_jax.support.schema import Vector

LOW, HIGH = -1, 1
NO_CT = 2
"""The mark of qPCR's own words, such as "Undetermined". It is `HIGH`, and also says that the values are Ct."""
# A stand-in has 9 significant bits. The other 44 are its mark, which adds less than 1e-10 of its size.
_SIGNIFICANT_BITS, _MARK_BITS = 9, 44
_LOW_MARK, _HIGH_MARK, _NO_CT_BIT = 0x2B6D8, 0x4D358, 0x80000
# The last 4 bits are not compared, since a mean or a parser may change them. One measurement in 3e11 looks marked.
_COMPARED = 2**_MARK_BITS - 2**4 - _NO_CT_BIT
# It stands for 0, which has no bits to mark, and which may be a missing value.
_NEARLY_ZERO = 2.0**-100
_CELLS_AT_ONCE = 2**16
HAIR = 1e-13
"""The share of a limit by which a value lies beyond it."""
_DIGITS_OF_LIMIT = 8


def just_beyond(limit: float, side: int) -> float:
    return limit + side * HAIR * abs(limit)


def sides_at_limit(values: np.ndarray) -> np.ndarray:
    """`LOW` or `HIGH` for each value that lies `just_beyond` a round number, and 0 for any other."""
    with np.errstate(all="ignore"):  # of zeros and gaps
        digits = values / 10 ** (np.floor(np.log10(np.abs(values))) + 1 - _DIGITS_OF_LIMIT)
        hairs = (digits - np.round(digits)) / np.abs(digits) / HAIR
    return np.where(np.abs(np.abs(hairs) - 1) < 0.02, np.sign(hairs), 0)


def marked(values: np.ndarray | float, sides: np.ndarray | int) -> np.ndarray:
    """The values, with stand-ins of about their size wherever `sides` is not 0. A gap stays one."""
    is_marked = np.not_equal(sides, 0) & np.isfinite(values)
    if not is_marked.any():
        return np.asarray(values)
    fractions, exponents = np.frexp(np.where(is_marked, values, 0.0))
    rounded = np.ldexp(np.round(np.ldexp(fractions, _SIGNIFICANT_BITS)), exponents - _SIGNIFICANT_BITS)
    bits = np.where(rounded == 0, _NEARLY_ZERO, rounded).view(np.int64)
    marks = np.where(np.equal(sides, LOW), _LOW_MARK, _HIGH_MARK) | np.equal(sides, NO_CT) * _NO_CT_BIT
    stand_ins = np.asarray(bits | marks).view(np.float64)
    return np.where(is_marked, stand_ins, values)


def sides_of(values: np.ndarray) -> np.ndarray:
    """`LOW` or `HIGH` for each stand-in, and 0 for any other value."""
    marks = np.asarray(values, np.float64).view(np.int64) & _COMPARED
    return (marks == _HIGH_MARK & _COMPARED).astype(np.int8) - (marks == _LOW_MARK & _COMPARED)


def marks_of(values: np.ndarray) -> np.ndarray:
    """As `sides_of`, but with `NO_CT` where a file had such a word. Only values as they were read have that mark."""
    sides = sides_of(values)
    return np.where((sides == HIGH) & (np.asarray(values, np.float64).view(np.int64) & _NO_CT_BIT > 0), NO_CT, sides)


def keeping_marks(computed: np.ndarray, given: np.ndarray) -> np.ndarray:
    """What was computed from each of the `given` values, as a stand-in where that was one."""
    return marked(computed, sides_of(given)) if has_stand_ins(given) else computed


def has_stand_ins(values: np.ndarray) -> bool:
    """It looks at a few rows at a time, since the matrix may fill most of the memory."""
    if not isinstance(values, np.ndarray) or values.dtype != np.float64:
        return False
    rows = values.T if values.strides[0] < values.strides[-1] else values
    step = 1 + _CELLS_AT_ONCE * len(rows) // max(1, rows.size)
    return any(sides_of(rows[start : start + step]).any() for start in range(0, len(rows), step))


def measured(values: np.ndarray) -> np.ndarray:
    """The values with gaps in the place of stand-ins."""
    return np.where(sides_of(values) == 0, values, np.nan) if has_stand_ins(values) else values


def unmarked(values: np.ndarray) -> np.ndarray:
    """The values with plain round numbers in the place of stand-ins."""
    if not has_stand_ins(values):
        return values
    rounded = (values.view(np.int64) >> _MARK_BITS << _MARK_BITS).view(np.float64)
    return np.where(sides_of(values) == 0, values, np.where(rounded == _NEARLY_ZERO, 0, rounded))


class StandIns(NamedTuple):
    """The number that a low value of each feature counts as, and that of a high one."""

    low: Vector
    high: Vector

    @classmethod
    def of(cls, values: np.ndarray) -> Self:
        """One or two standard deviations beyond the measurements. They are round, and so show no sample's value."""
        known = measured(values)
        is_known = np.isfinite(known)
        # A feature without any measurement is taken as 0 throughout.
        known = np.where(is_known, known, np.where(is_known.any(axis=0), np.nan, 0))
        lowest, highest = np.fmin.reduce(known), np.fmax.reduce(known)
        without_spread = np.where(highest != 0, np.abs(highest) / 2, 1)
        spreads = np.where(highest > lowest, np.nanstd(known, axis=0), without_spread)
        # A finer step would be lost when the number is marked.
        finest = np.maximum(-lowest, highest) * 2.0 ** (2 - _SIGNIFICANT_BITS)
        steps = 2 ** np.round(np.log2(np.maximum(spreads, finest)))
        low, high = (np.floor(lowest / steps) - 1) * steps, (np.ceil(highest / steps) + 1) * steps
        # An amount cannot be negative.
        return cls(np.where(lowest >= 0, np.maximum(low, 0), low), high)

    def apply(self, values: np.ndarray) -> np.ndarray:
        """The values with these stand-ins in the place of their own."""
        if not has_stand_ins(values):
            return values
        sides = sides_of(values)
        return marked(np.select([sides == LOW, sides == HIGH], [self.low, self.high], values), sides)


def placed(values: np.ndarray, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
    """The matrix with the stand-ins that those rows teach. It is copied only if it has any."""
    return StandIns.of(values[rows]).apply(values) if has_stand_ins(values) else values


def in_order(values: np.ndarray, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
    """As `placed`, but a stand-in that already lies beyond the measurements stays, as a Ct of 40 does."""
    if not has_stand_ins(values):
        return values
    known, plain = measured(values[rows]), unmarked(values)
    is_among = np.where(sides_of(values) == LOW, plain > np.fmin.reduce(known), plain < np.fmax.reduce(known))
    return np.where(is_among, marked(placed(values, rows), marks_of(values)), values)
