"""Measuring features against others of the same sample: a few reference features, or all common ones.

What these need, such as the reference features themselves, is learned from a training set, and without the outcome.
"""

from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from arise_jax.data.beyond import keeping_marks, measured
from arise_jax.data.values import is_at_floor, mean_of_known, median_of_known, significant
from arise_jax.support.messages import InputError, option
from arise_jax.support.schema import Positions, Vector

Kind: TypeAlias = Literal["ratio", "quotient", "difference", "logged ratio", "clr"]
"""What is done with a sample's level. It divides amounts, of which a "ratio" then takes the logarithm and a "quotient"
does not. It is subtracted from logarithms, unless they are log2(x + 1) with zeros: a "logged ratio" keeps those 0."""
Method: TypeAlias = Literal["mean", "median", "pqn"]
"""How that level is found: as the mean of reference features, or as one of `BY_MEDIAN` over all common features."""
BY_MEDIAN = ("median", "pqn")

_N_REFERENCES = 5
# A feature that is often unmeasured is seen only where it is high, which would make a dilute sample seem stronger.
# So a median is over the features that nearly all samples have, if those are enough, and else those that half have.
_NEARLY_ALL, _ENOUGH_FOR_MEDIAN, _FEWEST_FOR_MEDIAN = 0.9, 20, 5
# A report prints these numbers, and must print them whole.
_FLOOR_DIGITS, _LEVEL_DECIMALS = 2, 3
_HIGHEST_POWER = 400


