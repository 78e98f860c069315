"""What a study and a validation found."""

from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from arise_jax.model.panel import PanelModel
from arise_jax.report.notebook import in_one_line, study_summary, validation_summary
from arise_jax.support.findings import findings_table


@dataclass(frozen=True, repr=False)
class StudyResult:
    """All scores are from held-out samples, and of the method that was asked for unless a table names others.

    Attributes
    ----------
    model : PanelModel
        The panel and its model, fitted on all samples.
    balanced_accuracy : float
        The mean of the classes' sensitivities, averaged over the repeats. NaN for other outcomes: see `estimate`.
    interval : tuple of two floats
        The 95% interval for the headline score of `model` on new patients.
    p_value : float or None
        The permutation test's P; None without shuffles.
    permutations : Series
        Each shuffle's headline score.
    panel : DataFrame
        Each feature's direction, effect size (inflated by selection), frequency over the folds, stand-ins, and chance
        of being a false marker.
    classes : DataFrame
        Each class's number of samples, sensitivity and specificity. Empty for other outcomes, as is `confusion`.
    confusion : DataFrame
        The mean count of true × predicted classes.
    comparison : DataFrame
        Each method's headline score with its interval, two more scores, and its Nogueira stability.
    by_size : DataFrame
        The headline score of an untuned model, for each panel size and method.
    frequencies : Series
        The share of folds whose panel held each feature.
    predictions : DataFrame
        Each repeat's fold for each sample, its outcome, and the columns of `PanelModel.predict`.
    panel_values : DataFrame
        The panel's standardised values, with each sample's outcome as further levels of the index.
    findings : DataFrame
        What was noticed in the data, with the gravest first: its `code`, the `action` taken, a `message`, whether it
        was `accepted`, and the `samples` and `features` that it is about.
    warnings : list of str
        What could mislead.
    settings : dict
        How the study was run.
    metric : str
        The headline's name: "balanced_accuracy", "c_index" or "spearman".
    estimate, chance : float
        The headline's value, and that of a useless panel.
    scores : DataFrame
        A row for each metric, with the columns estimate, lower and upper. With a prevalence, PPV and NPV too.
    differences : DataFrame
        The chosen method's headline score less each other method's, in the same columns.
    added_value : DataFrame or None
        With clinical predictors, the AUC, C or ρ of the rows clinical, panel and both; and both's gain over clinical.
    expected_false : float
        How many of the panel's features are expected to have no link to the outcome.
    decision_curve : DataFrame
        With two classes, the net benefit of acting on the panel, on all and on none, by threshold of risk.
    by_subgroup : DataFrame or None
        `scores` within each subgroup.
    learning_curve : DataFrame or None
        The headline score by the number of training samples.
    risk_groups : DataFrame or None
        For survival, the Kaplan–Meier curve of each held-out risk group in the first repeat, with the numbers at risk.
    calibration : DataFrame or None
        For survival, the predicted and observed share that survives to the horizon, in bins of that repeat.
    overview : DataFrame
        Each sample's outcome, patient, batch and site; its first two principal components, its share of missing
        values, and whether it lies far from the others.
    by_site : DataFrame or None
        With sites, a row for each one left out: a column for each metric, the headline's lower and upper limit, the
        number of samples, and whether the site was standardised on its own samples.
    site_effects : DataFrame or None
        Features × sites: the feature's rank correlation with the outcome within the site. It is positive where the
        feature goes the way that `panel` says.
    site_use : DataFrame or None
        With sites and the method auto, the headline score if a new site is always "standardised", and for each
        "single_sample" by itself.
    by_block : DataFrame or None
        With blocks, each one's headline score "alone", and its "gain" over the other blocks, with intervals.
    """

    model: PanelModel
    balanced_accuracy: float
    interval: tuple[float, float]
    p_value: float | None
    permutations: pd.Series
    panel: pd.DataFrame
    classes: pd.DataFrame
    confusion: pd.DataFrame
    comparison: pd.DataFrame
    by_size: pd.DataFrame
    frequencies: pd.Series
    predictions: pd.DataFrame
    panel_values: pd.DataFrame
    warnings: list[str]
    settings: dict[str, Any]
    scores: pd.DataFrame = field(default_factory=pd.DataFrame)
    differences: pd.DataFrame = field(default_factory=pd.DataFrame)
    decision_curve: pd.DataFrame = field(default_factory=pd.DataFrame)
    added_value: pd.DataFrame | None = None
    by_subgroup: pd.DataFrame | None = None
    learning_curve: pd.DataFrame | None = None
    metric: str = "balanced_accuracy"
    chance: float = 0.5
    risk_groups: pd.DataFrame | None = None
    calibration: pd.DataFrame | None = None
    overview: pd.DataFrame = field(default_factory=pd.DataFrame)
    by_site: pd.DataFrame | None = None
    site_effects: pd.DataFrame | None = None
    site_use: pd.DataFrame | None = None
    by_block: pd.DataFrame | None = None
    findings: pd.DataFrame = field(default_factory=findings_table)

    @property
    def estimate(self) -> float:
        return float(self.comparison[self.metric].iloc[0])

    @property
    def expected_false(self) -> float:
        return float(self.panel["chance_false"].sum())

    def __repr__(self) -> str:
        return in_one_line(self)

    def _repr_html_(self) -> str:
        return study_summary(self)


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
