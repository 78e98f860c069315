"""Scoring a model's predictions on a new cohort."""

from dataclasses import replace

import numpy as np
import pandas as pd

from arise_jax.data.classes import Classes
from arise_jax.data.outcomes import outcome_of
from arise_jax.data.survival import Survival
from arise_jax.errors import InputError, option
from arise_jax.evaluation.classes import class_table
from arise_jax.evaluation.interval import Repeat
from arise_jax.evaluation.model import PanelModel
from arise_jax.evaluation.predictor import Forecast
from arise_jax.evaluation.scores import score_table
from arise_jax.wording import METRIC_NAMES, counted, some


def score_cohort(model: PanelModel, forecast: Forecast, y: pd.Series | pd.DataFrame, kind: str) -> list[str]:
    """Lines of text. `kind` is that of the outcome that the user has named."""
    if kind != model.outcome:
        raise InputError(f"The model's outcome is {model.outcome}, but the one given is {kind}.")
    if kind == Classes.kind:
        return _score_classes(model, forecast, y)
    outcome = outcome_of(y, y, kind)
    if isinstance(outcome, Survival) and model.horizon is not None:
        outcome = replace(outcome, horizon=model.horizon)
    rows = np.arange(len(outcome))
    scores = score_table(outcome, rows, [Repeat(rows, np.zeros_like(rows), *forecast)], is_frozen=True).dropna()
    return [
        f"{METRIC_NAMES[name]} {estimate:z.3f} (95% interval {lower:z.3f} to {upper:z.3f})."
        for name, estimate, lower, upper in scores.itertuples()
    ]


def _score_classes(model: PanelModel, forecast: Forecast, labels: pd.Series) -> list[str]:
    """Labels are compared as text, since a file does not say whether 1 is a number."""
    names = pd.Index(list(map(str, model.classes)))
    y, (probabilities, calls) = names.get_indexer(labels.astype(str)), forecast
    if (y < 0).any():
        raise InputError(
            f"The model knows the classes {some(names, 12)}, but not {some(labels[y < 0].unique())}. Spell them "
            f"alike, keep the known ones with {option('classes')}, or leave the labels out."
        )
    table = class_table(y, calls, names.to_numpy())
    present = table[table["samples"] > 0]
    headline = f"Balanced accuracy {present['sensitivity'].mean():.3f}"
    if len(present) == len(table):
        headline += f", AUC {Classes(y, np.array(names), 1 if len(names) == 2 else None).auc(probabilities):.3f}"
    return [
        f"{headline}, over {len(present)} of the model's {counted(len(table), 'class')}.",
        *(
            f"{name}: {counted(int(n), 'sample')}, sensitivity {a:.3f}, specificity {b:.3f}."
            for name, n, a, b in present.itertuples()
        ),
    ]
