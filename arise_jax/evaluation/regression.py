"""Small regressions that turn a panel's score, or clinical predictors, into predictions of survival or a quantity."""

import math
from abc import abstractmethod
from collections.abc import Callable
from typing import Annotated, Any, ClassVar, Literal, Self, TypeAlias

import numpy as np
import pandas as pd
from pydantic import Field, FiniteFloat
from scipy.optimize import minimize

from arise_jax.compute.schema import Stored, Vector
from arise_jax.data.extremes import Limits
from arise_jax.data.graded import Graded
from arise_jax.data.quantity import Quantity
from arise_jax.data.survival import Survival
from arise_jax.data.values import normal_scores

RISK_GROUPS = ("low", "middle", "high")
_COVERAGE = 0.95

Loss: TypeAlias = Callable[[np.ndarray], tuple[float, np.ndarray]]
"""Of the samples' linear predictors; with its gradient."""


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
    """With Breslow's handling of ties and his baseline. It predicts a risk, survival to the horizon, and a group."""

    n_numbers: ClassVar = 3
    kind: Literal["cox"] = "cox"
    times: Vector
    """Those of the events, and last the end of follow-up."""
    hazards: Vector
    """The cumulative hazard from each of `times` on, for a linear predictor of 0."""
    horizon: FiniteFloat
    cuts: Vector
    """The linear predictors that part the training samples into three risk groups of one size."""

    @classmethod
    def fit(cls, columns: np.ndarray, outcome: Survival, least_last: float = -np.inf) -> Self:
        steps, step_of = np.unique(outcome.time, return_inverse=True)
        n_events = np.bincount(step_of, outcome.event)

        def at_risk(risks: np.ndarray) -> np.ndarray:
            return np.cumsum(np.bincount(step_of, risks)[::-1])[::-1]

        def partial_likelihood(linear: np.ndarray) -> tuple[float, np.ndarray]:
            linear = linear - linear.max()
            risks = np.maximum(np.exp(linear), np.finfo(float).eps ** 10)
            totals = at_risk(risks)
            loss = n_events @ np.log(totals) - linear @ outcome.event
            return float(loss), risks * np.cumsum(n_events / totals)[step_of] - outcome.event

        coefficients = _ridge(partial_likelihood, columns, least_last)
        linear = columns @ coefficients
        hazards = np.cumsum(n_events / at_risk(np.exp(linear)))
        kept = (n_events > 0) | (steps == steps[-1])
        cuts = np.quantile(linear, [1 / 3, 2 / 3])
        return cls(
            coefficients=coefficients, times=steps[kept], hazards=hazards[kept], horizon=outcome.horizon, cuts=cuts
        )

    def predictions(self, columns: np.ndarray) -> np.ndarray:
        linear = columns @ self.coefficients
        return np.column_stack([linear, self.survival(linear, self.horizon), np.searchsorted(self.cuts, linear)])

    def survival(self, linear: np.ndarray, time: float) -> np.ndarray:
        hazard = np.append(0, self.hazards)[np.searchsorted(self.times, time, "right")]
        return np.exp(-hazard * np.exp(linear))

    def table(self, predictions: np.ndarray) -> pd.DataFrame:
        risk, survival, group = predictions.T
        groups = np.array(RISK_GROUPS)[group.astype(int)]
        return pd.DataFrame({"risk_score": risk, "risk_group": groups, survival_column(self.horizon): survival})

    def check(self, n_columns: int) -> None:
        super().check(n_columns)
        self.require_shapes({"hazards": (max(1, len(self.times)),), "cuts": (len(RISK_GROUPS) - 1,)})
        _require_rising(times=self.times, hazards=np.append(0, self.hazards), cuts=self.cuts)


class RankRegression(Regression):
    """Linear in the quantity's normal scores, so that skew does no harm. It predicts a median and its 95% interval."""

    n_numbers: ClassVar = 4
    kind: Literal["normal_scores"] = "normal_scores"
    intercept: FiniteFloat
    scores: Vector
    values: Vector
    """The distinct training values, of which `scores` are the normal scores."""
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
        errors = np.sort(np.abs((columns - means) @ coefficients - target))
        # A new error is equally likely to land in each of the n + 1 gaps between these (conformal prediction).
        reach = errors[min(len(errors), math.ceil(_COVERAGE * (len(errors) + 1))) - 1]
        values, first = np.unique(y, return_index=True)
        return cls(
            coefficients=coefficients,
            intercept=float(scores.mean() - means @ coefficients),
            scores=scores[first],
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
