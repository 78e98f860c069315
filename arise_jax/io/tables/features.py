"""A matrix's features: which column or row names them, and which of them are used, whatever file they came from."""

import re
from collections.abc import Mapping, Sequence
from itertools import compress

import numpy as np
import pandas as pd

from arise_jax.io.cells import vocabulary
from arise_jax.io.cells.grid import block
from arise_jax.io.cells.numbers import is_number
from arise_jax.io.makers.microbiome import nested_rows
from arise_jax.io.settings import ReadSettings, matching, require_matches
from arise_jax.io.tables.layout import Table
from arise_jax.io.tables.matrix import Flag, SampleMatrix, left_out
from arise_jax.io.tables.naming import distinct_names
from arise_jax.io.tables.summaries import notes_on_summaries, spread_over, summary_features, summary_samples, unclaimed
from arise_jax.support.findings import Action, Code, Finding
from arise_jax.support.messages import InputError, counted, option, some

UNNAMED = "unnamed"
# The fly has genes called na and nan, so this list is short.
_BLANKS = frozenset({"", "NA", "N/A", "#N/A", "---", "-"})
_ROWS_STUDIED, _MOST_IDENTIFIERS = 2000, 4
_KINDS_BY_NAME = {
    "count of unassigned reads": (
        # HTSeq, STAR and HUMAnN
        r"(?i:__(no_feature|ambiguous|too_low_aqual|not_aligned|alignment_not_unique))"
        r"|(?i:n_(unmapped|multimapping|nofeature|ambiguous))"
        r"|(UNMAPPED|UNINTEGRATED|UNGROUPED|READS_UNMAPPED)(\|.*)?"
    ),
    "contaminant or decoy": r"(CON__|REV__|(?i:contam_)|Cont_|cRAP[-_]|rev_(sp|tr|contam)|DECOY_|(sp|tr)\|Cont_).*",
    "control probe": r"(POS_[A-F]|NEG_[A-H])( ?\([\d.]+\))?",  # NanoString's
}
_NO_FEATURE = re.compile("|".join(_KINDS_BY_NAME.values()))
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
_DATE = re.compile(
    rf"\d{{4}}[-/]\d\d[-/]\d\d( 00:00:00)?|\d\d?[./]\d\d?[./]\d{{4}}|\d\d?[- ]{_MONTH}([- ]\d+)?|{_MONTH}-\d\d",
    re.IGNORECASE,
)
# Spreadsheets count days from 1900. These are the years 2001 to 2036.
_DAY_NUMBER = re.compile(r"(3[7-9]|4\d)\d{3}")
_FEWEST_TO_COUNT = 6


def naming_column(table: Table, candidates: Sequence[int], settings: ReadSettings) -> int:
    """The column that names the features. `candidates` are the columns that hold no sample, in order."""
    if settings.feature_id is not None:
        return column_named(table.names, settings.feature_id, "feature_id")
    if not candidates:
        raise InputError(
            f"The first column holds the sample {table.names[0]!r}, and no column names the features. "
            "Add their names as the first column."
        )
    dropped = matching(table.names, settings.drop)
    candidates = [column for column in candidates if not dropped[column]] or candidates
    usual = _usual_column(table, candidates)
    if not settings.features:
        return usual
    # A model's features may have been named from any column.
    return max([usual, *candidates], key=lambda column: settings.wanted(table.body.column(column)).sum())


def names_of_columns(table: Table, settings: ReadSettings) -> list[str]:
    """The features' names where the samples are the rows: the header, unless a row above it names them otherwise."""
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


def column_named(names: Sequence[str], name: str, parameter: str) -> int:
    if name not in names:
        raise InputError(f"There is no column {name!r} for {option(parameter)}. There are {some(names, 12)}.")
    return names.index(name)


def _usual_column(table: Table, candidates: Sequence[int]) -> int:
    documented = table.find(*table.feature_ids)
    if documented is not None and documented in candidates:
        return documented
    first, *others = candidates
    if _is_usable_first(table, first):
        return first
    identifying = [column for column in _in_order_of_trust(table, others) if _identifies(_filled(table, column))]
    numbering = [column for column in others if _names_ids(table.names[column]) and _is_usable_first(table, column)]
    return [*identifying, *numbering, first][0]


