"""Where a table's samples are: whether in its rows or columns, which column names them, and which rows are none."""

from collections import Counter
from itertools import compress

import numpy as np

from arise_jax.data.audit.patients import PATIENT_COLUMN
from arise_jax.io.cells import vocabulary
from arise_jax.io.samples.columns import is_unknown
from arise_jax.io.samples.joining import best_match, no_match
from arise_jax.io.settings import ReadSettings, Sheet, compile_pattern, matching
from arise_jax.io.tables.features import column_named, counts_up
from arise_jax.io.tables.layout import Table
from arise_jax.io.tables.measures import find_measures, one_measure
from arise_jax.io.tables.summaries import names_a_summary, notes_on_summaries, some_numbers, summary_samples, unclaimed
from arise_jax.support.findings import Note
from arise_jax.support.messages import InputError, option, some

_ID_COLUMNS_TRIED, _NAMES_COMPARED = 10, 2000
_ROWS_STUDIED, _COLUMNS_STUDIED, _MOST_FOOTNOTES = 20, 500, 5


def id_column(table: Table, settings: ReadSettings) -> int | None:
    """The column that would name the samples, were they the rows. None leaves it to the columns' names."""
    if settings.id in table.names or (settings.id is not None and settings.sheet is None):
        return column_named(table.names, settings.id, "id")
    if settings.sheet is None:
        return table.find(*table.sample_ids)
    top = table.body.top(_NAMES_COMPARED)
    is_text = table.body.top(10).text_columns()
    is_named = np.isin(table.names, settings.sheet.cells.columns) | vocabulary.are(vocabulary.SAMPLE, table.names)
    is_named[table.find(*table.sample_ids) or 0] = True
    plausible = np.flatnonzero(is_named).tolist() + np.flatnonzero(is_text & ~is_named)[:_ID_COLUMNS_TRIED].tolist()
    tried = sorted({0, *plausible})
    matches = {column: best_match(top.column(column), settings.sheet, settings.id) for column in tried}
    # Counts can match a sheet's numbers by chance, and two files' row numbers always match, so names come first.
    named = [column for column, match in matches.items() if is_text[column] and match.n_fitting > len(top) / 2]
    return max(named or matches, key=lambda column: (matches[column].merit, bool(table.names[column])))


def orientation(table: Table, ids: int | None, settings: ReadSettings) -> str:
    """The maker's layout; then the user's word; then the side that holds the sheet's IDs, the label or the features."""
    settled = table.samples_in or settings.samples_in
    if settled:
        return settled
    if settings.feature_id in table.names:
        return "columns"
    header = table.names[1:]
    side = table.body.top(_NAMES_COMPARED).column(ids or 0)
    if settings.sheet is not None:
        rows, columns = _shares_in_sheet(table, side, settings.sheet, settings.id)
    elif settings.outcome:
        return "columns" if _is_a_row(table, settings.outcome) else "rows"
    elif settings.label_pattern:
        search = compile_pattern(settings.label_pattern).search
        named = np.flatnonzero(vocabulary.are(vocabulary.SAMPLE, table.names)).tolist() if ids is None else []
        named += _first_text_column(table) if ids is None else []
        sides = [side, *map(table.body.column, named)]
        rows = max(np.mean([bool(search(name)) for name in names]) for names in sides)
        columns = np.mean([bool(search(name)) for name in header])
    elif settings.features:
        naming = {ids or 0, *np.flatnonzero(table.body.top(10).text_columns())[:_ID_COLUMNS_TRIED].tolist()}
        rows = settings.wanted(table.names).sum()
        columns = max(settings.wanted(table.body.column(column)).sum() for column in naming)
    elif settings.guesses is not None:
        return settings.guesses.setdefault("samples_in", _guess(table))
    else:
        rows = columns = 0
    if min(rows, columns) > max(rows, columns) / 2 or (rows == columns and not settings.features):
        measures = find_measures(header)
        if measures is not None and len(measures.affixes) > 1 and settings.label_pattern and columns:
            return "columns"
        raise InputError(
            f"The samples could be the rows ({some(side, 3)}) or the columns ({some(header, 3)}). "
            f"Check the IDs or the pattern, or say which with {option('samples_in')}."
        )
    return "rows" if rows >= columns else "columns"


