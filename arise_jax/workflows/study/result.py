"""What a study found."""

from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from arise_jax.evaluation.model import PanelModel


@dataclass(frozen=True, repr=False)
class StudyResult:
    """All scores are from held-out samples, and of the method that was asked for unless a table names others.

    Attributes
    ----------
    model : PanelModel
        The panel and its classifier, fitted on all samples.
    balanced_accuracy : float
        The mean of the classes' sensitivities, averaged over the repeats.
    interval : tuple of two floats
        The 95% interval for the balanced accuracy of `model` on new patients.
    p_value : float or None
        The permutation test's P; None without shuffles.
    permutations : Series
        Each shuffle's balanced accuracy.
    panel : DataFrame
        Each feature's direction, effect size (inflated by selection), frequency over the folds, stand-ins, and chance
        of being a false marker.
    classes : DataFrame
        Each class's number of samples, sensitivity and specificity.
    confusion : DataFrame
        The mean count of true × predicted classes.
    comparison : DataFrame
        Each method's balanced accuracy, its interval, AUC, Brier score and Nogueira stability.
    by_size : DataFrame
        The balanced accuracy of an untuned logistic model, for each panel size and method.
    frequencies : Series
        The share of folds whose panel held each feature.
    predictions : DataFrame
        Each repeat's fold, call and probabilities for each sample.
    panel_values : DataFrame
        The panel's standardised values, with each sample's class as a second level of the index.
    warnings : list of str
        What could mislead.
    settings : dict
        How the study was run.
    metric, estimate : str, float
        The headline's name, "balanced_accuracy", and its value.
    scores : DataFrame
        A row for each metric, with the columns estimate, lower and upper. With a prevalence, PPV and NPV too.
    differences : DataFrame
        The chosen method's balanced accuracy less each other method's, in the same columns.
    added_value : DataFrame or None
        With clinical predictors, the AUC of the rows clinical, panel and both, and the gain of both over clinical.
    expected_false : float
        How many of the panel's features are expected to have no link to the outcome.
    decision_curve : DataFrame
        With two classes, the net benefit of acting on the panel, on all and on none, by threshold of risk.
    by_subgroup : DataFrame or None
        `scores` within each subgroup.
    learning_curve : DataFrame or None
        Balanced accuracy by the number of training samples.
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

    @property
    def estimate(self) -> float:
        return float(self.comparison[self.metric].iloc[0])

    @property
    def expected_false(self) -> float:
        return float(self.panel["chance_false"].sum())
