"""A study's adjustment on a new assay: without its batch, and with the covariates' effects kept.

A few known samples cannot teach the effect of age. That effect is held in ranks, which any assay shares, so only the
knots that lead from a value to its rank have to move.
"""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import ndtri

from arise_jax.data.preparation.adjustment import PEER_SCORES, Adjustment, AnyAdjustment, Expectation, NoAdjustment
from arise_jax.data.preparation.knots import RankKnots, interpolate
from arise_jax.data.preparation.terms import design_of
from arise_jax.data.values import mean_of_known

# A sample of known outcome is equally likely to lie at each of these normal scores around what is expected of it.
_PLACES = ndtri((np.arange(16) + 0.5) / 16)
# A feature's stretch leans on the panel's as if that came from so many samples, but not by more than this factor.
_SAMPLES_OF_PANEL, _MOST_LEANING = 8, 1.5


def without_batch(adjustment: AnyAdjustment, batch_name: str | None) -> AnyAdjustment:
    """Every sample then counts as one of an average batch. The calibration allows for the new one."""
    terms = [term for term in adjustment.terms if term.name != batch_name]
    if not terms:
        return NoAdjustment(terms=[])
    assert isinstance(adjustment, Adjustment)
    is_kept = [True, *(term.name != batch_name for term in adjustment.terms for _ in term.centre)]
    coefficients, spreads, widenings = adjustment.regression
    peers = adjustment.peers
    if batch_name is not None:
        categories = [term.name for term in adjustment.terms if term.levels is not None]
        normal = np.tile(PEER_SCORES[:, None], len(spreads))
        peers = [one for name, one in zip(categories, peers, strict=True) if name != batch_name] or [[normal]]
    regression = Expectation(coefficients[is_kept], spreads, widenings[is_kept])
    return replace(adjustment, terms=terms, regression=regression, peers=peers)


def mirrored_adjustment(adjustment: Adjustment) -> Adjustment:
    """The one that gives minus the result for minus the values."""
    values, lower, upper = adjustment.knots
    return replace(
        adjustment,
        knots=RankKnots(-values[::-1], -upper[::-1], -lower[::-1]),
        regression=adjustment.regression._replace(coefficients=-adjustment.regression.coefficients),
        peers=[[-table[::-1] for table in by_level] for by_level in adjustment.peers],
        outputs=-adjustment.outputs[::-1],
    )


def with_moved_knots(
    adjustment: Adjustment, values: np.ndarray, covariates: pd.DataFrame, means: np.ndarray, variances: np.ndarray
) -> Adjustment:
    """Shift and stretch the knots until the known samples lie where their covariates and outcomes would put them.

    `means` are the adjusted values that their outcomes let one expect, and `variances` are those around the means.
    """
    knots = adjustment.knots
    design = np.column_stack([np.ones(len(values)), design_of(adjustment.terms, covariates)])
    centres, spreads = adjustment.regression.at(design)
    scores = centres + spreads * (means + _PLACES[:, None, None] * np.sqrt(variances))
    # A tied value takes up its whole stretch of the normal scale.
    ends = np.stack([knots.lower, knots.upper], axis=1).reshape(-1, values.shape[1])
    in_study = interpolate(scores, np.maximum.accumulate(ends), knots.values.repeat(2, axis=0))
    in_study = np.where(np.isnan(values), np.nan, in_study).reshape(-1, values.shape[1])

    old_mean, new_mean = (np.nan_to_num(mean_of_known(one, axis=0)) for one in (in_study, values))
    stretch = _stretches(pd.DataFrame(values).std().to_numpy(), pd.DataFrame(in_study).std().to_numpy(), len(values))
    # Where both have zeros, those are the one value that is known to mean the same.
    shares_zero = (knots.values[0] == 0) & (np.fmin.reduce(values) == 0)
    shift = np.where(shares_zero, 0, new_mean - stretch * old_mean)
    return replace(adjustment, knots=knots._replace(values=shift + stretch * knots.values))


def _stretches(new_spreads: np.ndarray, old_spreads: np.ndarray, n_samples: int) -> np.ndarray:
    is_seen = (new_spreads > 0) & (old_spreads > 0)
    if not is_seen.any():
        return np.ones(len(is_seen))
    own = np.log(new_spreads[is_seen] / old_spreads[is_seen])
    leaning = (np.median(own) - own) * _SAMPLES_OF_PANEL / (_SAMPLES_OF_PANEL + n_samples)
    logarithms = np.full(len(is_seen), np.median(own))
    logarithms[is_seen] = own + leaning.clip(-np.log(_MOST_LEANING), np.log(_MOST_LEANING))
    return np.exp(logarithms)
