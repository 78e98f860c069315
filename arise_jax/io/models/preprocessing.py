"""A model's preprocessing, to and from its stored form."""

from itertools import islice

import numpy as np

from arise_jax.compute.padding import pad
from arise_jax.data.adjustment import Adjustment, LinearAdjustment
from arise_jax.data.extremes import Limits
from arise_jax.data.normalising import Normaliser
from arise_jax.data.preparation import PanelNormaliser, PanelScaling
from arise_jax.data.terms import Term
from arise_jax.evaluation.model import PanelModel
from arise_jax.io.models.formats import (
    Preprocessing,
    StoredLimits,
    StoredNormaliser,
    StoredRanks,
    StoredStep,
    StoredTerm,
)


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
        adjustment_by_ranks=_stored_ranks(adjustment) if isinstance(adjustment, Adjustment) else None,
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


def _stored_ranks(adjustment: Adjustment) -> StoredRanks:
    return StoredRanks(
        ascending=[values[~np.isnan(values)] for values in adjustment.ascending.T],
        coefficients=adjustment.coefficients,
        spreads=adjustment.spreads,
        peers=adjustment.peers,
    )


def _adjustment(steps: Preprocessing) -> Adjustment | LinearAdjustment:
    terms, ranks = [Term(**term.model_dump()) for term in steps.adjustment_terms], steps.adjustment_by_ranks
    if ranks is None:
        return LinearAdjustment(terms, steps.adjustment_coefficients.reshape(-1, len(steps.means)))
    longest = max(1, *map(len, ranks.ascending))
    ascending = np.column_stack([pad(values, (longest,), np.nan) for values in ranks.ascending])
    return Adjustment(terms, ascending, ranks.coefficients, ranks.spreads, ranks.peers)
