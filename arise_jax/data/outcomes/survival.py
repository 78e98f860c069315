"""The outcome that is the time until an event, which for a censored sample is known only to be longer."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from pandas.api.types import is_bool_dtype, is_numeric_dtype

from arise_jax.data.inputs import check_per_sample
from arise_jax.data.outcomes.base import Words
from arise_jax.data.outcomes.graded import Graded
from arise_jax.data.outcomes.metrics import Estimate, concordance
from arise_jax.data.values import standard_scores
from arise_jax.support.errors import InputError, option
from arise_jax.support.parameters import check_number
from arise_jax.support.wording import counted, some

_FEWEST_EVENTS, _FEWEST_IN_STUDY = 5, 10
# Fewer could not be spread over the folds.
_FEWEST_CENSORED_FOR_STRATUM = 5


@dataclass(frozen=True)
class Survival(Graded):
    time: np.ndarray
    event: np.ndarray
    horizon: float
    """The time at which survival is predicted and checked."""
    is_stratified: bool = True

    kind: ClassVar = "survival"
    metric: ClassVar = "c_index"
    ranking_metric: ClassVar = "c_index"
    words: ClassVar = Words(
        metric="Harrell's C", stratum="status", remedy="Add samples", needed_for_score="an event that others outlived"
    )
    selection_weight: ClassVar = 0.15
    model_weight: ClassVar = 0.15
    directions: ClassVar = "lower risk", "higher risk"

    @classmethod
    def of(cls, y: Any, X: Any, horizon: float | None = None) -> Self:
        """Check the user's structured array or DataFrame, which must have a row for each row of X."""
        event, time = _event_and_time(y, X)
        if event.sum() < _FEWEST_EVENTS:
            raise InputError(
                f"There are {counted(int(event.sum()), 'event')}, and at least {_FEWEST_EVENTS} are needed. "
                "Check that the event is not the one marked as censored."
            )
        if time[event].min() == time.max():
            raise InputError(f"No sample was followed beyond the first event, at time {time.max():g}. Check the times.")
        chosen = _usual_horizon(time, event) if horizon is None else _checked_horizon(horizon, time, event)
        return cls(time, event, chosen, is_stratified=bool((~event).sum() >= _FEWEST_CENSORED_FOR_STRATUM))

    @property
    def values(self) -> np.ndarray:
        values = np.empty(len(self.time), [("event", bool), ("time", np.float64)])
        values["event"], values["time"] = self.event, self.time
        return values

    @property
    def columns(self) -> dict[str, np.ndarray]:
        return {"time": self.time, "event": self.event}

    @property
    def for_splitters(self) -> np.ndarray:
        return self.event

    @property
    def strata(self) -> np.ndarray:
        return (self.event & self.is_stratified).astype(np.int32)

    @property
    def stratum_names(self) -> np.ndarray:
        return np.array(["the censored group", "the group with events"] if self.is_stratified else ["the cohort"])

    @property
    def chance(self) -> float:
        return 0.5

    @cached_property
    def order(self) -> np.ndarray:
        """Each sample's place in time. One that is censored at the time of an event has outlived that event."""
        return 2 * np.unique(self.time, return_inverse=True)[1] + ~self.event

    @cached_property
    def target(self) -> np.ndarray:
        """Gehan's score: how many samples are known to outlive this one, less how many it is known to outlive."""
        n_outliving = len(self) - np.searchsorted(np.sort(self.order), self.order, "right")
        n_outlived = np.searchsorted(np.sort(self.order[self.event]), self.order, "left")
        return standard_scores(self.event * n_outliving - n_outlived)

    def take(self, rows: np.ndarray) -> Self:
        return replace(self, time=self.time[rows], event=self.event[rows])

    def agreement(self, scores: np.ndarray, folds: np.ndarray) -> Estimate:
        """Harrell's C."""
        return concordance(scores, self.order, self.event.astype(float), np.ones(len(self)), folds)

    def uncensored_share(self, times: np.ndarray | float, *, beyond: bool = False) -> np.ndarray:
        """The Kaplan–Meier chance that follow-up reaches those times, G(t−); or lasts beyond them, G(t).

        An event is seen if follow-up reaches its time. So of those who share a time, the events leave first.
        """
        steps, step_of = np.unique(self.time, return_inverse=True)
        n_censored = np.bincount(step_of, ~self.event)
        n_beyond = len(self) - np.cumsum(np.bincount(step_of))
        shares = np.cumprod(1 - n_censored / np.maximum(1, n_beyond + n_censored))
        return np.append(1, shares)[np.searchsorted(steps, times, "right" if beyond else "left")]

    def require_enough_for_study(self) -> None:
        if self.event.sum() < _FEWEST_IN_STUDY:
            raise InputError(
                f"A study of survival needs {_FEWEST_IN_STUDY} events, but there are only {self.event.sum()}."
            )


def _event_and_time(y: Any, X: Any) -> tuple[np.ndarray, np.ndarray]:
    table = pd.DataFrame(y)
    columns = [column for _, column in table.items()]
    flags = [column for column in columns if is_bool_dtype(column)]
    numbers = [column for column in columns if is_numeric_dtype(column) and not is_bool_dtype(column)]
    if not (len(columns) == 2 and len(flags) == len(numbers) == 1):
        found = ", ".join(f"{column.name!r} ({column.dtype})" for column in columns)
        raise InputError(
            f"A survival outcome has two fields: True or False for the event, and a number for the time. y has "
            f"{found}. Convert the event with a comparison, such as status == 1."
        )
    # An array has no index that could disagree with that of X.
    event, time = (one if isinstance(y, pd.DataFrame) else one.to_numpy() for one in (flags[0], numbers[0]))
    time = check_per_sample("The time", time, X).astype(np.float64)
    impossible = (time < 0) | np.isinf(time)
    if impossible.any():
        samples = X.index if isinstance(X, pd.DataFrame) else table.index
        raise InputError(
            f"Times must be 0 or more, and finite, but sample {some(samples[impossible])} has "
            f"{some(time[impossible])}. Correct them, or leave those samples out."
        )
    return check_per_sample("The event", event, X).astype(bool), time


def _usual_horizon(time: np.ndarray, event: np.ndarray) -> float:
    """The median time of an event, to two digits."""
    times = time[event & (time < time.max())]
    median = float(np.median(times))
    rounded = float(f"{median:.2g}")
    return rounded if times.min() <= rounded < time.max() else median


def _checked_horizon(horizon: float, time: np.ndarray, event: np.ndarray) -> float:
    check_number(option("horizon"), horizon, zero=True)
    if not time[event].min() <= horizon < time.max():
        raise InputError(
            f"{option('horizon')} is {horizon:g}, but it must lie from the first event, at {time[event].min():g}, to "
            f"before the end of follow-up, at {time.max():g}. Give it in the units of the times."
        )
    return float(horizon)
