"""Small regressions that turn a panel's score, or clinical predictors, into predictions of survival or a quantity."""

import math
from abc import abstractmethod
from collections.abc import Callable
from itertools import pairwise
from typing import Annotated, Any, ClassVar, Literal, NamedTuple, Self, TypeAlias

import numpy as np
import pandas as pd
from pydantic import Field, FiniteFloat
from scipy.optimize import minimize
from scipy.special import ndtr

from arise_jax.data.outcomes.graded import Graded
from arise_jax.data.outcomes.quantity import Quantity
from arise_jax.data.outcomes.survival import Survival
from arise_jax.data.preparation.extremes import Limits
from arise_jax.data.values import normal_scores
from arise_jax.support.schema import Stored, Vector

RISK_GROUPS = ("low", "middle", "high")
_COVERAGE = 0.95
# Where all who are left have the event, this fraction of a patient survives, so that the hazard is finite.
_LEAST_SURVIVORS = 0.01
_MOST_NEWTON_STEPS, _TOLERANCE = 100, 1e-12
# The normal scores are estimated too. In simulations with n samples, that made new errors 1 + 1.5/n times as large.
_COST_OF_SCORES = 1.5

Loss: TypeAlias = Callable[[np.ndarray], tuple[float, np.ndarray]]
"""Of the samples' linear predictors; with its gradient."""
_FEWEST_PATIENTS = 3
# Smoothing over a smaller tie moves a curve by about 0.01 at most. It also limits the shared values to 50.
_LEAST_SHARE = 0.02
# The groups are narrow in the tails, where a curve bends most.
_GROUP_EDGES = ndtr(np.linspace(-2.7, 2.7, 19))


