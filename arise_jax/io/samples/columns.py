"""The columns that describe the samples: their outcome, patients, batches and covariates."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from arise_jax.io.cells.numbers import MISSING_LABEL, decimal_mark, parse_numbers
from arise_jax.io.cells.text import kind_of
from arise_jax.io.cells.vocabulary import are, composed
from arise_jax.io.makers.expression import read_cls
from arise_jax.io.settings import ReadSettings, compile_pattern, name_of, names_of
from arise_jax.io.tables.matrix import SampleMatrix
from arise_jax.support.messages import InputError, counted, option, some

# cBioPortal puts the code before its own word, as in "1:DECEASED" and "0:DiseaseFree".
_EVENT = re.compile(r"1([.,]0+)?|1:.+|true|t|yes|y|dead|deceased|died|death|event|relapsed?|recurred|progressed")
_NO_EVENT = re.compile(r"0([.,]0+)?|0:.+|false|f|no|n|alive|living|censored|no event|disease ?free")
_ONE_OR_TWO = re.compile(r"[12]([.,]0+)?")
_ABOUT_CENSORING = re.compile(r"censor|cnsr|alive|living|survived", re.IGNORECASE)
_WORD_WITH_OWN_MEANING = re.compile(r"[01]:.+|[a-z ]{4,}(?<!true)(?<!false)")


@dataclass(frozen=True)
class OutcomeColumns:
    """Where the user says that the outcome is, by the parameters of `read_data`. It may be nowhere."""

    label: str | None
    label_pattern: str | None
    time: str | None
    event: str | None
    event_values: Sequence[str]
    value: str | None

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> Self:
        label, time, event, value = (name_of(given[key]) for key in ("label", "time", "event", "value"))
        pattern = given["label_pattern"] and composed(given["label_pattern"])
        return cls(label, pattern, time, event, names_of(given["event_values"]), value)

    def __post_init__(self) -> None:
        ways = {"label": self.label, "label_pattern": self.label_pattern, "time": self.time, "value": self.value}
        given = [option(parameter) for parameter, name in ways.items() if name]
        if len(given) > 1:
            raise InputError(f"Give {given[0]} or {given[1]}, not both.")
        if bool(self.time) != bool(self.event) or (self.time and self.time == self.event):
            raise InputError(
                f"Survival needs two columns: {option('time')}, and {option('event')} for whether the event happened "
                "then."
            )
        if self.event_values and not self.event:
            raise InputError(f"{option('event_values')} needs {option('event')}, the column in which to look for it.")

    def added_to(self, settings: ReadSettings, *others: str | None) -> ReadSettings:
        """The settings, told of these columns and of the `others` that describe the samples."""
        reserved = set(filter(None, [self.label, self.time, self.event, self.value, *others]))
        outcome = self.label or self.time or self.value
        return replace(settings, outcome=outcome, label_pattern=self.label_pattern, reserved=reserved)

    def labels(self, matrix: SampleMatrix, samples: str | Path | None) -> pd.Series | None:
        """The classes as text, with the missing ones still among them."""
        if samples is not None and is_cls(samples):
            labels = read_cls(Path(samples))
            if len(labels) != len(matrix.rows):
                raise InputError(
                    f"{Path(samples).name} has {len(labels)} labels, but the matrix has {len(matrix.rows)} samples."
                )
            return pd.Series(labels, dtype=object, name=self.label or "class")
        if self.label_pattern:
            return labels_from_names(matrix.samples, self.label_pattern)
        return text_column(matrix, self.label, "label") if self.label else None

    def cells(self, matrix: SampleMatrix) -> list[pd.Series]:
        """The text of the columns that `numbers` reads."""
        named = {"event": self.event, "time": self.time, "value": self.value}
        return [text_column(matrix, name, parameter) for parameter, name in named.items() if name]

    def numbers(self, matrix: SampleMatrix, decimal: str | None) -> pd.Series | pd.DataFrame | None:
        """The quantity, or the event and the time."""
        if self.value:
            [values] = self.cells(matrix)
            return _quantity(values, matrix.places, decimal, "value").set_axis(matrix.index)
        if self.time:
            events, times = self.cells(matrix)
            had_event = _events(events, matrix.places, self.event_values)
            durations = _quantity(times, matrix.places, decimal, "time").to_numpy()
            return pd.DataFrame({self.event: had_event, self.time: durations}, matrix.index)
        return None


def is_cls(samples: str | Path | None) -> bool:
    return samples is not None and kind_of(Path(samples)) == ".cls"


def _quantity(cells: pd.Series, places: list[str], decimal: str | None, parameter: str) -> pd.Series:
    """A column that must hold a number for every sample."""
    _require_known(cells, places, is_unknown(cells))
    numbers = covariate(cells, places, decimal)
    if numbers.dtype != np.float64:
        raise InputError(
            f"{option(parameter)} needs numbers, but {cells.name!r} holds {some(cells.unique())}. "
            f"For classes, use {option('label')}."
        )
    _require_known(cells, places, ~np.isfinite(numbers.to_numpy()))
    return numbers


def _events(cells: pd.Series, places: list[str], event_values: Sequence[str]) -> np.ndarray:
    """Whether each sample had the event. `event_values` are the spellings that the user says mean so."""
    _require_known(cells, places, is_unknown(cells))
    spellings = cells.str.casefold()
    if event_values:
        return _named_events(cells, spellings, event_values)
    way_out = f"Name the value that means the event with {option('event_values')}"
    had_event, had_none = spellings.str.fullmatch(_EVENT), spellings.str.fullmatch(_NO_EVENT)
    if spellings.str.fullmatch(_ONE_OR_TWO).all() and not had_event.all():
        raise InputError(
            f"{cells.name!r} holds 1 and 2. In R, 1 is censored and 2 is the event, but other programs differ. "
            f"{way_out}, as in {option('event_values', '2')}."
        )
    if not (had_event | had_none).all():
        raise InputError(
            f"It is not clear which values of {cells.name!r} mean that the event happened: "
            f"{some(cells.unique(), 10)}. {way_out}. All other values then count as censored."
        )
    if _ABOUT_CENSORING.search(str(cells.name)) and not spellings.str.fullmatch(_WORD_WITH_OWN_MEANING).all():
        raise InputError(
            f"In a column named {cells.name!r}, {some(cells[had_event].unique()) or '1'} could mean the event or its "
            f"absence. {way_out}."
        )
    return had_event.to_numpy(bool)


def _named_events(cells: pd.Series, spellings: pd.Series, event_values: Sequence[str]) -> np.ndarray:
    # A spreadsheet may have written 2 as 2.0.
    meanings = spellings.str.replace(r"^(\d+)[.,]0+$", r"\1", regex=True)
    had_event = np.zeros(len(cells), bool)
    for value in event_values:
        wanted = value.strip().casefold()
        matches = ((spellings == wanted) | (meanings == wanted)).to_numpy()
        if not matches.any():
            raise InputError(
                f"{option('event_values', value)} is not among the values of {cells.name!r}: "
                f"{some(cells.unique(), 10)}."
            )
        had_event |= matches
    return had_event


def _require_known(cells: pd.Series, places: list[str], unknown: np.ndarray) -> None:
    if unknown.any():
        raise InputError(
            f"{cells.name!r} is missing for {counted(int(unknown.sum()), 'sample')}, first on "
            f"{places[unknown.argmax()]}. Fill those in, or leave them out with {option('drop_unknown')}."
        )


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
