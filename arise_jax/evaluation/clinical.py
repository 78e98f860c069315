"""Known predictors, such as age and stage: alone, and together with a panel.

The panel enters as one held-out score (pre-validation: Tibshirani and Efron, 2002). Fitted beside them on the samples
that chose it, even a useless panel would seem to explain everything, and would crowd them out.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype
from scipy.special import softmax

from arise_jax.classifiers.logistic import BalancedLogistic
from arise_jax.data.classes import Classes
from arise_jax.data.outcome import Outcome
from arise_jax.data.terms import Term, design_of, terms_of
from arise_jax.errors import InputError

_LEAST_PROBABILITY = 1e-6
_COPY_CORRELATION = 0.999


@dataclass(frozen=True)
class ClinicalModel:
    """Ridge logistic regressions. Their weights have a row for each class, and the intercept last."""

    terms: list[Term]
    alone: np.ndarray
    """Of the terms' columns."""
    with_panel: np.ndarray
    """Of those, and then of the panel's score for each class."""
    threshold: float | None = None

    @classmethod
    def fit(cls, table: pd.DataFrame, labels: Classes, panel_probabilities: np.ndarray) -> Self:
        """The panel's probabilities must be held-out ones."""
        terms = terms_of(table)
        design = design_of(terms, table)
        alone = _weights(design, labels)
        with_panel = _weights(np.hstack([design, _panel_scores(panel_probabilities)]), labels)
        of_panel = with_panel[:, design.shape[1] : -1]
        # A panel that points the wrong way does so by chance, and is left out.
        if np.trace(of_panel) <= 0:
            with_panel = np.hstack([alone[:, :-1], np.zeros_like(of_panel), alone[:, -1:]])
        return cls(terms, alone, with_panel)

    def probabilities_alone(self, table: pd.DataFrame) -> np.ndarray:
        return _probabilities(self.alone, design_of(self.terms, table))

    def probabilities_with(self, table: pd.DataFrame, panel_probabilities: np.ndarray) -> np.ndarray:
        columns = np.hstack([design_of(self.terms, table), _panel_scores(panel_probabilities)])
        return _probabilities(self.with_panel, columns)


def check_clinical(table: pd.DataFrame, outcome: Outcome) -> None:
    for name, column in table.items():
        known = column.replace([np.inf, -np.inf], np.nan).dropna()
        if known.nunique() < 2:
            raise InputError(f"The clinical column {name!r} is empty or the same in every sample. Leave it out.")
        if _has_many_values(known) and not is_numeric_dtype(column):
            raise InputError(
                f"The clinical column {name!r} has another text in most samples, as an ID has. Leave it out."
            )
        for part, truth in outcome.columns.items():
            if gives_away(known, pd.Series(truth[known.index], known.index)):
                raise InputError(
                    f"The clinical column {name!r} gives the {part} of every sample, so it is the label under another "
                    "name, and nothing could add to it. Leave it out."
                )


def gives_away(column: pd.Series, truth: pd.Series) -> bool:
    """Whether each of its few values has one truth; or with many, whether it orders the samples as the truth does."""
    if truth.nunique() < 2:
        return False
    if not _has_many_values(column):
        return bool((truth.groupby(column).nunique() == 1).all())
    return is_numeric_dtype(truth) and abs(column.corr(truth.astype(float), "spearman")) > _COPY_CORRELATION


def _has_many_values(column: pd.Series) -> bool:
    return column.nunique() > len(column) / 2


def _panel_scores(probabilities: np.ndarray) -> np.ndarray:
    logarithms = np.log(np.maximum(probabilities, _LEAST_PROBABILITY))
    return logarithms - logarithms.mean(axis=1, keepdims=True)


def _weights(columns: np.ndarray, labels: Classes) -> np.ndarray:
    model = BalancedLogistic().fit(columns, labels.y)
    weights = np.column_stack([model.coef_, model.intercept_])
    if labels.n_classes == 2:
        weights = np.vstack([-weights, weights]) / 2
    # From equally frequent classes back to these.
    weights[:, -1] += np.log(labels.prior)
    return weights


def _probabilities(weights: np.ndarray, columns: np.ndarray) -> np.ndarray:
    return softmax(columns @ weights[:, :-1].T + weights[:, -1], axis=1)
