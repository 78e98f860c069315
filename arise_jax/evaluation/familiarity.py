"""What a model remembers of its training values, to tell samples that are unlike them, or that were among them."""

from typing import Self

import numpy as np
import pandas as pd

from arise_jax.compute.schema import Positions, PositiveVector, Probability, Stored, Table, Vector
from arise_jax.data.digests import digest, rounded_texts
from arise_jax.data.outcome import Outcome
from arise_jax.data.values import fill_gaps, finite_medians, mean_of_known, usable_spread

# A value is far if it passes the training range by this share of the way from the median, and very far by the second.
_FAR, _VERY_FAR = 0.5, 3.0
_FEWEST_FAR_FEATURES = 3
_FEWEST_IN_BATCH = 8
# A batch is in other units if it varies this much less than any class did; or where that is unknown, than all did.
_COLLAPSED, _COLLAPSED_OF_ALL = 0.2, 0.012
_LEAST_MISSING, _MOST_MISSING, _MISSING_MARGIN = 0.35, 0.75, 0.2
# A sample gets a fingerprint only if another would match it by chance less often than this.
_CHANCE_OF_MATCH = 1e-7
_CHANCE_OF_SAME_DIGITS = 1e-3


class Familiarity(Stored):
    """The arrays have a column for each feature of the panel, as transformed and normalised."""

    means: Vector
    spreads: PositiveVector
    landmarks: Table
    """The lowest value, the median and the highest."""
    usual: Table
    """Between these two rows lies the central 80% of every class, or of every third of the outcome."""
    narrowest: Vector
    """The least range that a batch may have, unless it is all one value."""
    most_missing: Probability
    """The share of the panel that a sample may lack."""
    highest_in: Positions
    lowest_in: Positions
    """These two are the outcome's `contrasts`."""
    fingerprints: list[str] | None
    """Digests of the training samples' values. None in a model of format 1."""

    @classmethod
    def learn(cls, values: np.ndarray, outcome: Outcome, contrasts: np.ndarray) -> Self:
        filled = fill_gaps(values, finite_medians(values))
        bulks = np.array(
            [np.quantile(filled[outcome.bands == band], [0.1, 0.9], axis=0) for band in set(outcome.bands)]
        )
        widths = np.ptp(bulks, axis=1)
        narrowest = np.where(widths > 0, widths, widths.max(axis=0)).min(axis=0)
        missing = np.quantile(np.isnan(values).mean(axis=1), 0.95) + _MISSING_MARGIN
        return cls(
            means=filled.mean(axis=0),
            spreads=usable_spread((filled - filled[0]).std(axis=0, ddof=1), filled[0]),
            landmarks=np.quantile(filled, [0, 0.5, 1], axis=0),
            usual=np.array([bulks.min(axis=(0, 1)), bulks.max(axis=(0, 1))]),
            narrowest=_COLLAPSED * narrowest,
            most_missing=float(np.clip(missing, _LEAST_MISSING, _MOST_MISSING)),
            highest_in=contrasts[:, 0],
            lowest_in=contrasts[:, 1],
            fingerprints=sorted(set(_fingerprints(values)[_is_distinctive(values)])),
        )

    @classmethod
    def of_normal(cls, means: np.ndarray, spreads: np.ndarray, rarest: float, contrasts: np.ndarray) -> Self:
        """For a model that knows only those two of each feature, and the share of its rarest class."""
        # That class's mean lies furthest out if a feature marks it perfectly.
        reach = max(2.0, np.sqrt((1 - rarest) / rarest) + 0.5)
        return cls(
            means=means,
            spreads=spreads,
            landmarks=means + np.outer([-1, 0, 1], spreads) * max(3.0, reach),
            usual=means + np.outer([-1, 1], spreads) * reach,
            narrowest=_COLLAPSED_OF_ALL * spreads,
            most_missing=0.45,
            highest_in=contrasts[:, 0],
            lowest_in=contrasts[:, 1],
            fingerprints=None,
        )

    @property
    def contrasts(self) -> np.ndarray:
        return np.column_stack([self.highest_in, self.lowest_in])

    def is_off_scale(self, values: np.ndarray) -> np.ndarray:
        """Of each sample of a batch: by its own values, or by those of the whole batch."""
        n_measured = (~np.isnan(values)).sum(axis=1)
        n_far, n_very_far = (self._is_far(values, margin).sum(axis=1) for margin in (_FAR, _VERY_FAR))
        by_itself = (2 * n_very_far > n_measured) | ((2 * n_far >= n_measured) & (n_far >= _FEWEST_FAR_FEATURES))
        return by_itself | self._has_moved(values)

    def lacks_much(self, values: np.ndarray) -> np.ndarray:
        n_gaps = np.isnan(values).sum(axis=1)
        return (n_gaps > 1) & (n_gaps > self.most_missing * values.shape[1])

    def was_trained_on(self, values: np.ndarray) -> np.ndarray:
        return np.isin(_fingerprints(values), self.fingerprints or [])

    def shifts(self, values: np.ndarray) -> np.ndarray:
        return (mean_of_known(values, axis=0) - self.means) / self.spreads

    def check(self, n_features: int, n_sides: int) -> None:
        self.require_shapes(dict.fromkeys(["means", "spreads", "narrowest", "highest_in", "lowest_in"], (n_features,)))
        self.require_shapes({"landmarks": (3, n_features), "usual": (2, n_features)})
        if not np.isin(self.contrasts, range(n_sides)).all():
            raise ValueError(f"highest_in and lowest_in must be from 0 to {n_sides - 1}")

    def _is_far(self, values: np.ndarray, margin: float) -> np.ndarray:
        lowest, median, highest = self.landmarks
        lower, upper = lowest - margin * (median - lowest), highest + margin * (highest - median)
        # Intensities that were not taken to logarithms have tails that are even in ratios.
        is_skewed = (lowest > 0) & (highest - median > 2 * (median - lowest))
        with np.errstate(all="ignore"):  # of the features that are not
            lower = np.where(is_skewed, lowest * (lowest / median) ** margin, lower)
            upper = np.where(is_skewed, highest * (highest / median) ** margin, upper)
        return (values < lower) | (values > upper)

    def _has_moved(self, values: np.ndarray) -> bool:
        is_judged = (~np.isnan(values)).sum(axis=0) >= _FEWEST_IN_BATCH
        lower, medians, upper = pd.DataFrame(values).quantile([0, 0.5, 1]).to_numpy()
        has_collapsed = (upper > lower) & (upper - lower < self.narrowest)
        has_moved = (medians < self.usual[0]) | (medians > self.usual[1]) | has_collapsed
        return bool(is_judged.any() and has_moved[is_judged].mean() >= 0.5)


def _fingerprints(values: np.ndarray) -> np.ndarray:
    return np.array([digest(row) for row in rounded_texts(values)])


def _is_distinctive(values: np.ndarray) -> np.ndarray:
    """A row of zeros or of a few levels is none."""
    n_alike = pd.DataFrame(rounded_texts(values)).apply(lambda column: column.map(column.value_counts())).to_numpy()
    chances = (n_alike - 1) / len(values) + _CHANCE_OF_SAME_DIGITS
    return chances.prod(axis=1) < _CHANCE_OF_MATCH
