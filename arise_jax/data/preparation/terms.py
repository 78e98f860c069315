"""The batch and covariates as columns of a regression."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Annotated, NamedTuple

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype
from pydantic import Field, FiniteFloat
from scipy.interpolate import CubicSpline

from arise_jax.data.beyond import StandIns, placed
from arise_jax.data.preparation.knots import RankKnots
from arise_jax.data.values import normal_scores
from arise_jax.support.messages import some
from arise_jax.support.schema import require_ascending, require_distinct

# A curve has a column for so many samples, within these bounds.
_SAMPLES_PER_COLUMN = 16
_FEWEST_COLUMNS, _MOST_COLUMNS = 3, 10
# Curves get no more than their first column once all terms together have one for so many samples.
_SAMPLES_PER_EFFECT = 5
# The share of the samples that lies beyond each of a spline's outer knots.
_TAIL = 0.025


class Term(NamedTuple):
    name: str
    levels: list[str] | None
    """Of a batch or another category; None for a number."""
    centre: list[FiniteFloat]
    """What is subtracted from each of the term's columns: its mean in training."""
    ascending: Annotated[list[FiniteFloat], Field(min_length=1)] | None = None
    scores: list[FiniteFloat] | None = None
    """A few values of a number, and their normal scores in training.

    The number enters by its score, so that a skewed or wild one has no undue weight, and counts as the outermost of
    these values if it lies beyond them.
    """
    spline_knots: Annotated[list[FiniteFloat], Field(min_length=3)] | None = None
    """The scores at which the pieces of a natural cubic spline meet. Without them, the score is the only column."""

    @classmethod
    def of(cls, column: pd.Series, n_columns: int = 1) -> "Term":
        """A number gets up to `n_columns`, and with more than one its effect may be curved."""
        if not is_numeric_dtype(column):
            shares = column.value_counts(normalize=True).sort_index()
            return cls(column.name, shares.index.tolist(), shares.tolist())
        given = placed(column.to_numpy(float)[:, None])[:, 0]
        knots, present = RankKnots.of(given), given[np.isfinite(given)]
        ascending, firsts = np.unique(knots.values, return_index=True)
        scores = knots.scores[firsts]
        line = cls(column.name, None, [0.0], ascending.tolist(), scores.tolist())
        spline_knots = _spline_knots(np.interp(present, ascending, scores), n_columns + 1)
        if len(spline_knots) < 3:
            return line
        curve = line._replace(spline_knots=spline_knots.tolist())
        return curve._replace(centre=curve._columns(present).mean(axis=0).tolist())

    def level_of(self, nuisance: pd.DataFrame) -> np.ndarray:
        """Each sample's position among the levels."""
        return pd.Index(self.levels, dtype=object).get_indexer(nuisance[self.name].to_numpy(object))

    def unseen_in(self, nuisance: pd.DataFrame) -> str | None:
        """A sentence on the categories that are not among its levels, if there are any."""
        unseen = [] if self.levels is None else nuisance.loc[self.level_of(nuisance) < 0, self.name].unique()
        if not len(unseen):
            return None
        return f"{self.name!r} has {some(unseen)}, which training did not have, so its effect is unknown."

    def design(self, nuisance: pd.DataFrame) -> np.ndarray:
        """The term's columns. A missing number has the average effect."""
        if self.levels is not None:
            return (self.level_of(nuisance)[:, None] == np.arange(len(self.levels))) - np.array(self.centre)
        given = nuisance[self.name].to_numpy(float)
        if self.ascending is not None:
            given = StandIns(np.array(self.ascending[:1]), np.array(self.ascending[-1:])).apply(given)
        design, is_known = np.zeros((len(given), len(self.centre))), np.isfinite(given)
        design[is_known] = self._columns(given[is_known]) - self.centre
        return design

    def check(self) -> None:
        require_distinct("levels", self.levels or [])
        require_distinct("spline_knots", self.spline_knots or [])
        if len(self.centre) != (len(self.spline_knots or [0]) if self.levels is None else len(self.levels)):
            raise ValueError("centre must hold one number for each level or spline knot, or one without either")
        if self.scores is not None and len(self.scores) != len(self.ascending or []):
            raise ValueError("scores must hold one number for each of ascending")
        require_ascending(
            ascending=self.ascending or [], scores=self.scores or [], spline_knots=self.spline_knots or []
        )

    def _columns(self, numbers: np.ndarray) -> np.ndarray:
        if self.ascending is not None:
            # A model of format 2 has no scores, since its `ascending` holds every training value.
            numbers = np.interp(numbers, self.ascending, self.scores or normal_scores(np.array(self.ascending)))
        if self.spline_knots is None:
            return numbers[:, None]
        spline = _spline_through(tuple(self.spline_knots))
        # Beyond its outer knots, a natural spline goes on straight.
        within = numbers.clip(self.spline_knots[0], self.spline_knots[-1])
        return spline(within) + (numbers - within)[:, None] * spline(within, 1)


def terms_of(table: pd.DataFrame) -> list[Term]:
    """The terms, with one column for each number."""
    return [Term.of(column) for _, column in table.items()]


def curved_terms_of(table: pd.DataFrame, n_independent: int | None = None) -> list[Term]:
    """The terms, with a curve for each number. The more independent samples there are, the more it may bend."""
    n = len(table) if n_independent is None else n_independent
    columns = [column for _, column in table.items()]
    n_distinct = np.array([column.nunique() for column in columns])
    is_number = np.array([is_numeric_dtype(column) for column in columns])
    n_curves = (is_number & (n_distinct > 2)).sum()
    n_other_effects = (n_distinct[~is_number] - 1).sum() + is_number.sum() - n_curves
    affordable = (n // _SAMPLES_PER_EFFECT - n_other_effects) // max(1, n_curves)
    wanted = np.clip(n // _SAMPLES_PER_COLUMN, _FEWEST_COLUMNS, _MOST_COLUMNS)
    n_columns = int(np.clip(affordable, 1, wanted))
    return [Term.of(column, n_columns) for column in columns]


@lru_cache(maxsize=64)
def _spline_through(knots: tuple[float, ...]) -> CubicSpline:
    """The natural cubic splines that are each 1 at one knot and 0 at the others."""
    return CubicSpline(knots, np.eye(len(knots)), bc_type="natural")


def _spline_knots(scores: np.ndarray, n_knots: int) -> np.ndarray:
    """Evenly spaced quantiles; or of a number with few values, these themselves."""
    distinct, counts = np.unique(scores, return_counts=True)
    if len(distinct) <= n_knots:
        return distinct
    # A common value, such as the 0 pack-years of all who never smoked, must not draw most of the knots to itself.
    thinned = np.repeat(distinct, counts.clip(max=len(scores) // n_knots))
    return np.unique(np.quantile(thinned, np.linspace(_TAIL, 1 - _TAIL, n_knots)))


def checked_width(terms: Sequence[Term]) -> int:
    """The number of columns in the design of stored terms, once each has passed its check."""
    require_distinct("terms", [term.name for term in terms])
    for term in terms:
        term.check()
    return sum(len(term.centre) for term in terms)


def design_of(terms: Sequence[Term], nuisance: pd.DataFrame) -> np.ndarray:
    return np.hstack([term.design(nuisance) for term in terms])
