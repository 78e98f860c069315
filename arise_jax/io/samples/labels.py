"""Columns that describe the samples: classes, patients, batches and covariates."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from difflib import get_close_matches

import numpy as np
import pandas as pd

from arise_jax.io.cells.numbers import MISSING_LABEL, decimal_mark, parse_numbers
from arise_jax.io.cells.vocabulary import are
from arise_jax.io.tables.matrix import SampleMatrix
from arise_jax.support.errors import InputError, option
from arise_jax.support.wording import counted, some


def text_column(matrix: SampleMatrix, name: str, parameter: str) -> pd.Series:
    names = matrix.annotations.columns.tolist()
    own_name = name if name in names else matrix.aliases.get(name, name)
    if names.count(own_name) > 1:
        raise InputError(
            f"{names.count(own_name)} columns are named {name!r}. Rename all but the one meant by {option(parameter)}."
        )
    if own_name not in names:
        raise _no_column(matrix, name, parameter)
    cells = matrix.annotations[own_name].tolist()
    _require_unmerged(name, cells)
    return pd.Series([" ".join(cell.split()) for cell in cells], dtype=object, name=name)


def _no_column(matrix: SampleMatrix, name: str, parameter: str) -> InputError:
    names = matrix.annotations.columns.tolist()
    numbered = [one for one in names if re.fullmatch(rf"{re.escape(name)} \(\d+\)", one)]
    if numbered:
        choices = " or ".join(f"{one!r} ({some(matrix.annotations[one].unique(), 3)})" for one in numbered)
        return InputError(f"The file has {name!r} more than once. For {option(parameter)}, choose {choices}.")
    known = [*names, *matrix.features[:5000]]
    close = [one for one in known if one.lower() == name.lower()] or get_close_matches(name, known)
    hint = f"Did you mean {some(close)}?" if close else f"There are {some(known, 12)}."
    return InputError(f"There is no column {name!r} for {option(parameter)}. {hint}")


def is_unknown(cells: Iterable[str]) -> np.ndarray:
    return are(MISSING_LABEL, cells)


def _require_unmerged(name: str, cells: list[str]) -> None:
    """Doubled and non-breaking spaces are slips. But a tab or a line break may be all that tells two values apart."""
    spellings: dict[str, dict[str, str]] = defaultdict(dict)
    for cell in cells:
        with_breaks = re.sub(r"[^\S\t\n\r\v\f]+", " ", cell.strip())
        spellings[" ".join(cell.split())].setdefault(with_breaks, cell)
    for alike in spellings.values():
        if len(alike) > 1:
            raise InputError(
                f"{name!r} has values that differ only in tabs or line breaks: {some(alike.values())}. "
                "Write them alike if they are one, and otherwise give them different names."
            )


def labels_from_names(samples: list[str] | None, pattern: str) -> pd.Series:
    """What the pattern's first group matches in each name, or the whole match; empty where there is none."""
    if samples is None:
        raise InputError(f"{option('label_pattern')} needs the samples' names. Name their column with {option('id')}.")
    matches = [compile_pattern(pattern).search(name) for name in samples]
    if not any(matches):
        raise InputError(f"{option('label_pattern', pattern)} matches none of the samples' names: {some(samples)}.")
    return pd.Series(
        [(match[bool(match.groups())] or "") if match else "" for match in matches], dtype=object, name="label"
    )


def compile_pattern(pattern: str) -> re.Pattern[str]:
    try:
        return re.compile(pattern)
    except re.error as error:
        raise InputError(
            f"{option('label_pattern', pattern)} is not a regular expression: {error}. Try '(tumour|normal)'."
        ) from error


def check_spelling(labels: pd.Series) -> None:
    spellings = labels[~is_unknown(labels)].drop_duplicates()
    alike = spellings[spellings.map(_meaning).duplicated(keep=False)]
    if len(alike):
        raise InputError(
            f"{labels.name!r} has values that differ only in spelling: {some(alike)}. Write each in one way."
        )


def _meaning(label: str) -> str:
    """Without letter case, wide letters, invisible characters, a final full stop, or the zeros of 1.0."""
    plain = unicodedata.normalize("NFKC", label).casefold()
    visible = "".join(letter for letter in plain if unicodedata.category(letter) != "Cf")
    return re.sub(r"^(-?\d+)[.,]0+$", r"\1", visible).removesuffix(".")


def categories(labels: pd.Series, places: list[str], way_out: str = "") -> pd.Series:
    blank = np.flatnonzero(is_unknown(labels))
    if len(blank):
        written = labels.iloc[blank[0]]
        raise InputError(
            f"{labels.name!r} is missing for {counted(len(blank), 'sample')}, first on {places[blank[0]]}"
            + (f" ({written!r})" if written else "")
            + f". Fill those in, or leave them out with {option('drop_samples')}{way_out}."
        )
    again = labels == labels.name
    if again.sum() == 1:
        raise InputError(f"The header is repeated on {places[again.argmax()]}. Remove it there.")
    check_spelling(labels)
    # Whole numbers sort as numbers, so that the panel is the one that the same file gives through pandas.
    return labels.astype(np.int64) if labels.str.fullmatch(r"0|-?[1-9][0-9]{0,17}").all() else labels


def covariate(cells: pd.Series, places: list[str], decimal: str | None) -> pd.Series:
    """Numbers if its cells are, and otherwise categories."""
    texts = cells.mask(is_unknown(cells), "").tolist()
    values, is_word = parse_numbers(texts, decimal_mark(texts, "", decimal))
    if not is_word.any():
        return pd.Series(values, name=cells.name)
    if is_word.sum() < (~np.isnan(values)).sum():
        row = is_word.argmax()
        raise InputError(
            f"The column {cells.name!r} holds numbers, but {cells.iloc[row]!r} on {places[row]}. Correct it."
        )
    return categories(cells, places)
