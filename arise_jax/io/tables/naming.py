"""A name of its own for each feature of a matrix, which does not depend on the order of the file's rows."""

from collections import defaultdict
from collections.abc import Collection

import numpy as np
import pandas as pd

from arise_jax.data.identity import (
    ENSEMBL,
    Y_COPY,
    AsRead,
    is_numbered,
    match,
    tidied,
    told_apart,
    unversioned,
    with_identities,
)
from arise_jax.io.cells.vocabulary import composed
from arise_jax.io.tables.matrix import SampleMatrix
from arise_jax.support.messages import counted, some


def named_frame(matrix: SampleMatrix, values: np.ndarray, asked: Collection[str]) -> pd.DataFrame:
    """The matrix's `values` under distinct names. The features that were `asked` for are spelled as they were there."""
    names = _with_y_copies_marked(matrix, values)
    identifiers = _identifiers(matrix)
    columns = names if len(set(names)) == len(names) else told_apart(names, identifiers)
    renamed = {} if columns is names else {new: old for new, old in zip(columns, names, strict=True) if new != old}
    matrix.notes += _notes_on_repeats(renamed)
    identities: dict[str, AsRead] = {}
    if identifiers or columns != matrix.features:
        ids = zip(*identifiers, strict=True) if identifiers else [()] * len(columns)
        identities = dict(zip(columns, zip(matrix.features, ids, strict=True), strict=True))
    if asked:
        spellings = {composed(name): name for name in asked}
        found = match(spellings, columns, tidied(identities), {})
        matrix.notes += found.notes_on_versions()
        new_names = {columns[position]: spellings[feature] for feature, position in found.positions.items()}
        # A model may know, by IDs of its own, which of the unsure columns it needs.
        kept = sorted({*found.positions.values(), *(one for offered in found.unsure.values() for one in offered)})
        identities = {new_names.get(column, column): identity for column, identity in identities.items()}
        values = values if len(kept) == len(columns) else values[:, kept]
        columns = [new_names.get(columns[position], columns[position]) for position in kept]
    return with_identities(pd.DataFrame(values, matrix.index, columns, copy=False), identities)


def distinct_names(matrix: SampleMatrix) -> list[str]:
    return told_apart(matrix.features, _identifiers(matrix))


def _identifiers(matrix: SampleMatrix) -> list[list[str]]:
    in_use = matrix.columns.tolist()
    return [[cells[column] for column in in_use] for cells in matrix.identifiers.values()]


def _with_y_copies_marked(matrix: SampleMatrix, values: np.ndarray) -> list[str]:
    """Cutting off the versions also cuts off _PAR_Y. The copy on Y is then known by having no reads."""
    names, positions = list(matrix.features), defaultdict(list)
    for position, name in enumerate(names):
        if name.startswith("ENS"):
            positions[name].append(position)
    marked = []
    for name, pair in positions.items():
        if len(pair) == 2 and ENSEMBL.fullmatch(unversioned(name)):
            empty = [position for position in pair if not np.nan_to_num(values[:, position]).any()]
            if empty:
                names[empty[-1]] += Y_COPY
                marked.append(name)
    if marked:
        matrix.notes.append(f"Added {Y_COPY} to the repeat without reads of {some(marked, 3)}, as its copy on Y.")
    return names


def _notes_on_repeats(renamed: dict[str, str]) -> list[str]:
    in_order = dict.fromkeys(name for column, name in renamed.items() if is_numbered(column, name))
    by_id = [column for column, name in renamed.items() if not is_numbered(column, name)]
    notes = []
    if by_id:
        notes.append(f"Told apart {counted(len(by_id), 'feature')} with repeated names by their IDs: {some(by_id, 4)}.")
    if in_order:
        notes.append(
            f"Numbered the features of {counted(len(in_order), 'repeated name')} in order: {some(in_order)}. "
            "No ID tells them apart, so a model cannot recognise them in another file."
        )
    return notes
