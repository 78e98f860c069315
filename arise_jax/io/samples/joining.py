"""Matching a matrix's samples to the rows of a sample sheet."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from arise_jax.io.cells import vocabulary
from arise_jax.io.samples.spellings import BARCODE, Pairing, Spellings
from arise_jax.io.settings import Sheet
from arise_jax.io.tables.matrix import SampleMatrix
from arise_jax.support.errors import InputError, option
from arise_jax.support.findings import Action, Code, Finding, Note
from arise_jax.support.wording import counted, some


def best_match(names: Sequence[str], sheet: Sheet, id_name: str | None) -> Pairing:
    """How the names pair with the column of the sheet that fits them best."""
    return max(_pairings(names, sheet, id_name).values(), key=lambda pairing: pairing.merit)


def _pairings(names: Sequence[str], sheet: Sheet, id_name: str | None) -> dict[int, Pairing]:
    """For each column that may hold the IDs."""
    id_name = sheet.aliases.get(id_name or "", id_name)
    spellings, pairings = Spellings(names), {}
    for column, name in enumerate(sheet.cells.columns):
        if id_name in (None, name):
            ids = sheet.cells.iloc[:, column].tolist()
            pairings[column] = spellings.loosely(ids) if id_name or _could_be_ids(name, ids) else spellings.exactly(ids)
    if not pairings:
        raise InputError(
            f"The sample sheet has no column {id_name!r} for {option('id')}. It has {some(sheet.cells.columns, 10)}."
        )
    return pairings


def _could_be_ids(name: str, cells: list[str]) -> bool:
    """Classes and row numbers would match parts of the samples' names by chance."""
    filled = [cell for cell in cells if cell]
    counts_rows = any(cells == [str(start + row) for row in range(len(cells))] for start in (0, 1))
    return len(set(filled)) > len(filled) / 2 and not (counts_rows and vocabulary.ROW_NUMBER.fullmatch(name))


def no_match(found: str, sheet: Sheet, id_name: str | None) -> InputError:
    column = sheet.cells[sheet.aliases.get(id_name, id_name)] if id_name else sheet.cells.iloc[:, 0]
    return InputError(
        f"No sample ID is in both files. The matrix has {found}; the sheet's column {column.name!r} has "
        f"{some(column)}. Spell them alike, or name the sheet's column of IDs with {option('id')}."
    )


def join(matrix: SampleMatrix, sheet: Sheet, id_name: str | None) -> SampleMatrix:
    """Keep the samples that are on both sides, in the matrix's order, and name the others."""
    names = matrix.samples or []
    pairings = _pairings(names, sheet, id_name)
    column, *rivals = sorted(pairings, key=lambda column: -pairings[column].merit)
    pairing = pairings[column]
    if not pairing.merit:
        raise no_match(some(names), sheet, id_name)
    _refuse_clashes(pairing)
    row_of = _rows_in_sheet(pairing, sheet, column)
    for rival in rivals:
        if pairings[rival].merit == pairing.merit and _rows_in_sheet(pairings[rival], sheet, rival) != row_of:
            first, second = sheet.cells.columns[[column, rival]]
            raise InputError(
                f"The sheet's columns {first!r} and {second!r} both hold the samples' IDs. "
                f"Name one with {option('id')}."
            )
    ids, paired = sheet.cells.iloc[:, column].tolist(), set(pairing.ids.values())
    check_distinct(
        [one if one in paired else "" for one in ids], sheet.places, "the sample sheet", "Keep one row for each sample."
    )
    joined = matrix.of_samples(np.array([name in row_of for name in names], bool))
    way_out = f"Give each sample its own ID. {long_table_hint()}"
    check_distinct(joined.sample_names, joined.places, "the matrix", way_out)
    matrix.notes += _notes_on_spelling(pairing, sheet)
    in_matrix, in_sheet = [name for name in names if name not in row_of], [one for one in ids if one not in paired]
    matrix.notes += _notes_on_leftovers(in_matrix, in_sheet, len(row_of), sheet)
    rows = [row_of[name] for name in joined.sample_names]
    own = joined.annotations.drop(columns=sheet.cells.columns, errors="ignore")
    return replace(
        joined,
        samples=[ids[row] for row in rows],
        annotations=pd.concat([sheet.cells.iloc[rows].reset_index(drop=True), own], axis=1),
        aliases={**matrix.aliases, **sheet.aliases},
        places=[f"{sheet.places[row]} of the sample sheet" for row in rows],
    )


