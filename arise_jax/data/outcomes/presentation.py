"""The words and the figures by which a report shows an outcome. `Outcome.presentation` gives them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pandas as pd

from arise_jax.support.wording import number


class Occasion(NamedTuple):
    """What the words may depend on, beside the outcome itself."""

    names: tuple[str, ...] = ()
    """Those of the user's columns that hold the outcome."""
    has_folds: bool = True
    """False in a validation, where one model predicts all samples."""
    prevalence: float | None = None


class MetricWords(NamedTuple):
    title: str
    meaning: str = ""
    style: Callable[[float], str] = number
    """How a value is written: `number`, `percent` or `amount`."""


@dataclass(frozen=True, kw_only=True)
class Presentation:
    """The docstrings show where each phrase stands. All is plain text, which the page escapes."""

    name: str
    """The title is "A panel of 5 features to predict NAME"."""
    task: str
    """The opening says "The study chose 5 to TASK"."""
    summary: str
    """The Methods say "The outcome was SUMMARY"."""
    direction: Callable[[int, int], str]
    """Which way a feature goes, from the two numbers of its `Outcome.contrasts`."""
    groups: pd.Categorical | np.ndarray
    """Each sample's group, or else a number, by which figures sort and colour the samples."""
    unclear_group: str | None = None
    """The group of the samples that might belong to any other, which the plots of each feature leave out."""
    grouping: str = "by outcome, with a bar at each median"
    """A caption says "The features' values are shown GROUPING"."""
    expectation: str = "a score of about {estimate} ({title}, {margin})"
    """The opening says "Expect EXPECTATION". Its other fields are {percent}, for the estimate, and each metric."""
    metrics: Mapping[str, MetricWords] = field(default_factory=dict)
    compared: tuple[str, ...] = ()
    """The metrics that the table of methods has beside the headline."""
    figures: tuple[str, ...] = ()
    """Those that show how well it was predicted, by their names in `report.figures.catalogue.OF_OUTCOMES`."""
    tables: tuple[str, ...] = ()
    """Those of a result that only this kind of outcome has."""
    effect: str = "the rank correlation with the outcome"
    """The panel's table says "The effect size is EFFECT"."""
    strength: str = "rank correlations"
    """The Methods say that false markers are estimated "from the STRENGTH of all features"."""
    output: str = "a prediction of the outcome"
    """The report says of the model "It gives OUTPUT"."""
    scoring: str = ""
    """What the Methods say of the scores and their intervals."""
    papers: tuple[str, ...] = ()
    """The references for those scores and figures, each as it is printed."""
    imbalance: str = "No samples were added or removed."
    """The checklist's answer on unequal classes."""

    def metric(self, name: str) -> MetricWords:
        """A metric without words of its own goes by its name."""
        return self.metrics.get(name, MetricWords(name.replace("_", " ").capitalize()))
