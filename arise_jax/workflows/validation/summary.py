"""A model's scores on new samples, as lines of text."""

import numpy as np

from arise_jax.data.outcomes.base import Outcome
from arise_jax.data.outcomes.classes import Classes
from arise_jax.evaluation.scores.classes import class_table
from arise_jax.evaluation.scores.interval import Repeat, Scheme
from arise_jax.evaluation.scores.table import score_table
from arise_jax.support.wording import METRIC_NAMES, counted


def score_lines(truth: Outcome, given: Repeat) -> list[str]:
    if isinstance(truth, Classes):
        return _class_lines(truth, given)
    scores = score_table(truth, np.arange(len(truth)), [given], Scheme.FROZEN)
    return [
        f"{METRIC_NAMES[name]} {estimate:z.3f} (95% interval {lower:z.3f} to {upper:z.3f})."
        for name, estimate, lower, upper in scores.dropna().itertuples()
    ]


def _class_lines(truth: Classes, given: Repeat) -> list[str]:
    table = class_table(truth.y, given.calls, truth.classes)
    present = table[table["samples"] > 0]
    headline = f"Balanced accuracy {present['sensitivity'].mean():.3f}"
    if len(present) == len(table):
        headline += f", AUC {truth.auc(given.predictions):.3f}"
    return [
        f"{headline}, over {len(present)} of the model's {counted(len(table), 'class')}.",
        *(
            f"{name}: {counted(int(n), 'sample')}, sensitivity {a:.3f}, specificity {b:.3f}."
            for name, n, a, b in present.itertuples()
        ),
    ]