class Regression(Stored):
    """Its predictions are a table of samples × `n_numbers`, whose first column is the linear predictor."""

    n_numbers: ClassVar[int]
    coefficients: Vector

    @classmethod
    @abstractmethod
    def fit(cls, columns: np.ndarray, outcome: Any, least_last: float = -np.inf) -> Self:
        """With a ridge penalty. The last coefficient is no less than `least_last`."""

    @abstractmethod
    def predictions(self, columns: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def table(self, predictions: np.ndarray) -> pd.DataFrame:
        """For the user."""

    def check(self, n_columns: int) -> None:
        self.require_shapes({"coefficients": (n_columns,)})


class CoxRegression(Regression):
    """Proportional hazards for grouped times, with the baseline of Kalbfleisch and Prentice, so that ties do no harm.

    It predicts a risk, survival to the horizon, and a group.
    """

    n_numbers: ClassVar = 3
    kind: Literal["cox"] = "cox"
    times: Vector
    """The baseline's knots, and last the end of follow-up, rounded up. A time at which it steps is there twice."""
    hazards: Vector
    """The cumulative hazard at each of `times`, for a linear predictor of 0."""
    between_times: Literal["flat", "straight"] = "flat"
    """The shape of the baseline's survival. Format 2 has a time for each event, and is flat between them."""
    horizon: FiniteFloat
    cuts: Vector
    """The linear predictors that part the training samples into three risk groups of one size."""

    @classmethod
    def fit(cls, columns: np.ndarray, outcome: Survival, least_last: float = -np.inf) -> Self:
        risk_sets = _RiskSets(outcome)
        coefficients = _ridge(risk_sets.loss, columns, least_last)
        linear = columns @ coefficients
        times, hazards = _baseline_at_knots(outcome, risk_sets.times, risk_sets.cumulative_hazards(linear))
        return cls(
            coefficients=coefficients,
            times=times,
            hazards=hazards,
            between_times="straight",
            horizon=outcome.horizon,
            cuts=_thirds(linear),
        )

    def predictions(self, columns: np.ndarray) -> np.ndarray:
        linear = columns @ self.coefficients
        return np.column_stack([linear, self.survival(linear, self.horizon), np.searchsorted(self.cuts, linear)])

    def survival(self, linear: np.ndarray, time: float) -> np.ndarray:
        n_passed = np.searchsorted(self.times, time, "right")
        hazard = np.append(0, self.hazards)[n_passed]
        if self.between_times == "straight" and 0 < n_passed < len(self.times):
            start, stop = self.times[n_passed - 1 : n_passed + 1]
            falls_by = -np.expm1(hazard - self.hazards[n_passed])
            hazard -= np.log1p(-falls_by * (time - start) / (stop - start))
        return np.exp(-hazard * np.exp(linear))

    def table(self, predictions: np.ndarray) -> pd.DataFrame:
        risk, survival, group = predictions.T
        groups = np.array(RISK_GROUPS)[group.astype(int)]
        return pd.DataFrame({"risk_score": risk, "risk_group": groups, survival_column(self.horizon): survival})

    def check(self, n_columns: int) -> None:
        super().check(n_columns)
        self.require_shapes({"hazards": (max(1, len(self.times)),), "cuts": (len(RISK_GROUPS) - 1,)})
        _require_rising(times=self.times, hazards=np.append(0, self.hazards), cuts=self.cuts)


class _RiskSets:
    """Who is at risk, and who has the event, at each distinct time."""

    def __init__(self, outcome: Survival) -> None:
        self.times, self._step_of = np.unique(outcome.time, return_inverse=True)
        self._event = outcome.event
        self._n_events = self._by_time(outcome.event)
        # A last time that nobody survives says nothing about who is at higher risk.
        self._is_informative = outcome.event & (outcome.order < outcome.order.max())

    def loss(self, linear: np.ndarray) -> tuple[float, np.ndarray]:
        """The negative log-likelihood of grouped times (Prentice and Gloeckler), with the baseline at its best.

        Breslow's and Efron's likelihoods take ties for accidents. With a few coarse times they halve a strong effect.
        """
        risks = _risks(linear - linear.max())
        hazards = self._hazards(risks)
        # A sample survives the times before its own, and if it is censored, its own too.
        survived = risks * np.append(0, np.cumsum(hazards))[self._step_of + ~self._event]
        fatal = (risks * hazards[self._step_of])[self._is_informative]
        gradient = survived.copy()
        gradient[self._is_informative] -= fatal * _odds_of_surviving(fatal)
        return float(survived.sum() - np.log(-np.expm1(-fatal)).sum()), gradient

    def cumulative_hazards(self, linear: np.ndarray) -> np.ndarray:
        """Where all risks are equal, they give the Kaplan–Meier curve."""
        return np.cumsum(self._hazards(_risks(linear)))

    def _hazards(self, risks: np.ndarray) -> np.ndarray:
        """A time's likeliest hazard h is where Σ r/(exp(h·r) − 1) over its events equals the risks of its survivors."""
        of_events = self._by_time(risks * self._event)
        of_survivors = self._by_time(risks * ~self._event) + np.append(self._at_risk(risks)[1:], 0)
        of_survivors[-1] = of_survivors[-1] or _LEAST_SURVIVORS * of_events[-1] / self._n_events[-1]
        steps, risks = self._step_of[self._event], risks[self._event]
        # That sum is convex and at least Σ (1/h − r/2). So Newton's method rises from here straight to the root.
        hazards = self._n_events / (of_survivors + of_events / 2)
        for _ in range(_MOST_NEWTON_STEPS):
            terms = risks * _odds_of_surviving(hazards[steps] * risks)
            excess = np.bincount(steps, terms, len(self.times)) - of_survivors
            slope = np.bincount(steps, terms * (terms + risks), len(self.times))
            change = np.divide(excess, slope, out=np.zeros(len(slope)), where=slope > 0)
            hazards += change
            if (change <= _TOLERANCE * hazards).all():
                break
        return hazards

    def _by_time(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self._step_of, values)

    def _at_risk(self, risks: np.ndarray) -> np.ndarray:
        return np.cumsum(self._by_time(risks)[::-1])[::-1]


def _risks(linear: np.ndarray) -> np.ndarray:
    return np.maximum(np.exp(linear), np.finfo(float).eps ** 5)


def _odds_of_surviving(hazards: np.ndarray) -> np.ndarray:
    """1/(exp(h) − 1), in a form that cannot overflow."""
    return np.exp(-hazards) / -np.expm1(-hazards)


def _baseline_at_knots(outcome: Survival, times: np.ndarray, hazards: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A short form of the cumulative hazards. It is exact at the horizon and where many events tie."""
    knots, last = OutcomeKnots.of(outcome.time[outcome.event]), max(times[-1], outcome.horizon)
    end = max(last, rounded(last, last / 10, math.ceil)) if last else 0.0
    kept = np.unique([0, outcome.horizon, end, *knots.shared, *knots.means])
    from_start = np.append(0, hazards)
    before_steps = from_start[np.searchsorted(times, knots.shared, "left")]
    at_knots = from_start[np.searchsorted(times, kept, "right")]
    return np.sort(np.append(knots.shared, kept)), np.sort(np.append(before_steps, at_knots))


def _thirds(linear: np.ndarray) -> np.ndarray:
    """The cuts lie halfway between two samples, so that neither is a patient's own risk."""
    ascending = np.sort(linear)
    above = np.round(len(linear) * np.array([1, 2]) / 3).astype(int).clip(1, len(linear) - 1)
    return (ascending[above - 1] + ascending[above]) / 2


class RankRegression(Regression):
    """Linear in the quantity's normal scores, so that skew does no harm. It predicts a median and its 95% interval."""

    n_numbers: ClassVar = 4
    kind: Literal["normal_scores"] = "normal_scores"
    intercept: FiniteFloat
    scores: Vector
    values: Vector
    """Knots among the training values, of which `scores` are the normal scores. Format 2 has every distinct value."""
    reach: Annotated[FiniteFloat, Field(ge=0)]
    """Half the width of a prediction interval, in normal scores."""

    @classmethod
    def fit(cls, columns: np.ndarray, outcome: Quantity, least_last: float = -np.inf) -> Self:
        # One wild value would otherwise be a prediction for the highest scores.
        [lower], [upper] = Limits.of(outcome.y[:, None]).tightened(outcome.y[:, None])
        y = np.clip(outcome.y, lower, upper)
        scores, means = normal_scores(y), columns.mean(axis=0)
        target = scores - scores.mean()

        def squares(linear: np.ndarray) -> tuple[float, np.ndarray]:
            return float(((linear - target) ** 2).sum() / 2), linear - target

        coefficients = _ridge(squares, columns - means, least_last)
        residuals = (columns - means) @ coefficients - target
        # What each error would have been, had the regression not seen that sample.
        errors = np.abs(residuals) / (1 - _leverages(columns - means))
        # A new error is equally likely to land in each of the n + 1 gaps between these (conformal prediction).
        reach = np.quantile(errors, _COVERAGE, method="weibull") * (1 + _COST_OF_SCORES / len(y))
        distinct, first = np.unique(y, return_index=True)
        values = _value_knots(y)
        return cls(
            coefficients=coefficients,
            intercept=float(scores.mean() - means @ coefficients),
            scores=np.interp(values, distinct, scores[first]),
            values=values,
            reach=float(reach),
        )

    def predictions(self, columns: np.ndarray) -> np.ndarray:
        linear = columns @ self.coefficients + self.intercept
        median = np.interp(linear, self.scores, self.values)
        lower, upper = self._in_units(linear - self.reach), self._in_units(linear + self.reach)
        return np.column_stack([linear, median, np.minimum(lower, median), np.maximum(upper, median)])

    def table(self, predictions: np.ndarray) -> pd.DataFrame:
        table = pd.DataFrame(predictions, columns=["score", "predicted", "lower", "upper"])
        return table[["predicted", "lower", "upper", "score"]]

    def check(self, n_columns: int) -> None:
        super().check(n_columns)
        self.require_shapes({"scores": (max(1, len(self.values)),)})
        _require_rising(scores=self.scores, values=self.values)

    def _in_units(self, scores: np.ndarray) -> np.ndarray:
        """Beyond the training values, at the slope of the last normal score within them."""
        first, last = self.scores[[0, -1]]
        low_slope = np.interp(first + 1, self.scores, self.values) - self.values[0]
        high_slope = self.values[-1] - np.interp(last - 1, self.scores, self.values)
        beyond = low_slope * np.minimum(0, scores - first) + high_slope * np.maximum(0, scores - last)
        values = np.interp(scores, self.scores, self.values) + beyond
        # A quantity that was never negative is taken to be one that cannot be.
        return np.maximum(values, 0) if self.values[0] >= 0 else values


def _leverages(centred: np.ndarray) -> np.ndarray:
    """How much of a sample's own target is in its fitted value, under `_ridge` and with an intercept."""
    precision = centred.T @ centred + np.eye(centred.shape[1])
    return 1 / len(centred) + (centred * np.linalg.solve(precision, centred.T).T).sum(axis=1)


def _value_knots(y: np.ndarray) -> np.ndarray:
    """From the lowest value to the highest. Those two are rounded outwards, unless many samples share them."""
    knots = OutcomeKnots.of(y)
    ends = [
        end if end in knots.shared or not np.ptp(y) else rounded(end, y.std() / 2, outwards)
        for end, outwards in [(y.min(), math.floor), (y.max(), math.ceil)]
    ]
    return np.unique([*ends, *knots.shared, *knots.means])


_REGRESSIONS: dict[str, type[CoxRegression | RankRegression]] = {
    Survival.kind: CoxRegression,
    Quantity.kind: RankRegression,
}
AnyRegression: TypeAlias = Annotated[CoxRegression | RankRegression, Field(discriminator="kind")]


def fit_regression(columns: np.ndarray, outcome: Graded, least_last: float = -np.inf) -> AnyRegression:
    return _REGRESSIONS[outcome.kind].fit(columns, outcome, least_last)  # type: ignore[arg-type]


def n_numbers(outcome: Graded) -> int:
    return _REGRESSIONS[outcome.kind].n_numbers


def survival_column(time: float) -> str:
    return f"survival_at_{time:.10g}"


def _ridge(loss: Loss, columns: np.ndarray, least_last: float) -> np.ndarray:
    """The columns have a variance of about 1, and the penalty is a standard normal prior on each coefficient."""

    def penalised(coefficients: np.ndarray) -> tuple[float, np.ndarray]:
        value, gradient = loss(columns @ coefficients)
        return value + coefficients @ coefficients / 2, gradient @ columns + coefficients

    bounds = [(-np.inf, np.inf)] * (columns.shape[1] - 1) + [(least_last, np.inf)]
    start = np.zeros(columns.shape[1])
    return minimize(penalised, start, jac=True, method="L-BFGS-B", bounds=bounds, options={"ftol": 1e-13}).x


def _require_rising(**vectors: np.ndarray) -> None:
    for name, vector in vectors.items():
        if (np.diff(vector) < 0).any():
            raise ValueError(f"{name} must be in ascending order")


class OutcomeKnots(NamedTuple):
    shared: np.ndarray
    """The values that many patients have, as they have a whole year or a limit of detection."""
    means: np.ndarray
    """Of up to 20 groups of the other values. A group holds three neighbours or more."""

    @classmethod
    def of(cls, values: np.ndarray) -> Self:
        distinct, counts = np.unique(values, return_counts=True)
        is_shared = counts >= max(_FEWEST_PATIENTS, _LEAST_SHARE * len(values))
        others = np.repeat(distinct[~is_shared], counts[~is_shared])
        edges = [0]
        for edge in np.round(np.append(_GROUP_EDGES, 1) * len(others)).astype(int):
            is_last = edge == len(others)
            if edge - edges[-1] >= _FEWEST_PATIENTS and (is_last or len(others) - edge >= _FEWEST_PATIENTS):
                edges.append(edge)
        means = [others[start:stop].mean() for start, stop in pairwise(edges)]
        return cls(distinct[is_shared], np.array(means))


def rounded(value: float, largest_step: float, direction: Callable[[float], int]) -> float:
    """Round with `math.floor` or `math.ceil`, in steps of the largest power of ten that is allowed."""
    digits = -math.floor(math.log10(largest_step))
    return round(direction(value * 10.0**digits) / 10.0**digits, digits)
