"""From a table with a row or a column for each sample to a matrix: which cells measure, and which only describe."""

import re
from dataclasses import replace
from itertools import compress

import numpy as np
import pandas as pd

from arise_jax.io.cells import vocabulary
from arise_jax.io.cells.grid import Grid, Numbers
from arise_jax.io.samples.joining import best_match
from arise_jax.io.samples.labels import compile_pattern
from arise_jax.io.settings import ReadSettings, matching
from arise_jax.io.tables.features import is_bookkeeping
from arise_jax.io.tables.layout import Table
from arise_jax.io.tables.matrix import Flag, SampleMatrix, text_frame
from arise_jax.io.tables.measures import find_measures, one_measure
from arise_jax.io.tables.naming import UNNAMED, column_named, names_from, naming_column
from arise_jax.io.tables.sample_rows import leave_out_other_rows, likely_ids
from arise_jax.support.errors import InputError, option
from arise_jax.support.wording import counted, some

_ROWS_STUDIED = 200
_FLAG_COLUMN = re.compile(r"decoy|reverse|(potential.)?contaminant|only.identified.by.site", re.IGNORECASE)
_FLAG_SET = re.compile(r"\+|'\+|true|yes|x|1", re.IGNORECASE)


def samples_as_rows(table: Table, settings: ReadSettings, ids: int | None) -> SampleMatrix:
    """`ids` is the column of sample IDs, if the user, the sheet or the maker has settled it."""
    is_reserved = np.array([name in settings.reserved for name in table.names], bool)
    if ids is None:
        ids = likely_ids(table, ~is_reserved & ~matching(table.names, settings.drop))
    leave_out_other_rows(table, settings, ids)
    _leave_out_other_measures(table, settings, ids)
    names = _names_of_columns(table, settings)
    candidates = settings.wanted(names) if settings.features else settings.chosen(names)
    candidates &= ~is_reserved & (np.arange(len(names)) != ids)
    if table.measured is not None:
        unmeasured = candidates & ~table.measured & ~matching(names, settings.keep) & (not settings.features)
        candidates &= ~unmeasured
        described = [name for name in compress(table.names, unmeasured) if name]
        if described:
            table.notes.append(
                f"Left out {counted(len(described), 'column')} about the samples: {some(described, 10)}. "
                f"{option('keep')} makes one a feature."
            )

    body = table.body.part(columns=candidates)
    numbers = body.numbers(settings.decimal, [*settings.missing, *table.missing], last_use=True)
    numbers.words["place"] = _places(body, numbers.words["row"], by_row=True)
    features = list(compress(names, candidates))
    flags = _describing(features, numbers, "column", table)
    describes = ~candidates
    describes[candidates] = np.any([flag.marked for flag in flags], axis=0)
    # Measurements that were not asked for are of no use as text.
    describes &= is_reserved | candidates | _may_describe(table)
    matrix = SampleMatrix.of(
        numbers.values,
        [name or UNNAMED for name in features],
        None if ids is None else table.body.column(ids),
        text_frame(table.body.part(columns=describes).text(), list(compress(table.names, describes))),
        [table.body.place(row) for row in range(len(body))],
        table.format,
        "rows",
    )
    flags += [flag._replace(marked=flag.marked[candidates]) for flag in table.flags]
    return _completed(matrix, table, numbers, flags, list(compress(names, ~candidates)))


