"""From a grid to an assay: which cells are features, and which only describe."""

import re
from collections.abc import Collection
from dataclasses import replace

import numpy as np
import pandas as pd

from arise_jax.errors import InputError, option
from arise_jax.io.assay import Assay, ReadOptions, matching
from arise_jax.io.grid import MAXQUANT_COLUMN, Grid
from arise_jax.io.numbers import Numbers, parse_numbers
from arise_jax.wording import counted, some

# Whole names only: ID1 and SAMP are genes.
_ID_NAME = re.compile(
    r"|(sample|patient|subject|case|participant|donor)s?[ _.-]?(id|name|no|number)?|id|.+[ _.]id", re.I
)
PATIENT_NAME = re.compile(r"(patient|subject|case|participant|donor)s?[ _.-]?(id|name|no|number)?", re.I)
_BOOKKEEPING_NAME = re.compile(
    r"unnamed: \d+|index|idx|row|batch|plate|run|replicate|(run|injection)?.?order|(grand )?totals?|sum"
    # What HTSeq and STAR could not assign to a gene.
    r"|__(no_feature|ambiguous|too_low_aqual|not_aligned|alignment_not_unique)"
    r"|n_(unmapped|multimapping|nofeature|ambiguous)",
    re.I,
)
_ANNOTATION_NAME = re.compile(r"chr|start|end|strand|(gene.?)?length|entrez.*|m/?z|rt|retention.time|total", re.I)
_MAXQUANT_FLAGS = ("Reverse", "Potential contaminant", "Contaminant", "Only identified by site")


def is_maxquant(grid: Grid) -> bool:
    return MAXQUANT_COLUMN in grid.cells[0].tolist()


def samples_as_rows(grid: Grid, options: ReadOptions, reserved: Collection[str], ids: int | None) -> Assay:
    """`reserved` are the names of columns that are never features, and `ids` is the column of sample IDs if known."""
    names = grid.cells[0].tolist()
    chosen = matching(names, options.columns, "columns") | (not options.columns)
    dropped, kept = matching(names, options.drop, "drop"), matching(names, options.keep, "keep")
    if options.features:
        chosen = kept = options.wanted(names)
    is_reserved = np.array([name in reserved or column == ids for column, name in enumerate(names)])
    others = np.flatnonzero(chosen & ~dropped & ~is_reserved)
    numbers = _numbers(grid, others, options)
    text = numbers.is_word.any(axis=0) & np.isnan(numbers.values).all(axis=0) & ~kept[others]
    bookkeeping = _bookkeeping([names[column] for column in others], numbers) & ~kept[others] & ~text
    features = ~text & ~bookkeeping
    _refuse_words(grid, others[features], numbers.is_word[:, features])

    described = np.setdiff1d(np.arange(len(names)), others[features])
    if ids is None:
        ids = _likely_ids(grid, [column for column in described if not (dropped | is_reserved)[column]])
    for which, kind, way_out in [
        (text, "text", ""),
        (bookkeeping, "ID or bookkeeping", f" {option('keep')} makes one a feature."),
    ]:
        left = [names[column] for column in others[which] if column != ids]
        if left:
            grid.notes.append(f"Left out {counted(len(left), f'{kind} column')}: {some(left, 10)}.{way_out}")
    annotations = pd.DataFrame(
        grid.cells[1:, described].astype(object), columns=[names[i] for i in described], dtype=object
    )
    samples = None if ids is None else grid.cells[1:, ids].tolist()
    return Assay(
        numbers.values[:, features],
        [names[i] for i in others[features]],
        samples,
        annotations,
        grid.places[1:],
        grid.notes,
    )


def samples_as_columns(
    grid: Grid, options: ReadOptions, reserved: Collection[str], known: Collection[str] = ()
) -> Assay:
    """The first column names the features. `known` are names of samples, which are never taken for annotations."""
    grid = _without_maxquant_flags(grid, options)
    names, rows = grid.cells[0].tolist(), grid.cells[1:, 0].tolist()
    dropped = matching([*names, *rows], options.drop, "drop")
    chosen = (matching(names, options.columns, "columns") | (not options.columns)) & ~dropped[: len(names)]
    body = np.flatnonzero(~dropped[len(names) :]) + 1
    first = 0
    # A leading column that only counts the rows is R's or pandas's index, and the next one has the names.
    if (
        len(rows) > 5
        and rows in ([str(i + start) for i in range(len(rows))] for start in (0, 1))
        and _is_text(grid, 1, options)
    ):
        first = 1
    candidates = [column for column in np.flatnonzero(chosen).tolist() if column > first]
    annotating = [
        column for column in candidates
        if names[column] not in known and (_ANNOTATION_NAME.fullmatch(names[column]) or _is_text(grid, column, options))
    ]  # fmt: skip
    if annotating:
        grid.notes.append(
            f"Left out {counted(len(annotating), 'annotation column')}: {some((names[i] for i in annotating), 10)}."
        )
    columns = [first, *(column for column in candidates if column not in annotating)]
    turned = grid.part(np.r_[0, body], np.array(columns)).transposed()
    return samples_as_rows(turned, replace(options, columns=(), drop=()), reserved, 0)


