"""Cutoffs that aim at a sensitivity or a specificity, and the bands between two of them.

A cutoff is set after a model has been fitted, from the `Evidence` that the fit leaves. So a new aim needs no new fit.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import expit, ndtri

from arise_jax.data.outcomes.classes import Classes
from arise_jax.support.schema import Probability

BANDS = ("rule out", "indeterminate", "rule in")
_LEAST, _MOST = np.finfo(float).tiny, 1 - np.finfo(float).eps
# In log odds: more than rounding, and less than a step of any score.
_HAIR = 1e-7
_FEWEST_IN_TIE, _LEAST_SHARE_IN_TIE = 3, 0.02


class Aims(NamedTuple):
    """The shares of new cases that a test should find, and of new controls that it should clear."""

    sensitivity: float | None = None
    specificity: float | None = None

    @property
    def n_cutoffs(self) -> int:
        return (self.sensitivity is not None) + (self.specificity is not None)

    def by_class(self, labels: Classes) -> Iterator[tuple[int, float]]:
        """Each aim after the class that must be called rightly so often, with the cases first."""
        assert labels.positive is not None
        for label, aim in zip([labels.positive, 1 - labels.positive], self, strict=True):
            if aim is not None:
                yield label, aim


NO_AIMS = Aims()


class Bands(NamedTuple):
    """Two probabilities of the positive class. If they are equal, no sample is indeterminate."""

    rule_out: Probability
    """A sample under this is ruled out."""
    rule_in: Probability
    """A sample from this upwards is ruled in."""

    def positions(self, probabilities: np.ndarray) -> np.ndarray:
        """Each sample's position among the `BANDS`, from its probability of the positive class."""
        return np.searchsorted(self, probabilities, side="right")


class Evidence(NamedTuple):
    """What a model of two classes may be expected to say of new samples, as log odds of the second class.

    It depends neither on an aim nor on which class is positive. Its rows are those of the study's whole cohort.
    """

    held_out_rows: np.ndarray
    held_out: np.ndarray
    """From models that had not seen these samples, and if possible on the scale of this one."""
    own_rows: np.ndarray
    own: np.ndarray
    """The model's own, of its training samples. They flatter it, but show where it gives many samples one value."""
    printable: np.ndarray
    """For a scorecard, one cutoff that can be printed and the step to the next. For other models it is empty."""

    def bands(self, aims: Aims, labels: Classes) -> Bands:
        """The cutoffs for those aims. One aim gives the same cutoff twice."""
        towards_positive = 1 if labels.positive == 1 else -1
        cutoffs = [self.cutoff(label, aim, labels) for label, aim in aims.by_class(labels)]
        rule_out, rule_in = cutoffs[0], cutoffs[-1]
        if towards_positive * (rule_out - rule_in) > 0:
            # The panel is so strong that every cutoff between the two keeps both aims.
            rule_out = rule_in = self._printed((rule_out + rule_in) / 2 + _HAIR)
        return Bands(float(expit(towards_positive * rule_out)), float(expit(towards_positive * rule_in)))

    def cutoff(self, label: int, aim: float, labels: Classes) -> float:
        """The log odds that leave that share of a class's new samples on the side of their class."""
        # With this sign, the class lies below its cutoff.
        sign = -1 if label == 1 else 1
        held_out = sign * self.held_out[labels.y[self.held_out_rows] == label]
        own = sign * self.own[labels.y[self.own_rows] == label]
        # Printing moves a cutoff by up to half a step, which must not bring it back over a tie.
        half_step = self.printable[1] / 2 if len(self.printable) else 0
        return self._printed(sign * (max(_quantile_of_new(held_out, aim), _highest_tie(own, aim) + half_step) + _HAIR))

    def _printed(self, cutoff: float) -> float:
        if not len(self.printable):
            return cutoff
        origin, step = self.printable
        return float(origin + step * np.round((cutoff - origin) / step))


def _quantile_of_new(held_out: np.ndarray, aim: float) -> float:
    # A new sample is equally likely to land in each of the n + 1 gaps between these, which is Weibull's rule.
    within = np.quantile(held_out, aim, method="weibull")
    # Beyond the highest of them, the tail is taken to be normal.
    beyond = ndtri(min(aim, _MOST)) - ndtri(len(held_out) / (len(held_out) + 1))
    return float(within + max(0, beyond) * held_out.std())


def _highest_tie(own: np.ndarray, aim: float) -> float:
    """The highest value that many samples share and that the aim needs.

    With sparse counts most of a class may have one value, and a cutoff a hair under it would call them all wrongly.
    """
    needed = np.quantile(own, aim, method="inverted_cdf")
    values, counts = np.unique(own[own <= needed], return_counts=True)
    is_tie = counts >= max(_FEWEST_IN_TIE, _LEAST_SHARE_IN_TIE * len(own))
    return float(values[is_tie].max(initial=-np.inf))


def log_odds(probabilities: np.ndarray) -> np.ndarray:
    """The log odds of the second of two classes, from the probabilities of both."""
    first, second = np.log(np.maximum(probabilities, _LEAST)).T
    return second - first


def probabilities_of(log_odds: np.ndarray) -> np.ndarray:
    return np.column_stack([expit(-log_odds), expit(log_odds)])
