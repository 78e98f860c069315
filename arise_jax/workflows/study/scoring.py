"""Scoring a model's predictions on a new cohort."""

import numpy as np
import pandas as pd

from arise_jax.data.classes import Classes
from arise_jax.errors import InputError, option
from arise_jax.evaluation.classes import class_table
from arise_jax.evaluation.model import PanelModel
from arise_jax.wording import counted, some


def score_cohort(model: PanelModel, predictions: pd.DataFrame, labels: pd.Series) -> list[str]:
    """Lines of text. Labels are compared as text, since a file does not say whether 1 is a number."""
    names = pd.Index(list(map(str, model.classes)))
    y, calls = (names.get_indexer(column.astype(str)) for column in (labels, predictions["predicted"]))
    if (y < 0).any():
        raise InputError(
            f"The model knows the classes {some(names, 12)}, but not {some(labels[y < 0].unique())}. Spell them "
            f"alike, keep the known ones with {option('classes')}, or leave the labels out."
        )
    table = class_table(y, calls, names.to_numpy())
    present = table[table["samples"] > 0]
    headline = f"Balanced accuracy {present['sensitivity'].mean():.3f}"
    if len(present) == len(table):
        probabilities = predictions[[f"p_{name}" for name in names]].to_numpy()
        headline += f", AUC {Classes(y, np.array(names), 1 if len(names) == 2 else None).auc(probabilities):.3f}"
    return [
        f"{headline}, over {len(present)} of the model's {counted(len(table), 'class')}.",
        *(
            f"{name}: {counted(int(n), 'sample')}, sensitivity {a:.3f}, specificity {b:.3f}."
            for name, n, a, b in present.itertuples()
        ),
    ]