def samples_as_columns(table: Table, settings: ReadSettings) -> SampleMatrix:
    chosen = settings.chosen(table.names)
    holds_values = _holds_values(table, settings)
    describing = np.flatnonzero(~holds_values).tolist()
    naming = naming_column(table, describing, settings)
    if naming is None:
        raise InputError(
            f"The first column holds the sample {table.names[0]!r}, and no column names the features. "
            "Add their names as the first column."
        )
    holds_values = _apart_from_names(table, settings, holds_values, naming)
    annotations = [table.names[column] for column in np.flatnonzero(chosen & ~holds_values) if column != naming]
    if annotations:
        table.notes.append(f"Left out {counted(len(annotations), 'annotation column')}: {some(annotations, 10)}.")
    if naming != 0:
        table.notes.append(f"The features are named by {table.names[naming]!r}. {option('feature_id')} names another.")
    is_sample = chosen & holds_values
    is_sample[is_sample] = one_measure(list(compress(table.names, is_sample)), settings, table.measures, table.notes)
    if not is_sample.any():
        raise InputError(f"No column holds a sample's numbers. There are {some(table.names, 8)}.")

    _leave_out_total(table, describing)
    names = names_from(table, naming, describing, table.notes)
    is_reserved = np.fromiter((name in settings.reserved for name in names), bool)
    candidates = ~is_reserved & (settings.wanted(names) if settings.features else ~matching(names, settings.drop))
    body = table.body.part(rows=candidates, columns=is_sample)
    numbers = body.numbers(settings.decimal, [*settings.missing, *table.missing], last_use=True)
    numbers.words["place"] = _places(body, numbers.words["column"], by_row=False)
    turned_words = numbers.words.rename(columns={"row": "column", "column": "row"})
    numbers = numbers._replace(values=numbers.values.T, words=turned_words)
    features = list(compress(names, candidates))
    flags = _describing(features, numbers, "row", table)
    describes = is_reserved.copy()
    describes[candidates] = np.any([flag.marked for flag in flags], axis=0)

    samples = list(compress(table.names, is_sample))
    described = text_frame(table.body.part(describes, is_sample).text().T, list(compress(names, describes)))
    for name, cells in table.above.items():
        if name not in described:
            described[name] = pd.Series(list(compress(cells, is_sample)), dtype=object)
    places = [body.column_place(column) for column in range(len(samples))]
    matrix = SampleMatrix.of(numbers.values, features, samples, described, places, table.format, "columns")
    flags += [flag._replace(marked=flag.marked[candidates]) for flag in [*table.flags, _flagged_rows(table)]]
    other_names = [*compress(table.names, ~is_sample), *compress(names, ~candidates)]
    return _completed(matrix, table, numbers, flags, other_names)


def _completed(
    matrix: SampleMatrix, table: Table, numbers: Numbers, flags: list[Flag], other_names: list[str]
) -> SampleMatrix:
    return replace(
        matrix,
        notes=[*table.notes, *numbers.doubts, *_blank_gap_code(numbers.values, table.gap_code)],
        aliases=table.aliases,
        controls=table.controls,
        words=numbers.words,
        flags=flags,
        other_names=other_names,
    )


def _blank_gap_code(values: np.ndarray, code: float | None) -> list[str]:
    """The code is a gap where it stands alone. Among values of about its size, it is one of them."""
    if code is None or not (values == code).any():
        return []
    is_code, reach = values == code, abs(code) / 2
    cells = f"{counted(int(is_code.sum()), 'cell')} of {code:g}"
    if (~is_code & (values > code - reach) & (values < code + reach)).any():
        return [f"Read {cells} as numbers, since others are like them. If they are gaps, use {option('missing')}."]
    values[is_code] = np.nan
    return [f"Read {cells} as missing."]


def _places(body: Grid, positions: pd.Series, by_row: bool) -> pd.Series:
    place = body.place if by_row else body.column_place
    return positions.map({position: place(position) for position in positions.unique()})


def _describing(names: list[str], numbers: Numbers, noun: str, table: Table) -> list[Flag]:
    """Where the maker says which cells are measurements, nothing among them is taken for bookkeeping."""
    is_text = np.zeros(len(names), bool)
    with_words = numbers.words["column"].unique()
    is_text[with_words] = np.isnan(numbers.values[:, with_words]).all(axis=0)
    is_void = np.fromiter((name == UNNAMED for name in names), bool)
    is_void[is_void] = np.isnan(numbers.values[:, is_void]).all(axis=0)
    flags = [Flag(is_text | is_void, f"text {noun}", overridable=False)]
    if table.measured is None:
        flags.append(Flag(is_bookkeeping(names, numbers.values) & ~is_text, f"ID or bookkeeping {noun}"))
    return flags


def _names_of_columns(table: Table, settings: ReadSettings) -> list[str]:
    """The header; but a row above it may name the features otherwise."""
    offered = {
        key: [cell or name for cell, name in zip(cells, table.names, strict=True)] for key, cells in table.above.items()
    }
    if settings.feature_id is not None:
        if not offered:
            raise InputError(
                f"{option('feature_id')} names a column of features' names, but the samples here are the rows. "
                f"For a long table, give {option('measure')} too."
            )
        return list(offered.values())[column_named(list(offered), settings.feature_id, "feature_id")]
    names = max([table.names, *offered.values()], key=lambda names: settings.wanted(names).sum())
    # A first column without a name is R's or pandas's index.
    return [names[0] or "Unnamed: 0", *(name or UNNAMED for name in names[1:])]


