"""The fitted parts of a model, moved to the scale of the known samples."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from arise_jax.data.beyond import StandIns
from arise_jax.data.preparation.adjustment import Adjustment, AnyAdjustment
from arise_jax.data.preparation.extremes import Limits
from arise_jax.model.familiarity import Familiarity, LogarithmTest, TrainingScale
from arise_jax.model.panel import PanelModel
from arise_jax.model.predictor import Predictor
from arise_jax.model.scorecard import Scorecard
from arise_jax.model.transfer import Flaw, Transfer, transfer
from arise_jax.workflows.calibration.covariates import mirrored_adjustment, with_moved_knots
from arise_jax.workflows.calibration.known import Known

# The outer knots lie about this many standard deviations from the middle.
_OUTER_KNOTS = 1.645
# A few samples may understate a feature's spread, and controls say nothing of how far this assay's cases lie.
_WIDENING = 1.5
# In points, of which a score has a standard deviation of 1.
_LEAST_CHANGE = 0.025


class Moved(NamedTuple):
    transfer: Transfer
    """Its predictor takes the values as the new assay gives them, and its summary keeps the study's direction."""
    adjustment: AnyAdjustment
    is_mirrored: bool
    """Whether those values run against the study's."""


def moved(model: PanelModel, known: Known, is_mirrored: bool) -> Moved:
    """The work is done in the study's direction, so mirrored parts and values are turned for it, and back after it."""
    assert model.summary is not None
    predictor, adjustment = model.transferable, model.scaling.adjustment
    if _was_mirrored(model):
        predictor, adjustment = _mirrored(predictor, adjustment)
    values = -known.values if is_mirrored else known.values
    found = transfer(predictor, model.summary, values, known.outcome, model.standardises_sites)
    if isinstance(adjustment, Adjustment) and found.flaw is not Flaw.FLAT:
        expected = model.summary.expected(predictor.memberships(known.outcome))
        adjustment = with_moved_knots(adjustment, values, known.covariates, *expected)
        # The covariates alone would make a flat or missing value vary.
        adjusted = np.where(np.isnan(values) | found.is_flat, np.nan, adjustment.apply(values, known.covariates))
        found = transfer(predictor, model.summary, adjusted, known.outcome, model.standardises_sites)
    if is_mirrored:
        predictor, adjustment = _mirrored(found.predictor, adjustment)
        found = found._replace(predictor=predictor)
    return Moved(found, adjustment, is_mirrored)


def keeps_lines(model: PanelModel, result: Moved) -> bool:
    """Whether each feature that still gives points gives those that it gave before, but for rounding."""
    old, new = model.scorecard, result.transfer.predictor.scorecard
    assert old is not None
    assert new is not None
    values = np.vstack([old.knots.T, new.knots.T])
    is_used = ~result.transfer.is_flat & ~result.transfer.is_backwards
    changes = np.abs(new.points_of(values) - old.points_of(values))[:, is_used]
    return not isinstance(result.adjustment, Adjustment) and bool(changes.max(initial=0) < _LEAST_CHANGE)


def _was_mirrored(model: PanelModel) -> bool:
    return model.calibration is not None and model.calibration.is_mirrored


def _mirrored(predictor: Predictor, adjustment: AnyAdjustment) -> tuple[Predictor, AnyAdjustment]:
    """The two parts that make the same predictions from minus the values."""
    card = predictor.scorecard
    assert card is not None
    predictor = predictor.with_scorecard(Scorecard(knots=0 - card.knots[:, ::-1], points=card.points[..., ::-1]))
    return predictor, mirrored_adjustment(adjustment) if isinstance(adjustment, Adjustment) else adjustment


def frozen_model(prepared: PanelModel, known: Known, result: Moved) -> PanelModel:
    """`prepared` has the new assay's preparation, and the old model's other parts."""
    familiarity = _familiarity(prepared, known, result)
    usual = Limits.of_normal(familiarity.means, familiarity.spreads)
    card = result.transfer.predictor.scorecard
    assert card is not None
    stand_ins = StandIns.of(np.vstack([known.each_sample, card.knots.T]))
    return replace(
        prepared,
        scaling=replace(prepared.scaling, usual=usual, stand_ins=stand_ins, adjustment=result.adjustment),
        predictor=result.transfer.predictor,
        summary=result.transfer.summary,
        sites=None,
        familiarity=familiarity,
    )


def _familiarity(model: PanelModel, known: Known, result: Moved) -> Familiarity:
    old = model.familiarity
    assert old is not None
    low, middle, high = _expected_range(known.values, result)
    lowest = np.nan_to_num(np.fmin.reduce(known.values))
    # Amounts end at 0, and other units change them by a factor. Logarithms and ΔCt have no such end.
    is_amount = (lowest >= 0) & (model.step_names[model.panel_columns] != "none")
    is_amount |= (lowest >= 0) & (high - middle > middle - low) & (middle < _WIDENING * (middle - low))
    wide_low, wide_high = middle + _WIDENING * (np.array([low, high]) - middle)
    wide_low = np.where(is_amount, np.maximum(wide_low, np.clip(low, 0, None) / 2), wide_low)
    has_zeros = is_amount & ((lowest == 0) | (wide_low == 0) | old.scale.has_zeros)
    steps = model.whole_transform.steps_for(len(model.required_features))
    step_of = [number for column in model.panel_columns for number, step in enumerate(steps) if column in step.columns]
    tests = [LogarithmTest.learn(known.transformed[:, step.columns], step.name) for step in steps]
    turned = old.mirrored() if result.is_mirrored != _was_mirrored(model) else old
    return turned.on_new_scale(
        TrainingScale(landmarks=np.array([wide_low, middle, wide_high]), has_zeros=has_zeros.tolist()),
        spreads=(high - low) / (2 * _OUTER_KNOTS),
        known=known.each_sample,
        blocks=step_of if len(steps) > 1 else [],
        logarithm_tests=tests,
    )


def _expected_range(values: np.ndarray, result: Moved) -> np.ndarray:
    """A low, the middle and a high value of each feature, among samples of all outcomes."""
    table, card = pd.DataFrame(values), result.transfer.predictor.scorecard
    assert card is not None
    means, spreads = table.mean().fillna(0).to_numpy(), table.std().fillna(0).to_numpy()
    knots = result.adjustment.knots.values if isinstance(result.adjustment, Adjustment) else card.knots.T
    low, high = np.minimum(knots[0], means - spreads), np.maximum(knots[-1], means + spreads)
    # Equal landmarks judge nothing, and a flat feature has no say in a call.
    return np.where(result.transfer.is_flat, 0, [low, np.median(knots, axis=0).clip(low, high), high])
