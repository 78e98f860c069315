"""Where the samples are the rows: which column names them, and which rows are no samples."""

from itertools import compress

import numpy as np

from arise_jax.data.audit.patients import PATIENT_COLUMN
from arise_jax.io.cells import vocabulary
from arise_jax.io.samples.labels import is_unknown
from arise_jax.io.settings import ReadSettings, matching
from arise_jax.io.tables.features import counts_up
from arise_jax.io.tables.layout import Table
from arise_jax.io.tables.measures import find_measures, one_measure

_ROWS_STUDIED, _COLUMNS_STUDIED, _MOST_FOOTNOTES = 20, 500, 5


def likely_ids(table: Table, settings: ReadSettings) -> int | None:
    """The first column that is named like an ID; or else the first of text in which no two cells are alike."""
    allowed = ~settings.are_reserved(table.names) & ~matching(table.names, settings.drop)
    is_text = table.body.top(_ROWS_STUDIED).text_columns()
    named = np.flatnonzero(allowed & vocabulary.are(vocabulary.ID, table.names)).tolist()
    text = np.flatnonzero(allowed & is_text).tolist()
    counting = np.flatnonzero(allowed & ~is_text & _numbers_rows(table)).tolist()
    distinct = [column for column in dict.fromkeys([*named, *text, *counting]) if _are_distinct(table, column)]
    # A patient may well have several samples, whereas a repeated sample is a mistake to report.
    of_samples = [column for column in named if not PATIENT_COLUMN.fullmatch(vocabulary.letters(table.names[column]))]
    named_and_distinct = [column for column in named if column in distinct]
    return next(iter([*named_and_distinct, *of_samples, *distinct, *named]), None)


def _numbers_rows(table: Table) -> np.ndarray:
    found = counts_up(table.body.top(_ROWS_STUDIED).numbers(".", ()).values)
    found[0] |= bool(vocabulary.INDEX.fullmatch(table.names[0]))
    return found


def _are_distinct(table: Table, column: int) -> bool:
    """Extra header rows may leave a few cells blank."""
    filled = list(filter(None, table.body.column(column)))
    return len(set(filled)) == len(filled) > len(table.body) / 2


def leave_out_other_rows(table: Table, settings: ReadSettings, ids: int | None) -> None:
    """Leave out the rows that hold units, limits of detection, totals or other measures."""
    table.leave_out_rows(_rows_of_words(table, settings), "with words but no numbers")
    labels = _outcome_cells(table, settings)
    unlabelled = np.ones(len(table.body), bool) if labels is None else is_unknown(labels)
    is_summary = vocabulary.are(vocabulary.SUMMARY, table.body.column(ids or 0))
    is_summary |= vocabulary.are(vocabulary.TOTAL, table.body.column(0))
    if labels is not None:
        unlabelled |= vocabulary.are(vocabulary.TOTAL, labels)
    nameless = np.array(table.body.column(ids), object) == "" if ids is not None else np.zeros(len(table.body), bool)
    if nameless.mean() > 0.5:
        nameless[:] = False
    table.leave_out_rows(unlabelled & (nameless | is_summary), "with neither a sample's ID nor a label")
    _leave_out_other_measures(table, settings, ids)


def _leave_out_other_measures(table: Table, settings: ReadSettings, ids: int | None) -> None:
    """A table that was turned over has the measures of a sample as rows."""
    names = table.body.column(ids) if ids is not None and table.measured is None else []
    measures = find_measures(names)
    if names and (settings.measure or (measures is not None and len(measures.affixes) > 1)):
        table.body = table.body.part(rows=one_measure(names, settings, (), table.notes))


def _outcome_cells(table: Table, settings: ReadSettings) -> list[str] | None:
    return table.body.column(table.names.index(settings.outcome)) if settings.outcome in table.names else None


def _rows_of_words(table: Table, settings: ReadSettings) -> np.ndarray:
    """Rows without a number at the top that have words for values, and at the bottom that have an unknown label."""
    numbers, words = table.body.part(rows=slice(_ROWS_STUDIED), columns=slice(_COLUMNS_STUDIED)).kinds(table.missing)
    found = np.zeros(len(table.body), bool)
    first_sample = int(numbers.any(axis=1).argmax())
    is_numeric = numbers[first_sample:].mean(axis=0) > 0.5
    found[:first_sample] = words[:first_sample, is_numeric].any(axis=1)
    labels = _outcome_cells(table, settings)
    if labels is None:
        return found
    last_numbers, _ = table.body.part(rows=slice(-_MOST_FOOTNOTES, None)).kinds(table.missing)
    n_footnotes = int(last_numbers.any(axis=1)[::-1].argmax())
    found[len(found) - n_footnotes :] = True
    # A row with one of the classes is a sample whose measurement failed.
    classes = set(compress(labels, ~found)) - {""}
    return found & np.array([label not in classes for label in labels], bool)
