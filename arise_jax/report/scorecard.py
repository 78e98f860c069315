"""A model's scorecard as a report prints it, with a worked sample. It needs the model alone."""

from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from arise_jax.data.outcomes.graded import rounded
from arise_jax.data.values import significant
from arise_jax.model.panel import PanelModel
from arise_jax.model.recipe import MEASURED, MILLION, VALUE, Card, Reading, Recipe, has_recipe
from arise_jax.model.scorecard import Scorecard
from arise_jax.support.formulas import Language, Table, in_full
from arise_jax.support.messages import amount, short_name

# The total count of the worked sample.
_DEPTH = 2e7
# Its references' shift. With Ct values the levels add up to 0, so that the shift is the references' mean Ct.
_SMALL_SHIFT, _USUAL_CT = 0.3, 20.3
_GROUPED_FROM = 10_000


class _Words(Language):
    spellings: ClassVar = {
        **{"+": "{} + {}", "-": "{} − {}", "*": "{} × {}", "/": "{} / {}", "^": "{}^{}", "minus": "−{}"},
        **{"exp": "exp({})", "log2": "log₂({})", "min": "min({})", "max": "max({})"},
    }

    def number(self, value: float) -> str:
        return exactly(value)

    def name(self, name: str) -> str:
        return name

    def lookup(self, table: Table, at: str) -> str:
        return f"{table.headings[1].lower()}({at})"

    def ladder(self, of: str, cutoffs: list[str], labels: tuple[Any, ...]) -> str:
        steps = [f"“{label}” if {of} > {cutoff}" for cutoff, label in zip(cutoffs, labels[1:], strict=True)]
        return "; else ".join([*reversed(steps), f"“{labels[0]}”"])

    def highest(self, of: list[str], labels: tuple[Any, ...]) -> str:
        return "by the highest of " + "; ".join(of)


spelled = _Words().spell


class FeatureLine(NamedTuple):
    """A feature's knots, without repeats."""

    name: str
    values: np.ndarray
    points: np.ndarray
    """A row for each score."""
    measured_title: str
    measured: np.ndarray | None
    """The values in the assay's units, where those differ."""


class WorkedSample(NamedTuple):
    known: dict[str, Any]
    """Its totals, shifts, scores and lines, by name."""
    references: dict[str, float]
    """What was measured of each reference feature."""
    measured: np.ndarray
    """And of the panel. It is NaN after the CLR, for which the sample starts from its values."""
    values: np.ndarray
    points: np.ndarray
    """Features × scores."""


class PrintedScorecard(NamedTuple):
    recipe: Recipe
    card: Card
    """The one that the figure, the worked sample and the steps show."""
    others: list[Card]
    typical_shift: float

    @classmethod
    def of(cls, model: PanelModel) -> Self | None:
        if not has_recipe(model):
            return None
        recipe = Recipe.of(model)
        cards = [*(card for card in recipe.cards if card.site is not None), Card.of(model)]
        shown = cards.pop(0 if model.standardises_sites else -1)
        return cls(recipe, shown, cards, _USUAL_CT if model.takes_ct else _SMALL_SHIFT)

    @property
    def score_titles(self) -> list[str]:
        """Beyond two classes, the class of each score."""
        return [short_name(name.removeprefix("score").removeprefix("_"), 24) for name in self.card.formula.scores]

    def lines(self, card: Scorecard, *, is_adjusted: bool = False) -> list[FeatureLine]:
        typical = {one.shift: 0.0 for one in self.recipe.references} | {one.total: MILLION for one in self.recipe.pools}
        lines = []
        for column, name in enumerate(self.recipe.features):
            reading, rows = self._reading(column), np.vstack([card.knots[column], card.points[:, column]])
            is_new = np.append(True, np.diff(rows, axis=1).any(axis=0))
            values, measured = rows[0, is_new], None
            if reading.measured_title and reading.inverse is not None and not is_adjusted:
                measured = reading.inverse.value(typical | {VALUE.name: values})
                measured[measured < 0] = np.nan  # a line may go on to where nothing can be measured
            lines.append(FeatureLine(name, values, rows[1:, is_new], reading.measured_title, measured))
        return lines

    def worked_sample(self, *, is_adjusted: bool = False) -> WorkedSample:
        """It is made up from the knots: each feature lies a little above or below its middle one."""
        known: dict[str, Any] = {pool.total: _DEPTH for pool in self.recipe.pools if pool.centre is None}
        references: dict[str, float] = {}
        for one in self.recipe.references:
            if one.by_median:  # its features are too many to make up
                known[one.shift] = np.float64(self.typical_shift)
                continue
            given = significant(one.inverse.value(known | {VALUE.name: one.levels + self.typical_shift}))
            references |= zip(one.features, given, strict=True)
            known[one.shift] = np.mean(one.logarithm.value(known | {MEASURED.name: given}) - one.levels)
        scorecard = self.card.scorecard
        # Three features in four raise the first score.
        is_high = (scorecard.points[0, :, -1] > scorecard.points[0, :, 0]) ^ (np.arange(len(scorecard.knots)) % 4 == 2)
        values = np.array([_typical(knots, is_high=one) for knots, one in zip(scorecard.knots, is_high, strict=True)])
        measured = np.full(len(values), np.nan)
        for column, knots in enumerate(scorecard.knots):
            reading = self._reading(column)
            if reading.inverse is not None and not is_adjusted:
                ends = np.array([values[column], knots[len(knots) // 2]])
                own, middle = reading.inverse.value(known | {VALUE.name: ends})
                # It is rounded by less than its distance from the middle knot, and so stays on its side.
                step = min(abs(own - middle) / 2 or np.inf, abs(own) / 10)
                measured[column] = rounded(own, step, round) if step else own
                values[column] = reading.value.value(known | {MEASURED.name: measured[column]})
        [points] = scorecard.points_of(values[None])
        return WorkedSample(known | self.card.formula.values(points.sum(axis=0)), references, measured, values, points)

    def _reading(self, column: int) -> Reading:
        return next(one for one in self.recipe.readings if column in one.columns)


def _typical(knots: np.ndarray, *, is_high: bool) -> float:
    middle = len(knots) // 2
    own, neighbour = knots[middle], knots[middle + 1 if is_high else middle - 1]
    # A feature with repeated knots may have no values between them.
    if len(set(knots)) < len(knots):
        return float(neighbour)
    return rounded((own + neighbour) / 2, abs(own - neighbour) / 4, round)


def exactly(value: float) -> str:
    text = f"{value:,.13g}" if abs(value) >= _GROUPED_FROM else in_full(value)
    return text.replace("-", "−")


def briefly(value: float) -> str:
    """A measured value that is only a guide."""
    return f"{value:.2g}" if value >= MILLION else amount(value)


def roughly(value: Any) -> str:
    """A step of the worked sample: a label, or a number with three decimals or four digits."""
    if not isinstance(value, np.floating):
        return str(value)
    return exactly(round(float(value), 3) if abs(value) >= 1 else float(f"{value:.4g}"))
