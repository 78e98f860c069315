"""What a validation found."""

from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from arise_jax.evaluation.model import PanelModel
from arise_jax.findings import findings_table
from arise_jax.report.notebook import in_one_line, validation_summary


@dataclass(frozen=True, repr=False)
class ValidationResult:
    """How a frozen model did on an outside cohort. Nothing was fitted to that cohort's outcome.

    Attributes
    ----------
    model : PanelModel
        The model, unchanged.
    metric : str
        The headline's name: "balanced_accuracy", "c_index" or "spearman".
    estimate, chance : float
        The headline's value, and that of a useless panel.
    interval : tuple of two floats
        Its 95% interval, for patients like those of this cohort.
    scores : DataFrame
        A row for each metric, with the columns estimate, lower and upper.
    features : DataFrame
        For each feature of the panel: its `direction` in training, in words; its `effect` here, a rank correlation
        that is positive if it goes that way again; its `shift` from the training mean, in training standard
        deviations; and the share of its values that are `missing`.
    predictions : DataFrame
        Each sample's outcome, and the columns of `PanelModel.predict`.
    classes, confusion, decision_curve, risk_groups, calibration : DataFrame or None
        As in `StudyResult`.
    findings : DataFrame
        What was noticed in the data, with the gravest first: its `code`, the `action` taken, a `message`, whether it
        was `accepted`, and the `samples` and `features` that it is about.
    warnings : list of str
        What could mislead: the messages of the findings that were doubted, and any other warning.
    settings : dict
        How the validation was run.
    """

    model: PanelModel
    metric: str
    chance: float
    scores: pd.DataFrame
    features: pd.DataFrame
    predictions: pd.DataFrame
    classes: pd.DataFrame
    confusion: pd.DataFrame
    decision_curve: pd.DataFrame
    risk_groups: pd.DataFrame | None
    calibration: pd.DataFrame | None
    warnings: list[str]
    settings: dict[str, Any]
    findings: pd.DataFrame = field(default_factory=findings_table)

    @property
    def estimate(self) -> float:
        return float(self.scores.at[self.metric, "estimate"])

    @property
    def interval(self) -> tuple[float, float]:
        lower, upper = self.scores.loc[self.metric, ["lower", "upper"]].tolist()
        return lower, upper

    def __repr__(self) -> str:
        return in_one_line(self)

    def _repr_html_(self) -> str:
        return validation_summary(self)