class Normalising(NamedTuple):
    """How one block is to be normalised."""

    kind: Kind
    columns: np.ndarray
    named: np.ndarray | None = None
    """The user's reference features. Without them, each training set chooses its own."""
    method: Method = "mean"

    @property
    def uses_whole_sample(self) -> bool:
        """Whether it measures against all common features, and not against a few."""
        return self.kind == "clr" or self.method in BY_MEDIAN

    def learn(self, training: np.ndarray, is_common: np.ndarray) -> "Normaliser":
        """`training` has all columns of the training rows, of which `is_common` marks those that may take part."""
        if self.method in BY_MEDIAN:
            return self._profile(training, self.columns[is_common[self.columns]])
        if self.kind == "clr":
            reference = self.columns[is_common[self.columns]]
            shares = _shares(measured(training[:, reference]), training[:, reference])
            # A zero counts as half the smallest share that was seen.
            least = np.array([shares.min(initial=1, where=shares > 0)])
            return Normaliser(self.kind, reference, significant(least / 2, _FLOOR_DIGITS))
        reference = self._most_stable(training, is_common) if self.named is None else self.named
        levels = mean_of_known(_logarithms(self.kind, training[:, reference]), axis=0)
        if np.isnan(levels).any():
            raise InputError(f"A feature of {option('reference')} is 0 or missing in all samples of a training set.")
        return Normaliser(self.kind, reference, levels.round(_LEVEL_DECIMALS))

    def _profile(self, training: np.ndarray, columns: np.ndarray) -> "Normaliser":
        """PQN has a level for each feature. With one level for all, the same arithmetic divides by the median."""
        logarithms = _logarithms(self.kind, training[:, columns])
        is_measured = ~np.isnan(logarithms) & ~self._is_at_floor(training[:, columns])
        shares = is_measured.sum(axis=0) / max(1, is_measured.any(axis=1).sum())
        is_used = shares >= (_NEARLY_ALL if (shares >= _NEARLY_ALL).sum() >= _ENOUGH_FOR_MEDIAN else 0.5)
        if is_used.sum() < _FEWEST_FOR_MEDIAN:
            raise InputError(
                f"{option('normalise', self.method)} needs {_FEWEST_FOR_MEDIAN} features that are measured in half of "
                f"the samples, but there are {is_used.sum()}. Name stable features with {option('reference')} "
                f"instead, or for sparse counts use {option('transform', 'clr')}."
            )
        logarithms = logarithms[:, is_used]
        medians = median_of_known(logarithms, axis=1)
        # Each sample is first centred, so that the profile's shape does not depend on the samples' dilutions.
        shape = np.zeros(is_used.sum())
        if self.method == "pqn":
            shape = median_of_known(logarithms - medians[:, None], axis=0).round(_LEVEL_DECIMALS)
        # A mean, since a median would be one sample's value.
        levels = shape + mean_of_known(medians, axis=0).round(_LEVEL_DECIMALS)
        return Normaliser(self.kind, columns[is_used], levels.round(_LEVEL_DECIMALS), self.method)

    def _is_at_floor(self, values: np.ndarray) -> np.ndarray:
        """Small counts are often tied, but are measurements. So only a value that many samples share is a floor."""
        at_floor = is_at_floor(values)
        return at_floor & (at_floor.mean(axis=0) > 1 - _NEARLY_ALL)

    def _most_stable(self, training: np.ndarray, is_common: np.ndarray) -> np.ndarray:
        """Of the features that every sample has, those that vary least about their sample's mean level."""
        logarithms = _logarithms(self.kind, training[:, self.columns])
        logarithms = logarithms[~np.isnan(logarithms).all(axis=1)]
        is_candidate = ~np.isnan(logarithms).any(axis=0) & (logarithms != logarithms[:1]).any(axis=0)
        is_candidate &= is_common[self.columns]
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
    """Each reference feature's usual logarithm in training; or for the CLR, the one share that a zero counts as."""
    method: Method = "mean"

    @property
    def uses_whole_sample(self) -> bool:
        return Normalising(self.kind, self.reference, method=self.method).uses_whole_sample

    def excess(self, reference_values: np.ndarray) -> np.ndarray:
        """Of each sample, how far its logarithms lie above the levels. The CLR has none."""
        average = median_of_known if self.method in BY_MEDIAN else mean_of_known
        # Each is measured from its own level, so that a gap in one does not move the average of the rest.
        return average(_logarithms(self.kind, reference_values) - self.levels, axis=1)

    def apply(self, values: np.ndarray, reference_values: np.ndarray) -> np.ndarray:
        """A sample without any reference value gets only gaps."""
        if self.kind == "clr":
            own, all_common = (_shares(one, reference_values) for one in (values, measured(reference_values)))
            centre = mean_of_known(np.log2(np.maximum(all_common, self.levels[0])), axis=1)
            return keeping_marks(np.log2(np.maximum(own, self.levels[0])) - centre[:, None], values)
        excess = self.excess(reference_values)[:, None]
        return keeping_marks(self._without(excess, values), values)

    def _without(self, excess: np.ndarray, values: np.ndarray) -> np.ndarray:
        if self.kind == "difference":
            return values - excess
        quotients = _amounts(self.kind, values) / 2**excess
        if self.kind == "quotient":
            return quotients
        # The 1 is added at the training set's depth, so that zeros stay 0 and a sample's own depth cancels.
        logarithms = np.log2(quotients + 1)
        # No log2(x + 1) is negative. Such a value stays, so that a code such as −999 is still known for one.
        return logarithms + np.minimum(values, 0) if self.kind == "logged ratio" else logarithms


def _amounts(kind: Kind, values: np.ndarray) -> np.ndarray:
    # Amounts that are given in the place of logarithms must not overflow.
    return 2 ** np.clip(values, 0, _HIGHEST_POWER) - 1 if kind == "logged ratio" else values


def _logarithms(kind: Kind, values: np.ndarray) -> np.ndarray:
    values = measured(values)
    return values if kind == "difference" else np.log2(np.where(values > 0, _amounts(kind, values), np.nan))


def _shares(values: np.ndarray, whole: np.ndarray) -> np.ndarray:
    totals = np.nansum(measured(whole), axis=1, keepdims=True)
    return values / np.where(totals > 0, totals, np.nan)
