"""The outcome as the files have it: labels, a quantity, or a survival time with its event."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from arise_jax.io.cells.text import kind_of
from arise_jax.io.cells.vocabulary import composed
from arise_jax.io.makers.expression import read_cls
from arise_jax.io.samples.labels import covariate, is_unknown, labels_from_names, text_column
from arise_jax.io.settings import ReadSettings, name_of, names_of
from arise_jax.io.tables.matrix import SampleMatrix
from arise_jax.support.errors import InputError, option
from arise_jax.support.wording import counted, some

# cBioPortal puts the code before its own word, as in "1:DECEASED" and "0:DiseaseFree".
_EVENT = re.compile(r"1([.,]0+)?|1:.+|true|t|yes|y|dead|deceased|died|death|event|relapsed?|recurred|progressed")
_NO_EVENT = re.compile(r"0([.,]0+)?|0:.+|false|f|no|n|alive|living|censored|no event|disease ?free")
_ONE_OR_TWO = re.compile(r"[12]([.,]0+)?")
_ABOUT_CENSORING = re.compile(r"censor|cnsr|alive|living|survived", re.IGNORECASE)
_WORD_WITH_OWN_MEANING = re.compile(r"[01]:.+|[a-z ]{4,}(?<!true)(?<!false)")


@dataclass
class OutcomeColumns:
    """Where the user says that the outcome is, by the parameters of `read_data`. It may be nowhere."""

    label: str | None
    label_pattern: str | None
    time: str | None
    event: str | None
    event_values: Sequence[str]
    value: str | None

    def __post_init__(self) -> None:
        self.label, self.time, self.event, self.value = map(name_of, (self.label, self.time, self.event, self.value))
        self.label_pattern = self.label_pattern and composed(self.label_pattern)
        self.event_values = names_of(self.event_values)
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
