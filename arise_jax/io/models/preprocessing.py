"""A model's preprocessing, to and from its stored form."""

from collections.abc import Hashable, Sequence
from itertools import chain, islice
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, FiniteFloat, model_validator

from arise_jax.compute.arrays import pad
from arise_jax.data.preparation.adjustment import OUTPUT_SCORES, PEER_SCORES, Adjustment, Regression
from arise_jax.data.preparation.earlier_adjustments import LinearAdjustment, RankAdjustment
from arise_jax.data.preparation.extremes import Limits
from arise_jax.data.preparation.knots import RankKnots
from arise_jax.data.preparation.normalising import Kind, Normaliser
from arise_jax.data.preparation.panel import PanelNormaliser, PanelScaling
from arise_jax.data.preparation.terms import Term
from arise_jax.model.panel import PanelModel
from arise_jax.support.schema import Matrix, Positions, PositiveVector, Stored, Vector


class StoredTerm(Stored):
    name: str
    levels: list[str] | None
    centre: list[FiniteFloat]
    ascending: Annotated[list[FiniteFloat], Field(min_length=1)] | None = None
    scores: list[FiniteFloat] | None = None
    spline_knots: Annotated[list[FiniteFloat], Field(min_length=3)] | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        require_distinct("levels", self.levels or [])
        require_distinct("spline_knots", self.spline_knots or [])
        if len(self.centre) != (len(self.spline_knots or [0]) if self.levels is None else len(self.levels)):
            raise ValueError("centre must hold one number for each level or spline knot, or one without either")
        if self.scores is not None and len(self.scores) != len(self.ascending or []):
            raise ValueError("scores must hold one number for each of ascending")
        for values in (self.ascending, self.scores, self.spline_knots):
            _require_ascending(np.array(values or []))
        return self


class StoredRanks(Stored):
    """The arrays of a `RankAdjustment`, from format 2. `ascending` has a list for each feature, without its gaps."""

    ascending: list[Vector]
    coefficients: Matrix
    spreads: PositiveVector
    peers: list[list[Matrix]]

    def check(self, terms: Sequence[StoredTerm], n_features: int) -> None:
        _check_regression(self, terms, n_features)
        if len(self.ascending) != n_features:
            raise ValueError("ascending must hold values of each feature")
        for values in self.ascending:
            _require_ascending(values)


class StoredLimits(Stored):
    lower: Vector
    upper: Vector

    def check(self, n_features: int) -> None:
        self.require_shapes({"lower": (n_features,), "upper": (n_features,)})
        if (self.lower > self.upper).any():
            raise ValueError("a lower limit exceeds its upper limit")


class StoredCurves(Stored):
    """The arrays of an `Adjustment`. Each table has a column for each feature."""

    knots: Matrix
    lower_scores: Matrix
    upper_scores: Matrix
    coefficients: Matrix
    spreads: PositiveVector
    widenings: Matrix
    peers: list[list[Matrix]]
    outputs: Matrix
    usual: StoredLimits

    def check(self, terms: Sequence[StoredTerm], n_features: int) -> None:
        _check_regression(self, terms, n_features)
        of_knots = dict.fromkeys(["knots", "lower_scores", "upper_scores"], (max(1, len(self.knots)), n_features))
        self.require_shapes(of_knots)
        self.require_shapes({"widenings": self.coefficients.shape, "outputs": (len(OUTPUT_SCORES), n_features)})
        self.usual.check(n_features)
        _require_ascending(self.knots)
        if (self.lower_scores > self.upper_scores).any():
            raise ValueError("a knot's lower score exceeds its upper score")
        if any(len(table) != len(PEER_SCORES) for ranking in self.peers for table in ranking):
            raise ValueError(f"each table of peers must hold {len(PEER_SCORES)} rows")


def _check_regression(stored: StoredRanks | StoredCurves, terms: Sequence[StoredTerm], n_features: int) -> None:
    n_columns = 1 + sum(len(term.centre) for term in terms)
    stored.require_shapes({"coefficients": (n_columns, n_features), "spreads": (n_features,)})
    n_levels = [len(term.levels) for term in terms if term.levels is not None] or [1]
    if not terms or list(map(len, stored.peers)) != n_levels:
        raise ValueError("peers must hold a table for each level of the adjustment_terms")
    for table in chain.from_iterable(stored.peers):
        if table.shape[1:] != (n_features,):
            raise ValueError("peers must hold values of each feature")
        _require_ascending(table)


class StoredStep(Stored):
    name: Literal["none", "log", "log-cpm", "counts"]
    columns: Positions
    """Among the required features."""
    depth: float | None = Field(default=None, gt=0)
    """The total to which a sample's counts are rarefied first."""


class StoredNormaliser(Stored):
    kind: Kind
    reference: Annotated[list[str], Field(min_length=1)]
    levels: Vector
    applies: list[bool]

    def check(self, n_features: int) -> None:
        self.require_shapes({"levels": (1 if self.kind == "clr" else len(self.reference),)})
        if len(self.applies) != n_features:
            raise ValueError("applies must hold true or false for each feature")