def _first_text_column(table: Table) -> list[int]:
    """Bookkeeping may come before the samples' IDs, as mothur's label and Nightingale's tags do."""
    if _are_distinct(table, 0):
        return []
    text = np.flatnonzero(table.body.top(_ROWS_STUDIED).text_columns())[:_ID_COLUMNS_TRIED].tolist()
    distinct = [column for column in text if _are_distinct(table, column)][:1]
    return [column for column in distinct if not vocabulary.FEATURE.fullmatch(table.names[column])]


def _is_a_row(table: Table, name: str) -> bool:
    """Whether a row has this name. Any letter case counts, so that a slip gets the message that names it."""
    if name in table.names:
        return False
    first_cells = {*table.above, *table.body.column(0), *table.body.top(10).text()[:, -1]}
    if name in first_cells:
        return True
    return name.lower() not in map(str.lower, table.names) and name.lower() in map(str.lower, first_cells)


def _shares_in_sheet(table: Table, side: list[str], sheet: Sheet, id_name: str | None) -> tuple[float, float]:
    """The shares of the rows and of the columns that the sheet lists. Counts would favour many numbered features."""
    header = table.names[1:]
    in_rows = best_match(side, sheet, id_name).n_fitting / len(side)
    listed = set(sheet.cells.to_numpy().ravel())
    compared = header[:_NAMES_COMPARED] + [name for name in header[_NAMES_COMPARED:] if name in listed]
    offered = [compared]
    measures = find_measures(compared) if in_rows < 0.5 else None
    if measures is not None:
        offered.append([name for name in compared if measures.affix_of(name) == measures.affixes[0]])
    in_columns = max(best_match(names, sheet, id_name).n_fitting / len(names) for names in offered if names)
    if not in_rows and not in_columns:
        raise no_match(f"{some(header)} along its top and {some(side)} down its side", sheet, id_name)
    return in_rows, in_columns


def _guess(table: Table) -> str:
    top = table.body.top(50)
    numbers, words = top.kinds()
    is_text = top.text_columns()
    names = np.array(table.names, object)
    # These can head the samples as well as the features.
    text_names = {name.lower() for name in [names[0], *names[is_text]]} - {"id", "name"}
    has_classes = any(len(set(top.column(column))) <= len(top) / 2 for column in np.flatnonzero(is_text).tolist())
    has_row_of_classes = not numbers[0].any() and words[0, 1:].all() and len(set(top.row(0)[1:])) > 1
    names_outcome = vocabulary.are(vocabulary.OUTCOME, names[~is_text]).sum() == 1
    if vocabulary.are(vocabulary.FEATURE, text_names).any() or (has_row_of_classes and not has_classes):
        side = "columns"
    elif has_classes or names_outcome or vocabulary.are(vocabulary.SAMPLE, text_names).any():
        side = "rows"
    else:
        side = "columns" if len(table.body) > len(table.names) or find_measures(table.names) else "rows"
    table.notes.append(f"That the samples are the {side} is a guess. {option('samples_in')} settles it.")
    return side


def likely_ids(table: Table, settings: ReadSettings) -> int | None:
    """The first column that is named like an ID; or else the first of text in which no two cells are alike."""
    allowed = ~settings.are_reserved(table.names) & ~matching(table.names, settings.drop)
    is_text = table.body.top(_ROWS_STUDIED).text_columns()
    named = np.flatnonzero(allowed & vocabulary.are(vocabulary.ID, table.names)).tolist()
    text = np.flatnonzero(allowed & is_text).tolist()
    numbers_rows = counts_up(table.body.top(_ROWS_STUDIED).numbers(".", ()).values)
    numbers_rows[0] |= bool(vocabulary.INDEX.fullmatch(table.names[0]))
    counting = np.flatnonzero(allowed & ~is_text & numbers_rows).tolist()
    distinct = [column for column in dict.fromkeys([*named, *text, *counting]) if _are_distinct(table, column)]
    # A patient may well have several samples, whereas a repeated sample is a mistake to report.
    of_samples = [column for column in named if not PATIENT_COLUMN.fullmatch(vocabulary.letters(table.names[column]))]
    named_and_distinct = [column for column in named if column in distinct]
    return next(iter([*named_and_distinct, *of_samples, *distinct, *named]), None)


