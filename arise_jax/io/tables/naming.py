"""What the features are called: which column names them, or which row above the header."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from arise_jax.io.cells import vocabulary
from arise_jax.io.cells.numbers import is_number
from arise_jax.io.settings import ReadSettings, matching
from arise_jax.io.tables.layout import Table
from arise_jax.support.errors import InputError, option
from arise_jax.support.findings import Note
from arise_jax.support.wording import counted, some

UNNAMED = "unnamed"
# The fly has genes called na and nan, so this list is short.
_BLANKS = frozenset({"", "NA", "N/A", "#N/A", "---", "-"})
_ROWS_STUDIED = 2000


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


def with_repeats_numbered(names: list[str], notes: list[Note]) -> list[str]:
    """Number the repeats of a name, since gene symbols often repeat."""
    taken = set(names)
    if len(taken) == len(names):
        return names
    counts = Counter(names)
    numbers: Counter[str] = Counter()
    renamed = []
    for name in names:
        new = name
        while counts[name] > 1 and new in taken:
            numbers[name] += 1
            new = f"{name} ({numbers[name]})"
        taken.add(new)
        renamed.append(new)
    notes.append(f"Numbered the features of {counted(len(numbers), 'repeated name')} in order: {some(numbers)}.")
    return renamed
