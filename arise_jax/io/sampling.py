"""Which of an assay's samples are used."""

from collections import Counter
from itertools import compress

import numpy as np
import pandas as pd

from arise_jax.io.assay import Assay
from arise_jax.io.joining import check_distinct, long_table_hint
from arise_jax.io.labels import check_spelling, is_unknown
from arise_jax.io.request import matching, require_matches
from arise_jax.support.errors import InputError, option
from arise_jax.support.wording import counted, some


def without_repeated_controls(assay: Assay) -> Assay:
    """A control is run on every plate, under one ID."""
    counts = Counter(assay.sample_names)
    repeated = [
        name in assay.controls and (counts[name] > 1 or row in assay.conflicts)
        for name, row in zip(assay.sample_names, assay.rows.tolist(), strict=True)
    ]
    if not any(repeated):
        return assay
    names = dict.fromkeys(compress(assay.sample_names, repeated))
    assay.notes.append(f"Left out {counted(len(names), 'control')} with repeated measurements: {some(names)}.")
    return assay.of_samples(~np.array(repeated))


def chosen_samples(assay: Assay, y: pd.Series | None, classes: list[str], dropped: list[str]) -> np.ndarray:
    names = assay.sample_names
    if dropped:
        require_matches([*names, *assay.other_names], dropped, "drop_samples")
    kept = ~matching(names, dropped)
    if not kept.all():
        assay.notes.append(f"Left out {_counted_names(assay, ~kept, 'sample', 'as asked')}")
    if classes:
        if y is None:
            raise InputError(f"{option('classes')} needs labels. Give {option('label')} too.")
        kept &= _of_classes(assay, y, kept, classes)
    if not kept.any():
        raise InputError(f"No sample is left. Check {option('drop_samples')} and {option('columns')}.")
    return kept


def _of_classes(assay: Assay, y: pd.Series, kept: np.ndarray, classes: list[str]) -> np.ndarray:
    check_spelling(y[kept])
    absent = [name for name in classes if name not in set(y[kept])]
    if absent:
        raise InputError(f"{option('classes')} {some(absent)} is not among the labels: {some(y[kept].unique(), 12)}.")
    others = y[kept & ~y.isin(classes)]
    if len(others):
        assay.notes.append(f"Left out {counted(len(others), 'sample')} of other classes: {some(others.unique(), 10)}.")
    return y.isin(classes).to_numpy()


def with_known_outcome(assay: Assay, kept: np.ndarray, outcome: list[pd.Series], drop_unknown: bool) -> np.ndarray:
    """A maker's controls need no outcome. Other samples without one are left out only if the user says so."""
    if not outcome:
        return kept
    unknown = kept & np.any([is_unknown(cells) for cells in outcome], axis=0)
    controls = unknown & np.array([name in assay.controls for name in assay.sample_names], bool)
    others = unknown & ~controls & drop_unknown
    for marked, noun in [(controls, "control"), (others, "sample")]:
        if marked.any():
            assay.notes.append(f"Left out {_counted_names(assay, marked, noun, 'whose outcome is missing')}")
    kept = kept & ~controls & ~others
    if not kept.any():
        raise InputError("No sample is left: the outcome is missing for all of them.")
    return kept


def _counted_names(assay: Assay, marked: np.ndarray, noun: str, reason: str) -> str:
    return f"{counted(int(marked.sum()), noun)} {reason}: {some(compress(assay.sample_names, marked), 10)}."


def require_distinct(assay: Assay, group: str | None) -> None:
    way_out = f"Name the column of sample IDs with {option('id')}"
    if group is None:
        way_out += f"; or if this one names patients, give it to {option('group')}"
    check_distinct(assay.samples or assay.places, assay.places, "the matrix", f"{way_out}. {long_table_hint()}")
