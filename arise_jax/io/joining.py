"""Matching a matrix's samples to the rows of a sample sheet."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from arise_jax.errors import InputError, option
from arise_jax.io.assay import Assay
from arise_jax.wording import counted, some

# What MaxQuant and featureCounts put around a sample's name.
_DECORATION = re.compile(r"^(LFQ intensity|Intensity|iBAQ) |^.*[/\\]|\.[bs]am$")


class Sheet(NamedTuple):
    cells: pd.DataFrame
    places: list[str]


class Match(NamedTuple):
    """`names` are the matrix's, as the sheet's `column` spells them, and `shared` of them are in it."""

    shared: int
    column: int
    names: list[str]


def best_match(names: Sequence[str], sheet: Sheet, id_name: str | None) -> Match:
    columns = [i for i, name in enumerate(sheet.cells.columns) if id_name in (None, name)]
    if not columns:
        raise InputError(
            f"The sample sheet has no column {id_name!r} for {option('id')}. It has {some(sheet.cells.columns, 10)}."
        )
    spellings = list(names), [_DECORATION.sub("", name) for name in names]
    matches = [Match(len(set(one) & set(sheet.cells.iloc[:, i]) - {""}), i, one) for one in spellings for i in columns]
    return max(matches, key=lambda match: match.shared)


def join(assay: Assay, sheet: Sheet, id_name: str | None) -> Assay:
    """Keep the samples that are on both sides, in the matrix's order, and name the others."""
    match = best_match(assay.samples or [], sheet, id_name)
    name, ids = sheet.cells.columns[match.column], sheet.cells.iloc[:, match.column].tolist()
    for other, column in [] if id_name else sheet.cells.items():
        if len(set(column) & set(match.names)) == match.shared and column.tolist() != ids:
            raise InputError(
                f"The sheet's columns {name!r} and {other!r} both hold the samples' IDs. Name one with {option('id')}."
            )
    check_distinct(
        [one if one in set(match.names) else "" for one in ids],
        sheet.places,
        "the sample sheet",
        "Keep one row for each sample.",
    )
    check_distinct(match.names, assay.places, "the matrix", "Give each sample its own ID.")
    row_of = {one: row for row, one in enumerate(ids) if one}
    found, present = np.flatnonzero([one in row_of for one in match.names]), set(match.names)
    for left, side, other in [
        ([one for one in match.names if one not in row_of], "matrix", "sheet"),
        ([one for one in ids if one not in present], "sheet", "matrix"),
    ]:
        if left:
            assay.notes.append(
                f"Left out {counted(len(left), 'sample')} in the {side} but not in the {other}: {some(left, 20)}."
            )
    rows = [row_of[match.names[number]] for number in found]
    own = assay.annotations.iloc[found].drop(columns=sheet.cells.columns, errors="ignore")
    return replace(
        assay,
        values=assay.values[found],
        samples=[ids[row] for row in rows],
        annotations=pd.concat([part.reset_index(drop=True) for part in (sheet.cells.iloc[rows], own)], axis=1),
        places=[f"{sheet.places[row]} of the sample sheet" for row in rows],
    )


def check_distinct(ids: Sequence[str], places: Sequence[str], where: str, way_out: str) -> None:
    seen: dict[str, str] = {}
    for one, place in zip(ids, places, strict=True):
        if one and one in seen:
            raise InputError(f"The sample ID {one!r} is repeated in {where}, on {seen[one]} and {place}. {way_out}")
        seen[one] = place
