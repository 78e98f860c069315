"""The reasons to doubt the predictions of some new samples, and what `predict` does about each."""

from collections.abc import Collection, Sequence
from enum import Enum, auto
from typing import NamedTuple

import numpy as np
import pandas as pd

from arise_jax.support.errors import InputError, option
from arise_jax.support.findings import Action, Code, Finding


class Gravity(Enum):
    DOUBTED = auto()
    """The sample gets its call."""
    WITHHELD = auto()
    """It gets none, unless the user accepts the finding."""
    IMPOSSIBLE = auto()
    """There is nothing to make a call from."""


class Mark(NamedTuple):
    code: Code
    gravity: Gravity
    label: str
    """For the column `warning`. It is empty if the mark rests on the other samples of the file."""
    applies: np.ndarray
    """To which samples."""
    found: str
    advice: str

    def finding(self, samples: pd.Index, consequence: str = "") -> Finding:
        response = f"{self.advice} {consequence}".strip()
        return Finding(self.code, Action.DOUBTED, self.found, response, tuple(map(str, samples[self.applies])))

    def error(self) -> InputError:
        return InputError(f"{self.found} {self.advice}")


def marked(marks: Sequence[Mark], code: Code, n_samples: int) -> np.ndarray:
    """Which samples have a mark with that code."""
    return np.any([np.zeros(n_samples, bool), *(mark.applies for mark in marks if mark.code is code)], axis=0)


def with_labels(table: pd.DataFrame, marks: Sequence[Mark]) -> pd.DataFrame:
    """The table with the column `warning`, if any sample has a label."""
    labelled = [mark for mark in marks if mark.label]
    if not labelled:
        return table
    labels = ["; ".join(mark.label for mark in labelled if mark.applies[row]) for row in range(len(table))]
    return table.assign(warning=labels)


def withheld(marks: Sequence[Mark], samples: pd.Index, accepted: Collection[Code]) -> tuple[np.ndarray, list[Finding]]:
    """Which samples get no call, and a finding for each mark. It stops if what the user gave serves no sample."""
    is_withheld, findings = np.zeros(len(samples), bool), []
    for mark in marks:
        if mark.gravity is not Gravity.IMPOSSIBLE and mark.code in accepted:
            findings.append(mark.finding(samples).overruled())
        elif mark.gravity is Gravity.DOUBTED:
            findings.append(mark.finding(samples))
        elif mark.applies.all() and mark.code is not Code.OFF_SCALE:
            raise mark.error()
        else:
            is_withheld |= mark.applies
            overruling = f", unless you give {option('accept', mark.code.value)}" * (mark.gravity is Gravity.WITHHELD)
            findings.append(mark.finding(samples, f"Such samples get no call{overruling}."))
    return is_withheld, findings


def without_calls(table: pd.DataFrame, is_withheld: np.ndarray) -> pd.DataFrame:
    """The table with missing values for all that was predicted of those samples."""
    if not is_withheld.any():
        return table
    table = table.copy()
    for name in table.columns.difference(["standardised", "warning"]):
        # As objects, so that the other samples' classes stay whole numbers or truth values.
        column = table[name] if table[name].dtype.kind == "f" else table[name].astype(object)
        table[name] = column.mask(is_withheld)
    return table
