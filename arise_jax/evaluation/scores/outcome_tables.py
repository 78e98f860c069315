"""The tables of held-out predictions that only one kind of outcome has."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import pandas as pd

from arise_jax.data.outcomes.base import Outcome
from arise_jax.data.outcomes.intervals import Repeat


@dataclass(frozen=True)
class OutcomeTables:
    """By their names in a result."""

    classes: pd.DataFrame = field(default_factory=pd.DataFrame)
    confusion: pd.DataFrame = field(default_factory=pd.DataFrame)
    decision_curve: pd.DataFrame = field(default_factory=pd.DataFrame)
    risk_groups: pd.DataFrame | None = None
    calibration: pd.DataFrame | None = None

    @classmethod
    def of(cls, outcome: Outcome, repeats: Sequence[Repeat], prevalence: float | None = None) -> "OutcomeTables":
        return cls(**outcome.tables(repeats, prevalence))