class Preprocessing(Stored):
    zeros_missing: bool
    transform: Literal["none", "log", "log-cpm", "clr", "by block"]
    steps: list[StoredStep] = Field(default_factory=list)
    """If there are any, they are done in place of `transform`."""
    normalisers: list[StoredNormaliser] = Field(default_factory=list)
    batch: str | None
    adjustment_terms: list[StoredTerm]
    adjustment_coefficients: Matrix
    """Of the linear adjustment of format 1. Empty where there is one of the next two."""
    adjustment_by_ranks: StoredRanks | None = None
    adjustment_by_curves: StoredCurves | None = None
    medians: Vector
    limits: StoredLimits | None = None
    means: Vector
    scales: PositiveVector

    def check(self, n_features: int) -> None:
        names = [term.name for term in self.adjustment_terms]
        require_distinct("adjustment_terms", names)
        if self.batch is not None and self.batch not in names:
            raise ValueError(f"the batch {self.batch!r} is not among the adjustment_terms")
        n_columns = sum(len(term.centre) for term in self.adjustment_terms)
        for adjustment in (self.adjustment_by_ranks, self.adjustment_by_curves):
            if adjustment is not None:
                adjustment.check(self.adjustment_terms, n_features)
                n_columns = 0
        self.require_shapes({"adjustment_coefficients": (n_columns, n_features)})
        self.require_shapes(dict.fromkeys(["medians", "means", "scales"], (n_features,)))
        if self.limits is not None:
            self.limits.check(n_features)
        for normaliser in self.normalisers:
            normaliser.check(n_features)
        if self.transform in ("clr", "by block") and not self.steps:
            raise ValueError(f"the transform {self.transform!r} needs steps")


def stored_preprocessing(model: PanelModel) -> Preprocessing:
    scaling, adjustment = model.scaling, model.scaling.adjustment
    return Preprocessing(
        zeros_missing=model.zeros_missing,
        transform=model.transform,  # type: ignore[arg-type]
        steps=[StoredStep.model_validate(step._asdict()) for step in model.steps],
        normalisers=_stored_normalisers(model),
        batch=model.batch_name,
        adjustment_terms=[StoredTerm(**term._asdict()) for term in adjustment.terms],
        adjustment_coefficients=adjustment.coefficients if isinstance(adjustment, LinearAdjustment) else np.zeros(0),
        adjustment_by_ranks=_stored_ranks(adjustment) if isinstance(adjustment, RankAdjustment) else None,
        adjustment_by_curves=_stored_curves(adjustment) if isinstance(adjustment, Adjustment) else None,
        medians=scaling.medians,
        limits=None if scaling.limits is None else StoredLimits(**scaling.limits._asdict()),
        means=scaling.means,
        scales=scaling.scales,
    )


def scaling_of(steps: Preprocessing, *, leaves_sites_apart: bool) -> PanelScaling:
    limits = None if steps.limits is None else Limits(steps.limits.lower, steps.limits.upper)
    # A loaded model finds its reference features by name, so only their number matters here.
    normalisers = tuple(
        PanelNormaliser(Normaliser(one.kind, np.arange(len(one.reference)), one.levels), np.array(one.applies))
        for one in steps.normalisers
    )
    return PanelScaling(
        _adjustment(steps), steps.medians, steps.means, steps.scales, limits, normalisers, leaves_sites_apart
    )


def _stored_normalisers(model: PanelModel) -> list[StoredNormaliser]:
    names, stored = iter(model.reference_features), []
    for (kind, columns, levels), applies in model.scaling.normalisers:
        reference = list(islice(names, len(columns)))
        stored.append(StoredNormaliser(kind=kind, reference=reference, levels=levels, applies=applies.tolist()))
    return stored


def _stored_curves(adjustment: Adjustment) -> StoredCurves:
    return StoredCurves(
        knots=adjustment.knots.values,
        lower_scores=adjustment.knots.lower,
        upper_scores=adjustment.knots.upper,
        **adjustment.regression._asdict(),
        peers=adjustment.peers,
        outputs=adjustment.outputs,
        usual=StoredLimits(**adjustment.usual._asdict()),
    )


def _stored_ranks(adjustment: RankAdjustment) -> StoredRanks:
    return StoredRanks(
        ascending=[values[~np.isnan(values)] for values in adjustment.ascending.T],
        coefficients=adjustment.coefficients,
        spreads=adjustment.spreads,
        peers=adjustment.peers,
    )


def _adjustment(steps: Preprocessing) -> Adjustment | RankAdjustment | LinearAdjustment:
    terms = [Term(**term.model_dump()) for term in steps.adjustment_terms]
    curves, ranks = steps.adjustment_by_curves, steps.adjustment_by_ranks
    if curves is not None:
        knots = RankKnots(curves.knots, curves.lower_scores, curves.upper_scores)
        regression = Regression(curves.coefficients, curves.spreads, curves.widenings)
        usual = Limits(curves.usual.lower, curves.usual.upper)
        return Adjustment(terms, knots, regression, curves.peers, curves.outputs, usual)
    if ranks is None:
        return LinearAdjustment(terms, steps.adjustment_coefficients.reshape(-1, len(steps.means)))
    longest = max(1, *map(len, ranks.ascending))
    ascending = np.column_stack([pad(values, (longest,), np.nan) for values in ranks.ascending])
    return RankAdjustment(terms, ascending, ranks.coefficients, ranks.spreads, ranks.peers)


def _require_ascending(values: np.ndarray) -> None:
    if (np.diff(values, axis=0) < 0).any():
        raise ValueError("the adjustment's values must be in ascending order")


def require_distinct(name: str, items: Sequence[Hashable]) -> None:
    if len(set(items)) < len(items):
        raise ValueError(f"{name} has repeats")
