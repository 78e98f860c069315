"""Measuring features against others of the same sample: a few reference features, or all common ones (CLR).

What these need, such as the reference features themselves, is learned from a training set, and without the outcome.
"""

from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from arise_jax.data.values import mean_of_known, significant
from arise_jax.support.messages import InputError, option
from arise_jax.support.schema import Positions, Vector

Kind: TypeAlias = Literal["ratio", "difference", "clr"]
"""Reference features divide counts and intensities, and are subtracted from values that are logarithms already."""

_N_REFERENCES = 5
# A report prints these numbers, and must print them whole.
_FLOOR_DIGITS, _LEVEL_DECIMALS = 2, 3


class Normalising(NamedTuple):
    """How one block is to be normalised."""

    kind: Kind
    columns: np.ndarray
    named: np.ndarray | None = None
    """The user's reference features. Without them, each training set chooses its own."""

    def learn(self, training: np.ndarray, is_common: np.ndarray) -> "Normaliser":
        """`training` has all columns of the training rows, of which `is_common` marks those that may take part."""
        if self.kind == "clr":
            reference = self.columns[is_common[self.columns]]
            shares = _shares(training[:, reference], training[:, reference])
            # A zero counts as half the smallest share that was seen.
            least = np.array([shares.min(initial=1, where=shares > 0)])
            return Normaliser(self.kind, reference, significant(least / 2, _FLOOR_DIGITS))
        reference = self._most_stable(training) if self.named is None else self.named
        levels = mean_of_known(_logarithms(self.kind, training[:, reference]), axis=0)
        if np.isnan(levels).any():
            raise InputError(f"A feature of {option('reference')} is 0 or missing in all samples of a training set.")
        return Normaliser(self.kind, reference, levels.round(_LEVEL_DECIMALS))

    def _most_stable(self, training: np.ndarray) -> np.ndarray:
        """Of the features that every sample has, those that vary least about their sample's mean level."""
        logarithms = _logarithms(self.kind, training[:, self.columns])
        logarithms = logarithms[~np.isnan(logarithms).all(axis=1)]
        is_candidate = ~np.isnan(logarithms).any(axis=0) & (logarithms != logarithms[:1]).any(axis=0)
        if is_candidate.sum() < _N_REFERENCES or len(self.columns) <= _N_REFERENCES:
            raise InputError(
                f"{option('reference', 'auto')} needs {_N_REFERENCES} features that are measured in every sample, and "
                f"more beside them, but there are {is_candidate.sum()}. Name the reference features, or for sparse "
                f"counts use {option('transform', 'clr')}."
            )
        candidates = logarithms[:, is_candidate]
        deviations = candidates - candidates.mean(axis=0)
        spreads = (deviations - np.median(deviations, axis=1, keepdims=True)).std(axis=0)
        return np.sort(self.columns[is_candidate][np.argsort(spreads, kind="stable")[:_N_REFERENCES]])


class Normaliser(NamedTuple):
    kind: Kind
    reference: Positions
    """The training columns that it measures against. A model finds them in new samples by name."""
    levels: Vector
    """Each reference feature's mean logarithm in training; or for the CLR, the one share that a zero counts as."""

    def apply(self, values: np.ndarray, reference_values: np.ndarray) -> np.ndarray:
        """A sample without any reference value gets only gaps."""
        if self.kind == "clr":
            own, all_common = (_shares(one, reference_values) for one in (values, reference_values))
            centre = mean_of_known(np.log2(np.maximum(all_common, self.levels[0])), axis=1)
            return np.log2(np.maximum(own, self.levels[0])) - centre[:, None]
        # Each is measured from its own level, so that a gap in one does not move the mean of the rest.
        excess = mean_of_known(_logarithms(self.kind, reference_values) - self.levels, axis=1)[:, None]
        if self.kind == "difference":
            return values - excess
        # The 1 is added at the training set's depth, so that zeros stay 0 and a sample's own depth cancels.
        return np.log2(values / 2**excess + 1)


def _logarithms(kind: Kind, values: np.ndarray) -> np.ndarray:
    return values if kind == "difference" else np.log2(np.where(values > 0, values, np.nan))


def _shares(values: np.ndarray, whole: np.ndarray) -> np.ndarray:
    totals = np.nansum(whole, axis=1, keepdims=True)
    return values / np.where(totals > 0, totals, np.nan)