def _are_distinct(table: Table, column: int) -> bool:
    """Whether no two cells of the column are alike. Extra header rows may leave a few of them blank."""
    counts = Counter(filter(None, table.body.column(column)))
    # Each group may have a row that is called Mean.
    repeats = (cell for cell, count in counts.items() if count > 1)
    return len(counts) > len(table.body) / 2 and all(map(names_a_summary, repeats))


def leave_out_other_rows(table: Table, settings: ReadSettings, ids: int | None) -> list[str]:
    """Leave out the rows of units, limits of detection, summaries and other measures. Return the summaries' names."""
    table.leave_out_rows(_rows_of_words(table, settings), "with words but no numbers")
    summaries = _leave_out_summaries(table, settings, ids, may_be_measures=True) if settings.measure is None else []
    _leave_out_unlabelled(table, settings, ids)
    # A table that was turned over has the measures of a sample as rows.
    names = table.body.column(ids) if ids is not None and table.measured is None else []
    measures = find_measures(names)
    if names and (settings.measure or (measures is not None and len(measures.affixes) > 1)):
        table.keep_rows(one_measure(names, settings, (), table.notes))
    return summaries + _leave_out_summaries(table, settings, ids, may_be_measures=False)


def leave_out_other_rows_of_sheet(table: Table, settings: ReadSettings) -> list[Note]:
    """Leave out a sample sheet's row of units and its summaries, and return the notes on them."""
    if settings.outcome not in table.names:
        return []
    first_note = len(table.notes)
    ids = table.find(*table.sample_ids) or likely_ids(table, settings) or 0
    numbers, words = table.body.top(_ROWS_STUDIED).kinds()
    first_id = table.body.top(1).column(ids)[0]
    # A row with an ID is a sample, whatever else it lacks.
    if (not first_id or vocabulary.ABOUT_FEATURES.fullmatch(first_id)) and numbers.any() and not numbers[0].any():
        is_units = words[0, numbers[1:].mean(axis=0) > 0.5].any()
        table.leave_out_rows((np.arange(len(table.body)) == 0) & is_units, "a row of units")
    _leave_out_summaries(table, settings, ids, may_be_measures=False)
    _leave_out_unlabelled(table, settings, ids)
    return [f"Sample sheet: {note}" for note in table.notes[first_note:]]


def _leave_out_summaries(table: Table, settings: ReadSettings, ids: int | None, *, may_be_measures: bool) -> list[str]:
    names = table.body.column(ids or 0)
    # The word Mean may stand in another column than the samples' IDs.
    nameless = [row for row, name in enumerate(names) if not name]
    for row in nameless if len(nameless) <= len(names) / 2 else []:
        names[row] = " ".join(filter(names_a_summary, table.body.part(columns=slice(_ID_COLUMNS_TRIED)).row(row)))
    labels = _outcome_cells(table, settings)
    body = table.body.part(columns=np.arange(len(table.names)) != (ids or 0))
    found = summary_samples(
        names, lambda: some_numbers(body, "rows", settings.decimal), labels, may_be_measures=may_be_measures
    )
    found = unclaimed(found, names, settings)
    table.notes += notes_on_summaries(names, found, "row")
    table.keep_rows(~found)
    return list(compress(names, found))


def _leave_out_unlabelled(table: Table, settings: ReadSettings, ids: int | None) -> None:
    """A row with neither a sample's ID nor an outcome is about the features."""
    labels, names = _outcome_cells(table, settings), table.body.column(ids or 0)
    unlabelled = np.ones(len(table.body), bool)
    if labels is not None:
        unlabelled = is_unknown(labels) | vocabulary.are(vocabulary.ABOUT_FEATURES, labels)
    is_no_sample = vocabulary.are(vocabulary.ABOUT_FEATURES, names)
    is_no_sample |= vocabulary.are(vocabulary.TOTAL, table.body.column(0))
    nameless = np.array(names, object) == ""
    if ids is not None and nameless.mean() <= 0.5:
        is_no_sample |= nameless
    found = unclaimed(unlabelled & is_no_sample, names, settings)
    table.leave_out_rows(found, "with neither a sample's ID nor a label")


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
