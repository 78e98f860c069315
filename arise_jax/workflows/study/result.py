"""What a study found."""

from dataclasses import dataclass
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
        Each feature's direction, effect size (inflated by selection), frequency over the folds, and stand-ins.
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