def _rows_in_sheet(pairing: Pairing, sheet: Sheet, column: int) -> dict[str, int]:
    row_of_id = {one: row for row, one in enumerate(sheet.cells.iloc[:, column])}
    return {name: row_of_id[one] for name, one in pairing.ids.items()}


def _refuse_clashes(pairing: Pairing) -> None:
    if pairing.clashes:
        names, ids = pairing.clashes[0]
        raise InputError(
            f"The matrix's {some(names)} and the sheet's {some(ids)} do not match one to one "
            f"({counted(len(pairing.clashes), 'such case')} in all). Give the sheet one row for each sample, with "
            f"the matrix's spelling, or choose among the matrix's columns with {option('columns')} or {option('drop')}."
        )


def _notes_on_spelling(pairing: Pairing, sheet: Sheet) -> list[Note]:
    changed = [(name, one) for name, one in pairing.ids.items() if name != one]
    if not changed:
        return []
    examples = ", ".join(f"{name!r} is {one!r}" for name, one in changed[:2])
    n_changed = counted(len(changed), "sample ID")
    notes: list[Note] = [f"Matched {n_changed} to the {sheet.title} one to one, in another spelling: {examples}."]
    barcodes = [(BARCODE.fullmatch(name), BARCODE.fullmatch(one)) for name, one in changed]
    kinds = {own[2] for own, listed in barcodes if own and listed and own[2] and not listed[2]}
    if len(kinds) > 1:
        found = f"The sheet lists patients, but their samples are of the TCGA types {some(sorted(kinds))}."
        ways = f"01 to 09 are tumours, and 10 to 19 normal tissue. {option('columns')} chooses among them."
        notes.append(Finding(Code.MIXED_TISSUES, Action.DOUBTED, found, ways))
    return notes


def _notes_on_leftovers(in_matrix: list[str], in_sheet: list[str], n_joined: int, sheet: Sheet) -> list[Note]:
    # A sample of the first matrix stays, although a block lacks it.
    left_out_of_sheet = [] if sheet.is_first_matrix else in_sheet
    notes: list[Note] = [
        f"Left out {counted(len(left), 'sample')} in the {side} but not in the {other}: {some(left, 20)}."
        for left, side, other in [(in_matrix, "matrix", sheet.title), (left_out_of_sheet, sheet.title, "matrix")]
        if left
    ]
    # Leftovers on one side are a choice. On both sides, they are likely to be the same samples.
    if min(len(in_matrix), len(list(filter(None, in_sheet)))) >= max(2, min(n_joined / 10, 10)):
        found = (
            f"{counted(len(in_matrix), 'sample ID')} of the matrix and {len(in_sheet):,} of the {sheet.title} found no "
            f"match, such as {in_matrix[0]!r} and {in_sheet[0]!r}. Only {n_joined:,} are used."
        )
        ways = "If they are the same samples, spell them alike."
        notes.append(Finding(Code.UNMATCHED_IDS, Action.DOUBTED, found, ways))
    return notes


def long_table_hint() -> str:
    return f"If each row holds one value, name the columns with {option('feature_id')} and {option('measure')}."


def check_distinct(ids: Sequence[str], places: Sequence[str], where: str, way_out: str) -> None:
    seen: dict[str, str] = {}
    for one, place in zip(ids, places, strict=True):
        if one and one in seen:
            raise InputError(f"The sample ID {one!r} is repeated in {where}, on {seen[one]} and {place}. {way_out}")
        seen[one] = place
