"""Follow-up as it is recorded: whether the event happened, and the time until then, from one column or several."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from difflib import SequenceMatcher

import numpy as np
import pandas as pd

from arise_jax.io.samples import dates
from arise_jax.io.samples.columns import (
    Gaps,
    Spellings,
    doubts_of_codes,
    has_column,
    is_unknown,
    meaning,
    quantity,
    text_column,
)
from arise_jax.io.samples.losses import Bands, bands_of_numbers, bands_of_values
from arise_jax.io.tables.matrix import SampleMatrix
from arise_jax.support.findings import Action, Code, Finding, Note
from arise_jax.support.messages import InputError, counted, option, some

_SYNONYMS = (
    re.compile(r"true|t|yes|y"),
    re.compile(r"dead|deceased|died|death|expired"),
    re.compile(r"relapsed?|recurred|recurrence"),
    re.compile(r"progressed|progression"),
)
# cBioPortal puts the code before its own word, as in "1:DECEASED" and "0:DiseaseFree".
_EVENT = re.compile("|".join([r"1|1:.+|event", *(words.pattern for words in _SYNONYMS)]))
_NO_EVENT = re.compile(
    r"0|0:.+|false|f|no|n|alive|living|censored|no (event|relapse|recurrence|progression)|disease ?free"
    r"|lost to follow.?up"
)
_UNKNOWN_STATUS = re.compile(r"|unk(nown)?|not known|no data|-?inf")
_CODE = re.compile(r"-?9+|-\d+")
_ABOUT_CENSORING = re.compile(r"censor|cnsr|alive|living|survived", re.IGNORECASE)
_WORD_WITH_OWN_MEANING = re.compile(r"[01]:.+|[a-z -]{4,}(?<!true)(?<!false)")
_ABOUT_LAST_CONTACT = re.compile(r"follow|contact|last.?(seen|known|visit|alive)|censor", re.IGNORECASE)
_ABOUT_EVENT = re.compile(r"death|died|event|relapse|recur|progress", re.IGNORECASE)
_NO_START = re.compile(rf"birth|born|dob|{_ABOUT_EVENT.pattern}|{_ABOUT_LAST_CONTACT.pattern}", re.IGNORECASE)
_UNIT = re.compile(r"(?<![a-z])(hour|day|week|month|year)s?(?![a-z])", re.IGNORECASE)
# Dates that have lost their format: the years 1968 to 2064 as a spreadsheet counts their days; 2022; and 202205.
_DAY_NUMBERS, _YEARS, _MONTHS = (25_000, 60_000), (1950, 2064), (195_001, 206_412)
_LEAST_DAY_NUMBER, _LARGEST_TIME = 10_000, 100_000


@dataclass(frozen=True)
class FollowUp:
    """The columns of survival, by the parameters of `read_data`. Of the `times`, the first with a value counts."""

    times: Sequence[str]
    event: str
    event_values: Sequence[str]
    start: str | None
    spellings: Spellings

    def __post_init__(self) -> None:
        if self.start in self.times:
            raise InputError(f"{option('start')} must be another column than {option('time')}.")
        units = {found[1].lower(): name for name in self.times if (found := _UNIT.search(name))}
        if len(units) > 1:
            raise InputError(f"The times {some(units.values())} are named for different units. Convert them to one.")

    def gaps(self, matrix: SampleMatrix) -> list[Gaps]:
        events, times = text_column(matrix, self.event, "event"), self._times(matrix)
        found = [Gaps(events, self._lack_status(events)), Gaps(times, self.spellings.lack_number(times))]
        if self.start:
            starts = text_column(matrix, self.start, "start")
            found.append(Gaps(starts, self.spellings.lack_number(starts)))
        return found

    def bands(self, matrix: SampleMatrix) -> Bands:
        events, *others = self.gaps(matrix)
        is_timed = ~np.any([one.unknown for one in others], axis=0)
        durations = np.full(len(is_timed), np.nan)
        # A fault in the times is reported later, and only if its sample is used.
        with suppress(InputError):
            durations[is_timed] = self._durations(matrix.of_samples(is_timed), [])
        return [bands_of_values(*events), bands_of_numbers(durations, self.times[0])]

    def read(self, matrix: SampleMatrix) -> pd.DataFrame:
        """The event and the time of samples that have both."""
        events = text_column(matrix, self.event, "event")
        had_event = self._had_event(events)
        if self.event_values:
            matrix.notes += _notes_on_censored(events, had_event)
        if len(self.times) > 1:
            counts = np.bincount(self._sources(matrix), minlength=len(self.times))
            sources = [f"{name!r} for {counted(int(n), 'sample')}" for name, n in zip(self.times, counts, strict=True)]
            matrix.notes.append(f"The time is {', or else '.join(sources)}.")
        durations = self._durations(matrix, matrix.notes)
        matrix.notes += [*self._doubts_of_censored(durations[~had_event]), *self._doubts_of_events(matrix, had_event)]
        return pd.DataFrame({self.event: had_event, self.times[0]: durations}, matrix.index)

    def _doubts_of_censored(self, durations: np.ndarray) -> Iterator[Finding]:
        """A time of death of 0 or −1 for the living would take them out of the study as surely as dropping them."""
        n_unfollowed = int((durations <= 0).sum())
        if n_unfollowed > max(2, len(durations) / 2):
            found = f"The time is 0 or less for {n_unfollowed} of the {len(durations)} samples without the event."
            yield Finding(Code.UNEVEN_LOSS, Action.STOPPED, found, "They need the time of their last contact there.")

    def _doubts_of_events(self, matrix: SampleMatrix, had_event: np.ndarray) -> Iterator[Finding]:
        """A last contact is often the last visit before the event, whose own time is in another column."""
        if not _ABOUT_LAST_CONTACT.search(self.times[0]):
            return
        times = self._times(matrix)
        for name, known in self._other_times(matrix, _ABOUT_EVENT).items():
            is_of_events = has_column(matrix, name) and not known[~had_event].any()
            if is_of_events and (text_column(matrix, name, "time") != times)[known].any():
                found = f"The events are timed by {self.times[0]!r}, but {name!r} gives other times for them."
                ways = f"If those are right, give {option('time', name)}, then {option('time', self.times[0])}."
                yield Finding(Code.UNCLEAR_EVENT, Action.DOUBTED, found, ways)

    def one_status(self, matrix: SampleMatrix) -> str | None:
        """If all samples of known status had the event, or none did, that in words."""
        events, unknown = self.gaps(matrix)[0]
        with suppress(InputError):
            if not unknown.all() and len(set(self._had_event(events[~unknown]))) == 1:
                return f"{self.event!r} is {some(events[~unknown].unique())} for all the others"
        return None

    def fuller_times(self, matrix: SampleMatrix) -> list[str] | None:
        """The `times` with another column, if one holds the last contact of the living or the time of the event."""
        events, times, *_ = self.gaps(matrix)
        is_timeless, had_event = times.unknown & ~events.unknown, np.zeros(len(times.cells), bool)
        if not is_timeless.any():
            return None
        with suppress(InputError):
            had_event[~events.unknown] = self._had_event(events.cells[~events.unknown])
        lacks_events = had_event[is_timeless].mean() > 0.5
        has_value = self._other_times(matrix, _ABOUT_EVENT if lacks_events else _ABOUT_LAST_CONTACT)
        fitting = [name for name, known in has_value.items() if known[is_timeless].mean() > 0.5]
        if lacks_events:
            fitting = [name for name in fitting if not has_value[name][~had_event & ~events.unknown].any()]
        if not fitting:
            return None
        best = max(fitting, key=lambda name: ("follow" in name.lower(), has_value[name].sum()))
        return [best, *self.times] if lacks_events else [*self.times, best]

    def _other_times(self, matrix: SampleMatrix, about: re.Pattern[str]) -> dict[str, np.ndarray]:
        """Which samples have a time in each column that is so named, and could be in the same units."""
        units = {unit.lower() for name in self.times for unit in _UNIT.findall(name)}
        are_dates = any(map(dates.is_date, self._times(matrix)))
        is_time = dates.is_date if are_dates else lambda cell: self.spellings.number(cell) >= 0
        found = {
            str(name): cells.map(is_time).to_numpy(bool)
            for name, cells in matrix.annotations.items()
            if about.search(str(name))
        }
        # In the matrix's own file, such a column has been taken for a feature.
        for name, column in zip(matrix.features, matrix.columns, strict=True):
            if about.search(name):
                found[name] = matrix.stored[matrix.rows, column] >= 0
        unused = [name for name in found if name not in (self.times[0], self.event, self.start)]
        return {name: found[name] for name in unused if len(units | set(_UNIT.findall(name.lower()))) <= 1}

    def _sources(self, matrix: SampleMatrix) -> np.ndarray:
        """For each sample, which of the `times` counts."""
        lacks = [self.spellings.lack_number(text_column(matrix, name, "time")) for name in self.times]
        return np.argmin(lacks, axis=0)

    def _times(self, matrix: SampleMatrix) -> pd.Series:
        cells = np.array([text_column(matrix, name, "time") for name in self.times], object)
        return pd.Series(cells[self._sources(matrix), np.arange(cells.shape[1])], dtype=object, name=self.times[0])

    def _durations(self, matrix: SampleMatrix, notes: list[Note]) -> np.ndarray:
        times = self._times(matrix)
        if self.start:
            return self._since(text_column(matrix, self.start, "start"), times, matrix.places, notes)
        if times.map(dates.is_date).mean() > 0.5:
            raise InputError(f"{times.name!r} holds dates, such as {times.iloc[0]}. {self._start_advice(matrix)}")
        durations = quantity(times, matrix.places, self.spellings.decimal, "time")
        could_be = [_DAY_NUMBERS, _YEARS, _MONTHS] if (durations % 1 == 0).all() else [_DAY_NUMBERS]
        if len(durations) > 2 and any(low <= durations.min() and durations.max() <= high for low, high in could_be):
            found = (
                f"{times.name!r} runs from {durations.min():g} to {durations.max():g}, as years or months of the "
                "calendar do, or dates that a spreadsheet shows as numbers."
            )
            notes.append(Finding(Code.DATES, Action.STOPPED, found, self._start_advice(matrix)))
        notes += doubts_of_codes(durations, self.times[0])
        return durations

    def _start_advice(self, matrix: SampleMatrix) -> str:
        unused = [(str(name), cells) for name, cells in matrix.annotations.items() if name not in self.times]
        dated = [name for name, cells in unused if cells.map(dates.is_date).mean() > 0.5]
        likely = [name for name in dated if not _NO_START.search(name)]
        named = option("start", likely[0] if len(likely) == 1 else None)
        others = f" There are dates in {some(dated)}." if len(dated) > 1 else ""
        return f"A time runs from a start, such as the diagnosis. Name its column with {named}.{others}"

    def _since(self, starts: pd.Series, ends: pd.Series, places: list[str], notes: list[Note]) -> np.ndarray:
        """Days between dates. Two columns of numbers, such as ages or years, keep their own units."""
        days = dates.days_of([*starts, *ends], self.spellings.date_order)
        first = self._points_in_time(starts, days, places)
        if first.min() >= _LEAST_DAY_NUMBER and (ends.map(self.spellings.number) < _LEAST_DAY_NUMBER).all():
            raise InputError(f"{ends.name!r} holds no dates, so leave out {option('start')}.")
        last = self._points_in_time(ends, days, places)
        if (last < first).any():
            row = int((last < first).argmax())
            raise InputError(
                f"{ends.name!r} is before {starts.name!r} for {counted(int((last < first).sum()), 'sample')}, first on "
                f"{places[row]}: {ends.iloc[row]} and {starts.iloc[row]}. Correct that."
            )
        example = f"from {starts.iloc[0]} to {ends.iloc[0]} is {last[0] - first[0]:g}"
        notes.append(f"The times are {'days' if days else 'counted'} since {starts.name!r}: {example}.")
        return last - first

    def _points_in_time(self, cells: pd.Series, days: dict[str, int], places: list[str]) -> np.ndarray:
        dates.require_unswapped(str(cells.name), cells.tolist())
        points = np.array([days.get(cell, self.spellings.number(cell)) for cell in cells], float)
        # Beside dates, a number can only be a date as a spreadsheet counts it.
        could_be = (points >= (_LEAST_DAY_NUMBER if days else -_LARGEST_TIME)) & (points < _LARGEST_TIME)
        is_wrong = ~could_be & ~cells.isin(list(days)).to_numpy()
        if is_wrong.any():
            row = int(is_wrong.argmax())
            raise InputError(
                f"With {option('start')}, {cells.name!r} must hold dates, but has {cells.iloc[row]!r} on "
                f"{places[row]}. Write a whole date there, such as 2022-05-31."
            )
        return points

    def _status(self, cell: str) -> str:
        """One spelling for each word or number."""
        number = self.spellings.number(cell.strip())
        return meaning(cell.strip()) if np.isnan(number) else f"{number:.15g}"

    def _lack_status(self, cells: pd.Series) -> np.ndarray:
        meanings = cells.map(self._status)
        is_named = meanings.isin(list(map(self._status, self.event_values))).to_numpy()
        return is_unknown(cells) | (meanings.str.fullmatch(_UNKNOWN_STATUS).to_numpy(bool) & ~is_named)

    def _had_event(self, cells: pd.Series) -> np.ndarray:
        meanings = cells.map(self._status)
        if not self.event_values:
            return _plain_events(cells, meanings)
        wanted = list(map(self._status, self.event_values))
        for value, meant in zip(self.event_values, wanted, strict=True):
            if meant not in set(meanings):
                raise InputError(
                    f"{option('event_values', value)} is not among the values of {cells.name!r}: "
                    f"{some(cells.unique(), 10)}."
                )
        return meanings.isin(wanted).to_numpy()


def _plain_events(cells: pd.Series, meanings: pd.Series) -> np.ndarray:
    """Whether each sample had the event, where the words leave no doubt."""
    way_out = f"Name the value that means the event with {option('event_values')}"
    had_event, had_none = meanings.str.fullmatch(_EVENT), meanings.str.fullmatch(_NO_EVENT)
    if meanings.isin(["1", "2"]).all() and not had_event.all():
        raise InputError(
            f"{cells.name!r} holds 1 and 2. In R, 1 is censored and 2 is the event, but other programs differ. "
            f"{way_out}, as in {option('event_values', '2')}."
        )
    unclear = cells[~had_event & ~had_none].unique()
    if len(unclear) and all(_CODE.fullmatch(meaning(cell)) for cell in unclear):
        raise InputError(f"{cells.name!r} has {some(unclear)}, which is neither 1 nor 0. {_code_advice(unclear)}")
    if len(unclear):
        raise InputError(
            f"It is not clear which values of {cells.name!r} mean that the event happened: "
            f"{some(cells.unique(), 10)}. {way_out}, once for each. All other values then count as censored, so give "
            f"any that means unknown to {option('missing')}."
        )
    if _ABOUT_CENSORING.search(str(cells.name)) and not meanings.str.fullmatch(_WORD_WITH_OWN_MEANING).all():
        raise InputError(
            f"In a column named {cells.name!r}, {some(cells[had_event].unique()) or '1'} could mean the event or its "
            f"absence. {way_out}."
        )
    return had_event.to_numpy(bool)


def _code_advice(codes: Sequence[str]) -> str:
    return f"If that means unknown, give {' and '.join(option('missing', code) for code in codes)}."


def _notes_on_censored(cells: pd.Series, had_event: np.ndarray) -> Iterator[Note]:
    """All but the values that the user names count as censored, which must not hide an event or a gap."""
    censored, named = cells[~had_event].unique().tolist(), set(cells[had_event].map(meaning))
    alike = [cell for cell in censored if any(_may_mean_the_same(meaning(cell), one) for one in named)]
    codes = [cell for cell in censored if _CODE.fullmatch(meaning(cell))] if len(censored) > 1 else []
    if alike:
        found = f"In {cells.name!r}, {some(alike)} would count as censored, but reads like the event."
        ways = f"If it is, add {' and '.join(option('event_values', cell) for cell in alike)}."
        yield Finding(Code.UNCLEAR_EVENT, Action.STOPPED, found, ways)
    if codes:
        found = f"In {cells.name!r}, {some(codes)} would count as censored, but looks like a code."
        yield Finding(Code.UNCLEAR_EVENT, Action.STOPPED, found, _code_advice(codes))
    if len(censored) > 1:
        yield f"In {cells.name!r}, these count as censored: {some(censored, 12)}."


def _may_mean_the_same(one: str, other: str) -> bool:
    """Whether they are synonyms, or one is the other with a slip of the keys."""
    if any(words.fullmatch(one) and words.fullmatch(other) for words in _SYNONYMS):
        return True
    if re.sub(r"\W", "", one) == re.sub(r"\W", "", other) and one[0].isalpha() and not one.endswith(("+", "-")):
        return True
    is_word = one.isalpha() and len(one) > 2 and not _NO_EVENT.fullmatch(one)
    return is_word and abs(len(one) - len(other)) < 2 and SequenceMatcher(None, one, other).ratio() >= 0.75
