"""All the arithmetic from a sample's measured values to its prediction, as data.

The report's scorecard, the workbook and the R script are each made from this one description.
"""

import math
from itertools import compress
from typing import NamedTuple, Self

import numpy as np

from arise_jax.data.beyond import StandIns
from arise_jax.data.outcomes.graded import rounded
from arise_jax.data.preparation.extremes import Limits
from arise_jax.data.preparation.learned import PanelNormaliser
from arise_jax.data.preparation.normalising import BY_MEDIAN
from arise_jax.model.familiarity import TrainingScale
from arise_jax.model.panel import PanelModel
from arise_jax.model.scorecard import Scorecard
from arise_jax.model.undetected import never_zero, sides_in
from arise_jax.support.formulas import Expression, Formula, Name, least, log2, most
from arise_jax.support.messages import in_words

MEASURED, VALUE = Name("measured"), Name("value")
"""A feature as the assay gives it, and as the scorecard takes it."""
MILLION = 1e6
# A worksheet has 16,384 columns.
_MOST_POOLED = 16_000
# The workbook has two formulas for each sample and reference feature.
MOST_IN_MEDIAN = 300
# Where a feature's training scale may end, in multiples of the width of its training values.
_REACHES = np.geomspace(0.1, 1e4, 300)


class Pool(NamedTuple):
    """Many features, of which the panel needs only each sample's total; and for the CLR, their mean logarithm."""

    total: str
    """The total's name in formulas. For log-CPM, a column of this name may give it."""
    features: list[str]
    centre: str | None = None
    """For the CLR, the name of the mean of log2(share) over the features that are not missing."""
    least_share: float = 0.0
    """What a smaller share counts as in that mean."""


class Reference(NamedTuple):
    """How far a sample's reference features lie from their levels, on average over those that it has."""

    shift: str
    """That number's name in formulas."""
    features: list[str]
    levels: np.ndarray
    logarithm: Expression
    """From `MEASURED` to the scale of the levels. Where it is not finite, the feature is missing."""
    inverse: Expression
    """From a level, as `VALUE`, back to `MEASURED`."""
    by_median: bool = False
    """Whether that average is the median, over all common features, and not the mean over a few."""


class Reading(NamedTuple):
    """How some features of the panel get their values."""

    columns: list[int]
    """Their positions in the panel."""
    value: Expression
    """Of `MEASURED`, and of the names of pools and references."""
    inverse: Expression | None
    """From `VALUE` back to `MEASURED`. The CLR has none."""
    meaning: str
    """The report says "The value is MEANING"."""
    measured_title: str = ""
    """What the inverse gives without a shift, in a million counts; empty if that is the value itself."""
    pool: Pool | None = None


class Card(NamedTuple):
    site: str | None
    """None for samples of any site that has no card of its own."""
    scorecard: Scorecard
    formula: Formula
    scale: Limits
    """A value beyond these is off the training scale, unless it is 0."""
    seen: Limits
    """About the lowest and the highest values of training."""

    @classmethod
    def of(cls, model: PanelModel, site: str | None = None) -> Self:
        own = model if site is None else model.at_site(site)
        scorecard, formula = own.scorecard, own.predictor.formula()
        assert scorecard is not None
        assert formula is not None
        assert own.familiarity is not None
        scale = own.familiarity.scale
        return cls(site, scorecard, formula, _scale_of(scale, own.step_names[own.panel_columns]), _range_of(scale))


class Recipe(NamedTuple):
    features: list[str]
    counts: list[str]
    """The features of the panel and the references that go through a transform, and so cannot be negative."""
    zeros_missing: bool
    undetected: list[int]
    """For each feature of the panel, the side on which an undetected value lies."""
    never_zero: list[str]
    """The features in which a 0 cannot be a measurement, and is not known to be missing."""
    usual: Limits
    """A number such as 999 is a code for a missing value if it gives a value beyond these."""
    stand_ins: StandIns
    """The values that a low or a high one counts as, where it lies beyond a limit that is not given."""
    pools: list[Pool]
    references: list[Reference]
    readings: list[Reading]
    cards: list[Card]
    """The one without a site is last. There is none such if a new site needs calibrating."""
    site_column: str | None
    """The column that names each sample's site, if sites have cards of their own."""
    notes: list[str]
    """What a user of the exports must know of this model."""

    @classmethod
    def of(cls, model: PanelModel) -> Self:
        """The model must have a scorecard and a formula."""
        step_of = dict(zip(model.required_features, model.step_names, strict=True))
        plan = _Readings(model, step_of)
        cards = [Card.of(model, site) for site in model.training_sites]
        if not model.standardises_sites:
            cards.append(Card.of(model))
        site_column = _free_name("site", set(step_of)) if model.training_sites else None
        named = [*model.features, *(name for one in plan.references for name in one.features)]
        return cls(
            features=model.features,
            counts=[name for name in named if step_of[name] != "none"],
            zeros_missing=model.zeros_missing,
            undetected=sides_in(model).tolist(),
            never_zero=list(compress(model.features, never_zero(model))),
            usual=model.scaling.usual,
            stand_ins=model.scaling.beyond_limits,
            pools=plan.pools,
            references=plan.references,
            readings=plan.readings,
            cards=cards,
            site_column=site_column,
            notes=_notes(model, site_column),
        )

    @property
    def reference_features(self) -> list[str]:
        return [name for one in self.references for name in one.features]

    @property
    def formula(self) -> Formula:
        """That of the first card. The others have lines of the same names."""
        return self.cards[0].formula


