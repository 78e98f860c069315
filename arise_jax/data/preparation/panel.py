"""From a panel's transformed values to a predictor's input: normalisers, the adjustment, medians and scales."""

from typing import Annotated, Self

import numpy as np
import pandas as pd

from arise_jax.data.cohort import Cohort
from arise_jax.data.preparation.adjustment import (
    Adjustment,
    AnyAdjustment,
    LinearAdjustment,
    NoAdjustment,
    RankAdjustment,
)
from arise_jax.data.preparation.extremes import Limits
from arise_jax.data.preparation.normalising import Normaliser
from arise_jax.data.values import fill_gaps, finite_medians, usable_spread
from arise_jax.support.messages import InputError
from arise_jax.support.schema import Flags, OfPanel, PositiveVector, Vector, by_kind

_UNSEEN_IN_FOLD = "All its samples fell into one held-out fold. Merge it with another, or leave those samples out."


class PanelNormaliser(OfPanel):
    normaliser: Normaliser
    applies: Annotated[Flags, "features"]
    """To which features of the panel."""

    def check(self, n_features: int, n_classes: int) -> None:
        super().check(n_features, n_classes)
        kind, reference, levels = self.normaliser
        if not len(reference) or len(levels) != (1 if kind == "clr" else len(reference)):
            raise ValueError("a normaliser needs reference features, and a level for each or one for the CLR")


class Mending(OfPanel):
    """It fills gaps and pulls outliers in, so that one wild cell cannot decide a scale, a weight or a calibration."""

    medians: Annotated[Vector, "features"]
    limits: Limits | None
    """A model of format 1 has none."""

    def apply(self, values: np.ndarray) -> np.ndarray:
        filled = fill_gaps(values, self.medians)
        return filled if self.limits is None else np.clip(filled, *self.limits)


class _Normalisation(OfPanel):
    """The first step of a `PanelScaling`. The others are learned from what it gives."""

    normalisers: tuple[PanelNormaliser, ...]

    @property
    def reference(self) -> np.ndarray:
        """The columns that the normalisers need, one normaliser's after another's."""
        return np.concatenate([np.zeros(0, np.intp), *(one.normaliser.reference for one in self.normalisers)])

    def normalised(self, values: np.ndarray, reference_values: np.ndarray) -> np.ndarray:
        values, start = values.copy(), 0
        for one in self.normalisers:
            end = start + len(one.normaliser.reference)
            values[:, one.applies] = one.normaliser.apply(values[:, one.applies], reference_values[:, start:end])
            start = end
        return values

    def normalised_rows(self, cohort: Cohort, panel: np.ndarray, rows: np.ndarray) -> np.ndarray:
        return self.normalised(cohort.cells(rows, panel), cohort.cells(rows, self.reference))


class PanelScaling(_Normalisation):
    """The steps from a panel's transformed values to a predictor's input, in their order."""

    usual: Limits
    """What the normalised values of samples like the training set stay within."""
    adjustment: Annotated[AnyAdjustment, by_kind(NoAdjustment, Adjustment, RankAdjustment, LinearAdjustment)]
    mending: Mending | None
    means: Annotated[Vector, "features"]
    scales: Annotated[PositiveVector, "features"]

    @classmethod
    def learn(cls, cohort: Cohort, panel: np.ndarray, train: np.ndarray, mends: bool = True) -> tuple[Self, np.ndarray]:
        """The scaling, and the input that it makes of the training rows. Without `mends` it keeps no `Mending`."""
        normalisers = _panel_normalisers(cohort, panel, train)
        values = _Normalisation(normalisers=normalisers).normalised_rows(cohort, panel, train)
        adjustment: AnyAdjustment = NoAdjustment(terms=[])
        adjusted = values
        if not cohort.nuisance.empty:
            adjustment, adjusted = Adjustment.learn(values, cohort.nuisance_of(train))
        limits = Limits.of(adjusted).tightened(adjusted)
        mending = Mending(medians=finite_medians(adjusted), limits=limits)
        mended = mending.apply(adjusted)
        scaling = cls(
            normalisers=normalisers,
            usual=Limits.of(values) if adjustment.terms else limits,
            adjustment=adjustment,
            mending=mending if mends else None,
            means=mended.mean(axis=0),
            scales=usable_spread((mended - mended[0]).std(axis=0, ddof=1), mended[0]),
        )
        return scaling, scaling._scaled(adjusted)

    def apply(self, normalised: np.ndarray, nuisance: pd.DataFrame) -> np.ndarray:
        return self._scaled(self.adjustment.apply(normalised, nuisance))

    def _scaled(self, adjusted: np.ndarray) -> np.ndarray:
        mended = adjusted if self.mending is None else self.mending.apply(adjusted)
        return (mended - self.means) / self.scales

    def apply_to_rows(self, cohort: Cohort, panel: np.ndarray, rows: np.ndarray) -> np.ndarray:
        nuisance = cohort.nuisance_of(rows)
        for term in self.adjustment.terms:
            if unseen := term.unseen_in(nuisance):
                raise InputError(f"{unseen} {_UNSEEN_IN_FOLD}")
        return self.apply(self.normalised_rows(cohort, panel, rows), nuisance)

    def check(self, n_features: int, n_classes: int) -> None:
        super().check(n_features, n_classes)
        self.usual.check(n_features)
        if self.mending is not None and self.mending.limits is not None:
            self.mending.limits.check(n_features)


def _panel_normalisers(cohort: Cohort, panel: np.ndarray, train: np.ndarray) -> tuple[PanelNormaliser, ...]:
    assay = cohort.assay
    if not assay.normalisings:
        return ()
    normalisers = assay.normalisers(cohort.X[train])
    masks = [np.isin(panel, normalising.columns) for normalising in assay.normalisings]
    pairs = zip(normalisers, masks, strict=True)
    return tuple(PanelNormaliser(normaliser=one, applies=applies) for one, applies in pairs if applies.any())