def _names_ids(name: str) -> bool:
    return bool(vocabulary.FEATURE.fullmatch(name) or re.search("id$|entrez|^#", name, re.IGNORECASE))


def _is_usable_first(table: Table, column: int) -> bool:
    """Text or whole numbers that mostly differ, and neither row numbers nor a description."""
    name, filled = table.names[column], _filled(table, column)
    if vocabulary.DESCRIPTION.fullmatch(name) or (vocabulary.ANNOTATION.fullmatch(name) and not _names_ids(name)):
        return False
    if _identifies(filled):
        return True
    if not all(map(str.isdecimal, filled)) or len(set(filled)) <= len(filled) / 2:
        return False
    counts_rows = len(filled) > 5 and (np.diff(np.array(filled, float)) == 1).all()
    return not (counts_rows or vocabulary.ROW_NUMBER.fullmatch(name))


def _identifies(filled: list[str]) -> bool:
    """Whether the cells are mostly text, and mostly different."""
    words = [cell for cell in filled if not is_number(cell)]
    return len(words) > len(filled) / 2 and len(set(filled)) > len(filled) / 2


def _filled(table: Table, column: int) -> list[str]:
    return [cell for cell in table.body.top(_ROWS_STUDIED).column(column) if cell not in _BLANKS]


def _in_order_of_trust(table: Table, columns: Sequence[int]) -> list[int]:
    def doubt(column: int) -> tuple[bool, bool]:
        name = table.names[column]
        return not vocabulary.FEATURE.fullmatch(name), bool(vocabulary.DESCRIPTION.fullmatch(name))

    return sorted(columns, key=doubt)


def names_from(table: Table, column: int, candidates: Sequence[int]) -> list[str]:
    """The column's cells. Where one is blank, another column names the feature."""
    names = table.body.column(column)
    if table.row_ids is not None:
        return [own if name in _BLANKS else name for name, own in zip(names, table.row_ids, strict=True)]
    blank = [row for row, name in enumerate(names) if name in _BLANKS]
    for other in _in_order_of_trust(table, candidates):
        if not blank or other == column or not _identifies(_filled(table, other)):
            continue
        offered = dict(zip(blank, table.body.part(rows=blank).column(other), strict=True))
        blank = [row for row in blank if offered[row] in _BLANKS]
        for row in offered.keys() - blank:
            names[row] = offered[row]
        if len(blank) < len(offered):
            table.notes.append(
                f"Named {counted(len(offered) - len(blank), 'feature')} by {table.names[other]!r}, "
                f"where {table.names[column]!r} is blank."
            )
    return [name or UNNAMED for name in names]


def identifiers_among(columns: Mapping[str, list[str]], key: str | None = None) -> dict[str, list[str]]:
    """Those of the columns about the features that hold IDs, the likeliest first. `key` is the maker's own."""
    makers = [name for name in columns if key and vocabulary.letters(name) == vocabulary.letters(key)]
    others = [name for name, cells in columns.items() if name not in makers and could_identify(name, cells)]
    found = [*makers, *sorted(others, key=lambda name: _doubt_as_id(name, columns[name]))]
    return {name: ["" if cell in _BLANKS else cell for cell in columns[name]] for name in found[:_MOST_IDENTIFIERS]}


def _doubt_as_id(name: str, cells: list[str]) -> tuple[bool, float]:
    """A probe's ID comes before its gene's, which other probes share."""
    top = cells[:_ROWS_STUDIED]
    return not _names_ids(name), -round(len(set(top) - _BLANKS) / len(top), 2)