def has_recipe(model: PanelModel) -> bool:
    return model.scorecard is not None and model.predictor.formula() is not None


def named_references(model: PanelModel) -> list[str]:
    """The reference features that are a chosen few, unlike the common features of the CLR or of a median."""
    are_few = [
        not one.normaliser.uses_whole_sample for one in model.scaling.normalisers for _ in one.normaliser.reference
    ]
    return list(compress(model.reference_features, are_few))


def why_not_exported(model: PanelModel) -> str | None:
    """Why the model gets no workbook and no script, and what to do; or None if it gets them."""
    found = _obstacle(model)
    return found and f"There is no workbook and no R script, since {found} `arise-jax predict` applies it as it is."


def _obstacle(model: PanelModel) -> str | None:
    again = "To get them, run the study again"
    if model.scorecard is None:
        return (
            "the model is no scorecard. An ensemble, your own classifier and a model of an older format are not sums "
            f"of points. {again} with the default classifier."
        )
    if not has_recipe(model):
        return "this kind of outcome has no formula from the score to a prediction."
    if adjusted := [term.name for term in model.scaling.adjustment.terms]:
        return (
            f"the model first adjusts each value for {in_words(adjusted)}, which is no short formula. {again} "
            "without adjusting: a batch can be given as the site, and a covariate as a clinical predictor."
        )
    if any(step.depth for step in model.steps):
        return f"the model first thins each sample's counts at random to one depth. {again} on counts of like depth."
    if model.standardises_sites and not model.training_sites:
        return (
            "a new site needs calibrating, and no training site is large enough for a scorecard of its own. "
            "`arise-jax calibrate` writes them for your site."
        )
    normalisers = [one.normaliser for one in model.scaling.normalisers]
    if (n_in_median := sum(len(one.reference) for one in normalisers if one.method in BY_MEDIAN)) > MOST_IN_MEDIAN:
        return (
            f"each sample's dilution is a median over {n_in_median:,} features, and they take {MOST_IN_MEDIAN} at "
            f"most. {again} with a few reference features, or calibrate the model for a small assay."
        )
    if len(model.reference_features) > _MOST_POOLED:
        return f"the model is normalised to more features than a worksheet holds. {again} with fewer features."
    return None


def _notes(model: PanelModel, site_column: str | None) -> list[str]:
    notes = []
    if site_column:
        notes.append(f"Each training site has its own scorecard. Name each sample's site in a column '{site_column}'.")
    if model.standardises_sites:
        notes.append(
            "Samples of any other site or assay get no call, since the study showed that a new site needs "
            "calibrating. `arise-jax calibrate` makes a scorecard, a workbook and a script for it."
        )
    elif model.sites is not None:
        notes.append("The study's sites share this scorecard. Its report says whether a new site needs calibrating.")
    if model.takes_ct:
        notes.append("This model takes Ct values.")
    if model.clinical_names:
        notes.append(
            f"This is the panel alone, without {in_words(model.clinical_names)}. `arise-jax predict` can use both."
        )
    return notes