def with_names_first(grid: Grid, options: ReadOptions) -> Grid:
    """For samples in columns, when the first is headed by a sample: the features' names must be elsewhere."""
    order = sorted(range(grid.cells.shape[1]), key=lambda column: not _is_text(grid, column, options))
    if not _is_text(grid, order[0], options):
        raise InputError(
            f"The first column holds the sample {grid.cells[0, 0]!r}, and no column names the features. "
            "Add their names as the first column."
        )
    return grid.part(np.arange(len(grid.cells)), np.array(order))


def _numbers(grid: Grid, columns: np.ndarray, options: ReadOptions) -> Numbers:
    return parse_numbers(
        grid.cells[1:, columns], delimiter=grid.delimiter, decimal=options.decimal, missing=options.missing
    )


def _is_text(grid: Grid, column: int, options: ReadOptions) -> bool:
    """Mostly words. A sample with a few is a mistake, to be reported later."""
    numbers = parse_numbers(grid.cells[1:2000, [column]], delimiter="", decimal=".", missing=options.missing)
    has_letters = np.array([any(map(str.isalpha, cell)) or cell == "+" for cell in grid.cells[1:2000, column].tolist()])
    words = (numbers.is_word[:, 0] & has_letters).sum()
    return bool(words > 0.9 * (numbers.is_word.sum() + (~np.isnan(numbers.values)).sum()))


def _without_maxquant_flags(grid: Grid, options: ReadOptions) -> Grid:
    if not is_maxquant(grid):
        return grid
    if not options.columns:
        raise InputError(
            "A MaxQuant table has several measures of each sample. Choose one, as with "
            f"{option('columns', 'LFQ intensity *')}, and probably add {option('zeros_missing')}."
        )
    flagged = (grid.cells[:, np.isin(grid.cells[0].tolist(), _MAXQUANT_FLAGS)] == "+").any(axis=1)
    grid.notes.append(
        f"Left out {counted(int(flagged.sum()), 'row')} flagged as decoy, contaminant or only identified by site."
    )
    return grid.part(np.flatnonzero(~flagged), np.arange(grid.cells.shape[1]))


def _bookkeeping(names: list[str], numbers: Numbers) -> np.ndarray:
    """Columns named like an ID, and those that count the rows. In a file sorted by class they would win."""
    named = [bool(_ID_NAME.fullmatch(name) or _BOOKKEEPING_NAME.fullmatch(name)) for name in names]
    counting = (np.diff(numbers.values, axis=0) == 1).all(axis=0) & (len(numbers.values) > 5)
    return np.array(named, bool) | counting


def _likely_ids(grid: Grid, columns: list[int]) -> int | None:
    """The first column that is named like an ID; or else the first of text in which no two cells are alike."""
    names = grid.cells[0].tolist()
    named = [column for column in columns if names[column] and _ID_NAME.fullmatch(names[column])]
    distinct = [column for column in columns if len(set(grid.cells[:, column].tolist())) == len(grid.cells)]
    # A patient may well have several samples, whereas a repeated sample is a mistake to report.
    of_samples = [column for column in named if not PATIENT_NAME.fullmatch(names[column])]
    return next(iter([*(c for c in named if c in distinct), *of_samples, *distinct, *named]), None)


def _refuse_words(grid: Grid, columns: np.ndarray, is_word: np.ndarray) -> None:
    if is_word.any():
        row, column = np.argwhere(is_word)[0]
        name, word = grid.cells[0, columns[column]], grid.cells[row + 1, columns[column]]
        raise InputError(
            f"Feature {name!r} must hold numbers, but has {word!r} on {grid.places[row + 1]} "
            f"({counted(int(is_word.sum()), 'such cell')} in all). Correct it, read it as missing with "
            f"{option('missing', word)}, or leave the feature out with {option('drop', name)}."
        )
