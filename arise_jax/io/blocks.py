"""The further files of an assay: other omics of the same samples, and what each feature and block costs to measure."""

import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from arise_jax.io.cells.numbers import is_number
from arise_jax.io.matrices import open_matrix, open_sheet
from arise_jax.io.reading import SampleData, frame_of
from arise_jax.io.samples.columns import covariate
from arise_jax.io.samples.joining import check_distinct, join
from arise_jax.io.settings import ReadSettings, Sheet
from arise_jax.io.tables.features import chosen_features
from arise_jax.support.errors import InputError, blamed_on_input
from arise_jax.support.findings import Audit, Finding, Note
from arise_jax.support.wording import counted, some

_COST = re.compile(r"cost|price", re.IGNORECASE)


def with_blocks(
    data: SampleData, own_name: str, files: Mapping[str, Path], settings: ReadSettings, audit: Audit
) -> tuple[SampleData, pd.Series]:
    """The data with each file's features as BLOCK:FEATURE, and the block of each feature.

    The samples stay those of `data`. One that a file lacks gets gaps there.
    """
    if own_name in files:
        raise InputError(f"The first matrix is the block {own_name!r}, after its file. Give the other another name.")
    ids = data.X.index.tolist()
    places = [f"sample {number + 1}" for number in range(len(ids))]
    check_distinct(ids, places, "the first matrix", "Blocks are joined by sample ID.")
    sheet = Sheet(pd.DataFrame({"sample": ids}, dtype=object), places, {}, is_first_matrix=True)
    matrices, notes = {own_name: data.X}, list(data.notes)
    for name, path in files.items():
        wanted = [one.removeprefix(f"{name}:") for one in settings.features if one.startswith(f"{name}:")]
        if settings.features and not wanted:
            continue
        with blamed_on_input(f"In the block {name!r}: "):
            own = replace(settings, sheet=sheet, features=wanted)
            matrix = join(chosen_features(open_matrix(path, own), own), sheet, None)
            X = frame_of(matrix, path, own)
        remarks = audit.remarks_among([_of_block(name, note) for note in matrix.notes])
        matrices[name] = X.reindex(data.X.index).add_prefix(f"{name}:")
        notes.append(f"Read {counted(X.shape[1], 'feature')} of the block {name!r}, for {counted(len(X), 'sample')}.")
        notes += remarks
        if len(X) < len(ids):
            notes.append(f"The block {name!r} lacks {some(data.X.index.difference(X.index, sort=False), 30)}.")
    joined = pd.concat(matrices.values(), axis=1)
    blocks = np.repeat(list(matrices), [X.shape[1] for X in matrices.values()])
    findings = [*data.findings, *audit.findings]
    notes += map(str, audit.findings)
    return replace(data, X=joined, notes=notes, findings=findings), pd.Series(blocks, joined.columns)


def _of_block(name: str, note: Note) -> Note:
    opening = f"Block {name!r}: "
    return replace(note, found=opening + note.found) if isinstance(note, Finding) else opening + note


def read_costs(path: Path, decimal: str | None = None) -> pd.Series:
    """Each name's cost. The names are the first column; the costs are the second of two, or the one called so."""
    cells, places, *_ = open_sheet(path, ReadSettings(decimal=decimal))
    named = [position for position, name in enumerate(cells.columns) if _COST.search(name)]
    if len(named) != 1 and cells.shape[1] != 2:
        raise InputError(
            f"{path.name} must have a column of names and one of costs, but has {some(cells.columns, 10)}. "
            "Call the one of costs, and no other, 'cost'."
        )
    position = named[0] if len(named) == 1 else 1
    name_column, cost_column = cells.iloc[:, 0 if position else 1], cells.iloc[:, position]
    names, texts = name_column.tolist(), cost_column.tolist()
    if is_number(str(cost_column.name)):  # there is no header
        names, texts, places = [name_column.name, *names], [cost_column.name, *texts], ["the first line", *places]
    for text, place in zip(texts, places, strict=True):
        if not is_number(text):
            raise InputError(f"{path.name} must hold a plain number for each cost, but has {text!r} on {place}.")
    return covariate(pd.Series(texts, name="cost", dtype=object), places, decimal).set_axis(names)