def _may_describe(table: Table) -> np.ndarray:
    if table.measured is not None:
        return ~table.measured
    _, words = table.body.part(rows=slice(3)).kinds()
    return words.any(axis=0) | vocabulary.are(vocabulary.ID, table.names)


def _leave_out_total(table: Table, describing: list[int]) -> None:
    """The word Total in the last row may stand in another column than the features' names."""
    last_cells = table.body.part(rows=[-1], columns=describing).row(0)
    is_total = np.zeros(len(table.body), bool)
    is_total[-1] = vocabulary.are(vocabulary.TOTAL, last_cells).any() and len(describing) > 1
    table.leave_out_rows(is_total, "a total")


def _leave_out_other_measures(table: Table, settings: ReadSettings, ids: int | None) -> None:
    """A table that was turned over has the measures of a sample as rows."""
    names = table.body.column(ids) if ids is not None and table.measured is None else []
    measures = find_measures(names)
    if names and (settings.measure or (measures is not None and len(measures.affixes) > 1)):
        table.body = table.body.part(rows=one_measure(names, settings, (), table.notes))


def _holds_values(table: Table, settings: ReadSettings) -> np.ndarray:
    """Which columns could be samples. One with a few words is a sample with a mistake, to be reported later."""
    numbers, words = table.body.part(rows=slice(_ROWS_STUDIED)).kinds([*settings.missing, *table.missing])
    n_numbers, n_words = numbers.sum(axis=0), words.sum(axis=0)
    is_text = n_words > 0.9 * (n_numbers + n_words)
    if table.measured is not None:
        return table.measured & ~is_text & ~vocabulary.are(_FLAG_COLUMN, table.names)
    # A column may be empty at the top, as MaxQuant's flags are.
    unseen = (n_numbers + n_words == 0) & ~table.body.empty_columns()
    later_numbers, later_words = table.body.part(columns=unseen).kinds([*settings.missing, *table.missing])
    is_text[unseen] = later_words.sum(axis=0) > later_numbers.sum(axis=0)

    claimed = _claimed(table.names, settings)
    named_otherwise = vocabulary.are(vocabulary.ANNOTATION, table.names) | vocabulary.are(_FLAG_COLUMN, table.names)
    named_otherwise |= vocabulary.are(vocabulary.FEATURE, table.names)
    doubtful = named_otherwise | is_text | table.body.empty_columns()
    doubtful[0] = True
    if settings.sheet is not None:
        holds_values = claimed | ~doubtful
        holds_values[0] &= ~is_text[0]
        return holds_values
    holds_values = ~doubtful
    holds_values[0] = claimed[0] and not is_text[0] and not named_otherwise[0]
    return holds_values


def _claimed(names: list[str], settings: ReadSettings) -> np.ndarray:
    """The columns that the sheet or the pattern takes for samples."""
    if settings.sheet is not None:
        paired = best_match(names, settings.sheet, settings.id).pairing.ids
        return np.array([name in paired for name in names], bool)
    if settings.label_pattern:
        search = compile_pattern(settings.label_pattern).search
        return np.array([bool(name and search(name)) for name in names], bool)
    return np.zeros(len(names), bool)


def _apart_from_names(table: Table, settings: ReadSettings, holds_values: np.ndarray, naming: int) -> np.ndarray:
    """The samples lie on one side of the features' names. Numbers on the other side describe the features."""
    positions = np.arange(len(table.names))
    holds_values = holds_values & (positions != naming)
    if table.measured is not None:
        return holds_values
    if (holds_values & (positions > naming)).sum() >= (holds_values & (positions < naming)).sum():
        return holds_values & ((positions > naming) | _claimed(table.names, settings))
    first_numbers, _ = table.body.part(rows=slice(_ROWS_STUDIED), columns=[0]).kinds()
    first = table.names[0]
    is_named_otherwise = vocabulary.ROW_NUMBER.fullmatch(first) or vocabulary.ANNOTATION.fullmatch(first)
    if not settings.label_pattern and first_numbers.mean() > 0.5 and not is_named_otherwise:
        holds_values[0] = True
    return holds_values


def _flagged_rows(table: Table) -> Flag:
    """Search engines such as MaxQuant and Proteome Discoverer mark false hits in columns of their own."""
    marked = np.zeros(len(table.body), bool)
    for column in np.flatnonzero(vocabulary.are(_FLAG_COLUMN, table.names)).tolist():
        marked |= vocabulary.are(_FLAG_SET, table.body.column(column))
    return Flag(marked, "row", " flagged as decoy, contaminant or only identified by site")