class _Readings:
    """Groups the panel by what is done to each feature, and names the pools and references that this needs."""

    def __init__(self, model: PanelModel, step_of: dict[str, str]) -> None:
        self.pools: list[Pool] = []
        self.references: list[Reference] = []
        self.readings: list[Reading] = []
        self._step_of, self._taken = step_of, set(step_of)
        self._takes_ct = model.takes_ct
        self._pool_of: dict[str, Pool] = {}
        required, start = np.array(model.required_features, object), 0
        for step in model.whole_transform.steps_for(len(required)):
            if step.name == "log-cpm":
                self.pools.append(Pool(self._name("total_count"), required[step.columns].tolist()))
                self._pool_of |= dict.fromkeys(self.pools[-1].features, self.pools[-1])
        is_plain = np.ones(len(model.features), bool)
        for one in model.scaling.normalisers:
            end = start + len(one.normaliser.reference)
            self.readings.append(self._normalised(one, model.reference_features[start:end]))
            is_plain[one.applies], start = False, end
        alike: dict[Expression, Reading] = {}
        for column in np.flatnonzero(is_plain).tolist():
            reading = self._transformed(model.features[column])
            alike.setdefault(reading.value, reading).columns.append(column)
        self.readings += alike.values()

    def _name(self, wanted: str) -> str:
        name = _free_name(wanted, self._taken)
        self._taken.add(name)
        return name

    def _transformed(self, feature: str) -> Reading:
        step = self._step_of[feature]
        if step == "log":
            return Reading([], log2(MEASURED + 1), 2**VALUE - 1, "the logarithm of what was measured", "Measured")
        if step == "log-cpm":
            pool = self._pool_of[feature]
            value, inverse = log2(MILLION * MEASURED / Name(pool.total) + 1), (2**VALUE - 1) * Name(pool.total)
            return Reading([], value, inverse / MILLION, "the logarithm of the counts per million (CPM)", "CPM", pool)
        meaning = "the measured Ct" if self._takes_ct else "what was measured, in the units of the model's input"
        return Reading([], MEASURED, VALUE, meaning)

    def _normalised(self, part: PanelNormaliser, features: list[str]) -> Reading:
        """A block's features and its references go through one step of the transform."""
        (kind, _, levels, method), columns = part.normaliser, np.flatnonzero(part.applies).tolist()
        first = self._transformed(features[0])
        assert first.inverse is not None
        if kind == "clr":
            pool = Pool(self._name("total"), features, self._name("centre"), float(levels[0]))
            self.pools.append(pool)
            value = log2(most(MEASURED / Name(pool.total), pool.least_share)) - Name(str(pool.centre))
            return Reading(columns, value, None, "the centred log ratio (CLR)", pool=pool)
        shift, by_median = Name(self._name("shift")), method in BY_MEDIAN
        if kind != "difference":
            is_logged = kind == "logged ratio"
            amount, scaled = 2 ** most(MEASURED, 0) - 1 if is_logged else MEASURED, (2**VALUE - 1) * 2**shift
            at_level = log2(2**VALUE + 1) if is_logged else 2**VALUE
            self.references.append(Reference(shift.name, features, levels, log2(amount), at_level, by_median))
            usual = "at the training samples' dilution" if by_median else "with the reference features at their levels"
            meaning = f"what would have been measured {usual}"
            if kind == "quotient":
                return Reading(columns, MEASURED / 2**shift, VALUE * 2**shift, meaning)
            value = log2(amount / 2**shift + 1)
            if is_logged:
                return Reading(columns, value + least(MEASURED, 0), log2(scaled + 1), meaning)
            return Reading(columns, value, scaled, f"the logarithm of {meaning}", "Normalised")
        self.references.append(Reference(shift.name, features, levels, first.value, first.inverse, by_median))
        inverse = VALUE + shift if first.value == MEASURED else None
        meaning = f"{first.meaning}, less the shift of {'the whole sample' if by_median else 'the reference features'}"
        meaning = f"ΔCt, which is {meaning}" if self._takes_ct else meaning
        return Reading(columns, first.value - shift, inverse, meaning, pool=first.pool)


def _free_name(wanted: str, taken: set[str]) -> str:
    numbered = (f"{wanted}_{number}" for number in range(2, len(taken) + 3))
    return next(name for name in (wanted, *numbered) if name not in taken)


def _range_of(scale: TrainingScale) -> Limits:
    """Each feature's low and high landmark, rounded outwards."""
    limits = np.tile([-np.inf, np.inf], (scale.landmarks.shape[1], 1))
    for column, (low, _, high) in enumerate(scale.landmarks.T):
        if low < high:
            step = (high - low) / 20
            limits[column] = rounded(low, step, math.floor), rounded(high, step, math.ceil)
    return Limits(*limits.T)


def _scale_of(scale: TrainingScale, steps: np.ndarray) -> Limits:
    """For each feature, round limits beyond which the model takes a value to be out of reach."""
    limits = np.tile([-np.inf, np.inf], (len(steps), 1))
    for column, (low, _, high) in enumerate(scale.landmarks.T):
        if high <= low:
            continue
        own, is_logged = scale.of_features(np.array([column])), steps[[column]] == "log"
        # A positive feature in other units stays positive, so its limit is sought above 0.
        below = low / (1 + _REACHES) if low > 0 else low - (high - low) * _REACHES
        # The model undoes a logarithm, and 2 to a higher power would overflow.
        above = np.minimum(high + (high - low) * _REACHES, 500 if is_logged[0] else np.inf)
        for side, (tried, outwards) in enumerate([(below, math.floor), (above, math.ceil)]):
            is_out = own.is_out_of_reach(tried[:, None], is_logged)
            if is_out.any():
                limit = tried[is_out.argmax()]
                limits[column, side] = rounded(limit, min(high - low, abs(limit) or np.inf) / 10, outwards)
    return Limits(*limits.T)
