"""Columns that hold a survival time with its event, or a quantity."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from arise_jax.io.samples.labels import covariate, is_unknown
from arise_jax.support.errors import InputError, option
from arise_jax.support.wording import counted, some

# cBioPortal puts the code before its own word, as in "1:DECEASED" and "0:DiseaseFree".
_EVENT = re.compile(r"1([.,]0+)?|1:.+|true|t|yes|y|dead|deceased|died|death|event|relapsed?|recurred|progressed")
_NO_EVENT = re.compile(r"0([.,]0+)?|0:.+|false|f|no|n|alive|living|censored|no event|disease ?free")
_ONE_OR_TWO = re.compile(r"[12]([.,]0+)?")
_ABOUT_CENSORING = re.compile(r"censor|cnsr|alive|living|survived", re.IGNORECASE)
_WORD_WITH_OWN_MEANING = re.compile(r"[01]:.+|[a-z ]{4,}(?<!true)(?<!false)")


def quantity(cells: pd.Series, places: list[str], decimal: str | None, parameter: str) -> pd.Series:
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


def events(cells: pd.Series, places: list[str], event_values: Sequence[str]) -> np.ndarray:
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