def could_identify(name: str, cells: Sequence[str]) -> bool:
    """Whether a column says which feature a row is, and would say the same in another file. Row numbers would not."""
    filled = [cell for cell in cells[:_ROWS_STUDIED] if cell not in _BLANKS]
    if not filled or vocabulary.DESCRIPTION.fullmatch(name):
        return False
    if not all(map(str.isdecimal, filled)):
        # MaxQuant lists the row numbers of its other tables, as in 4;5;9.
        is_text = sum(is_number(cell.partition(";")[0]) for cell in filled) < len(filled) / 2
        is_named = _names_ids(name) or bool(vocabulary.VARIANT.fullmatch(name))
        return is_text and (is_named or _identifies(filled))
    numbers = np.array(filled, float)
    # A column called Peptides counts them.
    if len(set(filled)) <= len(filled) / 2 or re.search("(?<!id)s$", name, re.IGNORECASE):
        return False
    if vocabulary.FEATURE.fullmatch(name) or "entrez" in name.lower():
        return not (numbers[0] <= 1 and (np.diff(numbers) == 1).all())
    # MaxQuant's id and MZmine's row ID number the rows of one export, of which some may have been filtered out since.
    return _names_ids(name) and not name.startswith("#") and numbers.min() > max(len(cells), _ROWS_STUDIED)


def chosen_features(matrix: SampleMatrix, settings: ReadSettings) -> SampleMatrix:
    """The matrix without what the user leaves out, and without what is no feature."""
    matrix.notes += settings.sheet.notes if settings.sheet else ()
    if matrix.samples_in in ("long", None):
        matrix = _without_summary_samples(matrix, settings)
    samples = matrix.sample_names if matrix.samples_in == "columns" else []
    # One of the repeats of a name is left out by the name that it would get.
    in_full = distinct_names(matrix) if settings.drop else []
    known = [*samples, *matrix.other_names, *matrix.features, *in_full]
    for parameter in ("columns", "drop", "keep"):
        offered = [*known, *matrix.sample_names] if parameter == "keep" else known
        require_matches(offered, getattr(settings, parameter), parameter)
    if in_full:
        dropped = set(settings.drop) - set(matrix.features)
        matrix = matrix.of_features(np.array([name not in dropped for name in in_full], bool))
    if settings.features:
        matrix = matrix.of_features(settings.wanted(matrix.features))
    elif matrix.samples_in == "columns":
        matrix = matrix.of_features(~matching(matrix.features, settings.drop))
    else:
        matrix = matrix.of_features(settings.chosen(matrix.features))
    names = matrix.features
    flags = [*matrix.flags, *_flags_by_name(names)]
    if not settings.features:
        flags += [_summaries(matrix, flags), *nested_rows(names, settings.rank, matrix.format)]
    protected = _protected(names, flags, settings)
    kept = np.ones(len(names), bool)
    for flag in flags:
        marked = flag.marked & ~protected & kept
        way_out = f" {option('keep')} makes one a feature." if flag.overridable else ""
        matrix.notes += left_out((names[one] for one in np.flatnonzero(marked)), flag.noun, flag.reason, way_out)
        kept &= ~marked
    matrix = matrix.of_features(kept)
    matrix.notes += _doubts_of_dates(matrix.features)
    return matrix


def _without_summary_samples(matrix: SampleMatrix, settings: ReadSettings) -> SampleMatrix:
    """A wide table has lost its own by now, before they could be mistaken for measures."""
    names, annotations = matrix.sample_names, matrix.annotations
    has_labels = list(annotations.columns).count(settings.outcome) == 1
    labels = annotations[settings.outcome].tolist() if has_labels else None
    found = summary_samples(names, lambda: block(matrix.stored, matrix.rows, spread_over(matrix.columns)), labels)
    found = unclaimed(found, names, settings)
    matrix.notes += notes_on_summaries(names, found, "name")
    return matrix.of_samples(~found) if found.any() else matrix


def _summaries(matrix: SampleMatrix, flags: list[Flag]) -> Flag:
    """A total may be of all the features, or only of those that no flag marks."""
    found = summary_features(matrix.features, lambda: block(matrix.stored, spread_over(matrix.rows), matrix.columns))
    is_plain = ~np.any([flag.marked for flag in flags], axis=0)
    if not is_plain.all():
        plain = matrix.of_features(is_plain)
        found[is_plain] |= summary_features(
            plain.features, lambda: block(plain.stored, spread_over(plain.rows), plain.columns)
        )
    return Flag(found, "name", " of a total or another summary of the features")


def _protected(names: list[str], flags: list[Flag], settings: ReadSettings) -> np.ndarray:
    """What the user keeps. A model's feature is kept too, unless an unmarked one has its name."""
    if not settings.features:
        return matching(names, settings.keep)
    unmarked = set(compress(names, ~np.any([np.zeros(len(names)), *(flag.marked for flag in flags)], axis=0)))
    return np.array([name not in unmarked for name in names], bool)


