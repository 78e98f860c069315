"""A table with a label column: which columns are features, and which are not."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from fnmatch import fnmatchcase
from pathlib import Path

import numpy as np
import pandas as pd

from arise_jax.core.wording import counted, some
from arise_jax.io.grid import Grid, read_grid
from arise_jax.io.numbers import MISSING_LABELS, Numbers, parse_numbers

# Whole names only: ID1 and SAMP are genes.
_ID_NAME = re.compile(r"(sample|patient|subject|case|participant|donor)[ _.-]?(id|name|no|number)?|id|.+[ _.]id", re.I)
_BOOKKEEPING_NAME = re.compile(r"|unnamed: \d+|index|idx|row|batch|plate|run|replicate|(run|injection)?.?order", re.I)


@dataclass(frozen=True)
class LabelledTable:
    """`notes` say what was read and what was left out."""

    X: pd.DataFrame
    y: pd.Series
    groups: pd.Series | None
    notes: list[str]


def read_labelled(
    path: Path,
    label: str,
    *,
    group: str | None = None,
    drop: Sequence[str] = (),
    keep: Sequence[str] = (),
    missing: Sequence[str] = (),
    decimal: str | None = None,
) -> LabelledTable:
    """Read a CSV or TSV file. `drop` and `keep` are column names or shell patterns; `missing` are more spellings."""
    grid, label = read_grid(path), label.strip()
    if label not in grid.cells[0].tolist() and label in grid.cells[1:, 0].tolist():
        grid = grid.transposed()
        grid.notes.append(f"Read the samples from columns, since {label!r} names a row.")
    names = grid.cells[0].tolist()
    y = _labels(grid, label, "--label")
    groups = None if group is None else _labels(grid, group.strip(), "--group")
    dropped, kept = _matching(names, drop, "--drop"), _matching(names, keep, "--keep")
    others = np.flatnonzero(~dropped & ~np.isin(names, [label, *([] if groups is None else [groups.name])]))
    numbers = parse_numbers(grid.cells[1:, others], delimiter=grid.delimiter, decimal=decimal, missing=missing)

    has_numbers, has_words = ~np.isnan(numbers.values).all(axis=0), numbers.is_word.any(axis=0)
    text = has_words & ~has_numbers & ~kept[others]
    bookkeeping = _bookkeeping([names[column] for column in others], numbers) & ~kept[others] & ~text
    if len(others) and (text[0] or bookkeeping[0]) and groups is None:
        _note_repeated_ids(grid, others[0])
    features = ~text & ~bookkeeping
    _refuse_words(grid, others[features], numbers.is_word[:, features])
    if not features.any():
        raise ValueError(f"{path.name} has no column of numbers beside {label!r}. Check its separator and header.")

    for which, kind, way_out in [
        (text, "text", ""),
        (bookkeeping, "ID or bookkeeping", " To use one as a feature, name it with --keep."),
    ]:
        if left := [names[column] for column in others[which]]:
            grid.notes.append(f"Left out {counted(len(left), f'{kind} column')}: {some(left, 10)}.{way_out}")
    X = pd.DataFrame(numbers.values[:, features], columns=_distinct([names[i] for i in others[features]], grid.notes))
    return LabelledTable(X, y, groups, [_description(X, y), *grid.notes])


def _labels(grid: Grid, name: str, option: str) -> pd.Series:
    names = grid.cells[0].tolist()
    if names.count(name) > 1:
        raise ValueError(f"{names.count(name)} columns are named {name!r}. Rename all but the one meant by {option}.")
    if name not in names:
        close = [one for one in names if one.lower() == name.lower()] or get_close_matches(name, names[:5000])
        hint = f"Did you mean {some(close)}?" if close else f"The header, on {grid.places[0]}, has {some(names, 8)}."
        raise ValueError(f"There is no column {name!r} for {option}. {hint}")
    labels = pd.Series([" ".join(cell.split()) for cell in grid.cells[1:, names.index(name)]], dtype=object, name=name)
    if len(blank := np.flatnonzero(labels.isin(MISSING_LABELS))):
        raise ValueError(
            f"{name!r} is missing for {counted(len(blank), 'sample')}, first on {grid.places[blank[0] + 1]}. "
            "Fill those in, or remove the samples."
        )
    if (again := labels == name).any():
        raise ValueError(f"The header is repeated on {grid.places[again.argmax() + 1]}. Remove it there.")
    spellings = labels.drop_duplicates()
    meanings = spellings.str.casefold().str.replace(r"^(-?\d+)[.,]0+$", r"\1", regex=True)
    if len(alike := spellings[meanings.duplicated(keep=False)]):
        raise ValueError(f"{name!r} has values that differ only in spelling: {some(alike)}. Write each in one way.")
    # Whole numbers sort as numbers, so that the panel is the one that the same file gives through pandas.
    return labels.astype(np.int64) if labels.str.fullmatch(r"0|-?[1-9][0-9]{0,17}").all() else labels


def _matching(names: list[str], patterns: Sequence[str], option: str) -> np.ndarray:
    found = np.zeros(len(names), bool)
    for pattern in patterns:
        matches = [name == pattern if pattern in names else fnmatchcase(name, pattern) for name in names]
        if not any(matches):
            raise ValueError(f"{option} {pattern!r} matches no column. The header has {some(names, 8)}.")
        found |= matches
    return found


def _bookkeeping(names: list[str], numbers: Numbers) -> np.ndarray:
    """Columns named like an ID, and those that count the rows. In a file sorted by class they would win."""
    named = [bool(_ID_NAME.fullmatch(name) or _BOOKKEEPING_NAME.fullmatch(name)) for name in names]
    counting = (np.diff(numbers.values, axis=0) == 1).all(axis=0) & (len(numbers.values) > 5)
    return np.array(named, bool) | counting


def _note_repeated_ids(grid: Grid, column: int) -> None:
    name, *ids = grid.cells[:, column].tolist()
    if (not name or _ID_NAME.fullmatch(name)) and (repeated := [one for one, n in Counter(ids).items() if n > 1]):
        grid.notes.append(
            f"Column {name!r} repeats {some(repeated)}. If rows come from one patient, name that column with --group."
        )


def _refuse_words(grid: Grid, columns: np.ndarray, is_word: np.ndarray) -> None:
    if is_word.any():
        row, column = np.argwhere(is_word)[0]
        name, word = grid.cells[0, columns[column]], grid.cells[row + 1, columns[column]]
        raise ValueError(
            f"Column {name!r} must hold numbers, but has {word!r} on {grid.places[row + 1]} "
            f"({counted(int(is_word.sum()), 'such cell')} in all). Correct it, read it as missing with "
            f"--missing {word!r}, or leave the column out with --drop {name!r}."
        )


def _distinct(names: list[str], notes: list[str]) -> list[str]:
    """Number the repeats of a name, since gene symbols often repeat."""
    counts, taken, renamed = Counter(names), set(names), []
    numbers: Counter[str] = Counter()
    for name in names:
        new = name
        while counts[name] > 1 and new in taken:
            numbers[name] += 1
            new = f"{name} ({numbers[name]})"
        taken.add(new)
        renamed.append(new)
    if numbers:
        notes.append(f"Numbered the columns of {counted(len(numbers), 'repeated name')} in order: {some(numbers)}.")
    return renamed


def _description(X: pd.DataFrame, y: pd.Series) -> str:
    sizes = y.value_counts().sort_index()
    classes = ", ".join(f"{label}: {size}" for label, size in sizes.head(12).items()) + ", …" * (len(sizes) > 12)
    return (
        f"Read {counted(len(X), 'sample')}, {counted(X.shape[1], 'feature')}, {counted(len(sizes), 'class')} "
        f"({classes}) and {counted(int((~np.isfinite(X.to_numpy())).sum()), 'missing cell')}."
    )
