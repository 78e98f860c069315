"""What a model remembers of its training values, to tell samples that are unlike them, or that were among them."""

from dataclasses import field
from typing import Annotated, Any, Self

import numpy as np
import pandas as pd

from arise_jax.data.outcomes.base import Outcome
from arise_jax.data.values import digest, fill_gaps, finite_medians, rounded_texts, usable_spread
from arise_jax.model.scale import OF_ONE_PLATE, OF_TRAINING, LogarithmTest, TrainingScale, averaged_quantiles
from arise_jax.support.schema import Matrix, OfPanel, Positions, PositiveVector, Probability, Vector

_FEWEST_IN_BATCH = 8
# A batch is in other units if it varies this much less than any class did; or where that is unknown, than all did.
_COLLAPSED, _COLLAPSED_OF_ALL = 0.2, 0.012
_LEAST_MISSING, _MOST_MISSING, _MISSING_MARGIN = 0.35, 0.75, 0.2
# A sample gets a fingerprint only if another would match it by chance less often than this.
_CHANCE_OF_MATCH = 1e-7
_CHANCE_OF_SAME_DIGITS = 1e-3


class Levels(OfPanel):
    """Where some training samples lay, as transformed and normalised."""

    means: Annotated[Vector, "features"]
    spreads: Annotated[PositiveVector, "features"]
    scale: TrainingScale

    @classmethod
    def of(cls, values: np.ndarray) -> "Levels":
        filled = fill_gaps(values, finite_medians(values))
        spreads = usable_spread((filled - filled[0]).std(axis=0, ddof=1), filled[0])
        return Levels(means=filled.mean(axis=0), spreads=spreads, scale=TrainingScale.learn(values))


class Familiarity(Levels):
    """The levels of all training samples, and what else tells a new sample from them."""

    by_site: dict[str, Levels] = field(default_factory=dict)
    """Those of each training site among which the model can place a new sample."""
    blocks: list[int] = field(default_factory=list)
    """A number for the block of each feature, if there are blocks. Each block has units of its own."""
    logarithm_tests: list[LogarithmTest] = field(default_factory=list)
    """One for each step of the model's transform."""
    usual: Annotated[Matrix, "2 features"]
    """Between these two rows lies the central 80% of every class, or of every third of the outcome."""
    narrowest: Annotated[Vector, "features"]
    """The least range that a batch may have, unless it is all one value."""
    most_missing: Probability
    """The share of the panel that a sample may lack."""
    highest_in: Annotated[Positions, "features"]
    lowest_in: Annotated[Positions, "features"]
    """These two are the outcome's `contrasts`."""
    fingerprints: list[str] | None
    """Digests of the training samples' values. None in a model of format 1."""

    @classmethod
    def learn(cls, values: np.ndarray, outcome: Outcome, contrasts: np.ndarray, **more: Any) -> Self:
        """`more` has the fields that the panel's values do not give."""
        filled = fill_gaps(values, finite_medians(values))
        bulks = np.array([averaged_quantiles(filled[outcome.bands == band], [0.1, 0.9]) for band in set(outcome.bands)])
        widths = np.ptp(bulks, axis=1)
        narrowest = np.where(widths > 0, widths, widths.max(axis=0)).min(axis=0)
        missing = np.quantile(np.isnan(values).mean(axis=1), 0.95) + _MISSING_MARGIN
        return cls(
            **vars(Levels.of(values)),
            **more,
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
        landmarks = means + np.outer([-1, 0, 1], spreads) * max(3.0, reach)
        return cls(
            means=means,
            spreads=spreads,
            scale=TrainingScale(landmarks=landmarks, has_zeros=[False] * len(means)),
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

    def is_off_scale(self, values: np.ndarray, is_logged: np.ndarray, scale: TrainingScale) -> np.ndarray:
        """Of each sample, by its values in the whole panel or in one block. `scale` is its own, or a site's."""
        is_off = scale.is_out_of_reach(values, is_logged)
        is_off |= scale.is_unlike_any_outcome(values, is_logged, self.contrasts)
        for block in set(self.blocks):
            columns = np.flatnonzero(np.array(self.blocks) == block)
            # One feature alone may hold a wild value, so it must lie much further out.
            reach = OF_TRAINING if len(columns) > 1 else OF_ONE_PLATE
            is_off |= scale.of_features(columns).is_out_of_reach(values[:, columns], is_logged[columns], reach)
        return is_off

    def lacks_much(self, values: np.ndarray) -> np.ndarray:
        n_gaps = np.isnan(values).sum(axis=1)
        return (n_gaps > 1) & (n_gaps > self.most_missing * values.shape[1])

    def was_trained_on(self, values: np.ndarray) -> np.ndarray:
        return np.isin(_fingerprints(values), self.fingerprints or [])

    def check(self, n_features: int, n_classes: int) -> None:
        super().check(n_features, n_classes)
        if len(self.blocks) not in (0, n_features):
            raise ValueError(f"blocks must hold {n_features} numbers or none, not {len(self.blocks)}")
        n_sides = max(2, n_classes)  # an outcome without classes has a low and a high side
        if not np.isin(self.contrasts, range(n_sides)).all():
            raise ValueError(f"highest_in and lowest_in must be from 0 to {n_sides - 1}")

    def has_moved(self, values: np.ndarray) -> bool:
        """Whether a whole batch lies beyond every class in half of the features, or hardly varies in them."""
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