def _flags_by_name(names: list[str]) -> list[Flag]:
    # One search for all the kinds takes about half as long as one for each.
    found = np.flatnonzero(vocabulary.are(_NO_FEATURE, names))
    flags = []
    for kind, pattern in _KINDS_BY_NAME.items():
        marked = np.zeros(len(names), bool)
        marked[found] = vocabulary.are(re.compile(pattern), (names[position] for position in found))
        flags.append(Flag(marked, "name", f" of a {kind}"))
    return flags


def _doubts_of_dates(names: list[str]) -> list[Finding]:
    dated = list(filter(_DATE.fullmatch, names))
    day_numbers = list(filter(_DAY_NUMBER.fullmatch, names))
    if day_numbers and sum(map(str.isdecimal, names)) == len(day_numbers) < len(names) / 2:
        dated += day_numbers
    if not dated or len(dated) == len(names):
        return []
    found = (
        f"{counted(len(dated), 'feature')} with a date for a name: {some(dated)}. Excel turns gene symbols such as "
        "MARCH1 and SEPT2 into dates."
    )
    ways = f"Restore them from the original file, or name the features by another column with {option('feature_id')}."
    return [Finding(Code.DATE_NAMES, Action.DOUBTED, found, ways, features=tuple(dated))]


def without_sheet_columns(matrix: SampleMatrix, described: pd.Index, settings: ReadSettings) -> SampleMatrix:
    """A column that the sample sheet has too describes the samples."""
    listed = set(described)
    both = np.fromiter((name in listed for name in matrix.features), bool) & ~matching(matrix.features, settings.keep)
    if settings.features or not both.any():
        return matrix
    matrix.notes.append(
        f"Left out {some(compress(matrix.features, both), 10)}, which the sample sheet has too. "
        f"{option('keep')} makes one a feature."
    )
    return matrix.of_features(~both)


def is_bookkeeping(names: Sequence[str], values: np.ndarray) -> np.ndarray:
    """Which columns hold IDs, batches or the like. `values` has a row for each sample."""
    found = counts_up(values)
    for column in np.flatnonzero(vocabulary.are(vocabulary.BOOKKEEPING, names)).tolist():
        found[column] |= _is_as_named(names[column], values[:, column])
    tags = np.flatnonzero(_are_binary(values[:_FEWEST_TO_COUNT]))
    tags = tags[vocabulary.are(vocabulary.QUALITY_TAG, (names[column] for column in tags.tolist()))]
    # In a table of what is present, a substance of such a name is a feature like the others.
    if len(tags) and not _are_binary(values[:, -_ROWS_STUDIED:]).all():
        found[tags] |= _are_binary(values[:, tags])
    return found


def _are_binary(values: np.ndarray) -> np.ndarray:
    return ((values == 0) | (values == 1) | np.isnan(values)).all(axis=0)


def _is_as_named(name: str, values: np.ndarray) -> bool:
    """Whether the values bear the name out. The fly has genes called run and row, whose counts scatter."""
    distinct = np.unique(values[np.isfinite(values)])
    are_whole = len(distinct) > 0 and bool((distinct % 1 == 0).all())
    if vocabulary.RUN.fullmatch(name):
        is_sorted = len(values) >= _FEWEST_TO_COUNT and (np.diff(values) >= 0).all()
        are_neighbours = (distinct >= 1).all() and (np.diff(distinct) == 1).all()
        return are_whole and bool(is_sorted or are_neighbours)
    if vocabulary.CLASS.fullmatch(name):
        # mothur's label is the distance at which it clustered, such as 0.03.
        is_constant = len(distinct) == 1
        return is_constant or (are_whole and len(distinct) < len(values) and np.abs(distinct).max() <= len(values))
    return True


def counts_up(values: np.ndarray) -> np.ndarray:
    if len(values) < _FEWEST_TO_COUNT:
        return np.zeros(values.shape[1], bool)
    with np.errstate(invalid="ignore"):  # a value may be infinite
        found = values[1] - values[0] == 1
        found[found] = (np.diff(values[:, found], axis=0) == 1).all(axis=0)
    return found
