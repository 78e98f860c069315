"""What an instrument's or a program's own quality control says of a file's values."""

from enum import Enum, auto
from typing import NamedTuple

import numpy as np


class Verdict(Enum):
    """What the maker's manual says of the values that a check marks. They are applied in this order."""

    CONTROL = auto()
    """Their samples are no part of the study."""
    UNFIT_FEATURE = auto()
    """Their features are not meant for analysis. A model that has one still reads it."""
    FAILED = auto()
    """They are not to be used."""
    WARNED = auto()
    """They may be used with care."""


class Check(NamedTuple):
    """`marked` has the rows and columns of a table's body or of a stored matrix. In a long table it has one column.

    `reason` names the maker and the flag, as the subject of "marks 2 samples".
    """

    marked: np.ndarray
    verdict: Verdict
    reason: str

    def of_rows(self, kept: np.ndarray) -> "Check":
        return self._replace(marked=self.marked[kept])

    def of_columns(self, kept: np.ndarray) -> "Check":
        return self._replace(marked=self.marked[:, kept])
