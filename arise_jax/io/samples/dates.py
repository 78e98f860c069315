"""Dates as people and spreadsheets write them."""

import re
from collections.abc import Iterable, Sequence
from datetime import date, datetime
from typing import NamedTuple

from arise_jax.support.messages import InputError, option

DAY_FIRST, MONTH_FIRST = "day-first", "month-first"
# Spreadsheets count days from here, so a date that has lost its format is such a count.
_DAY_ZERO = date(1899, 12, 30)
_YEARS = range(1880, 2100)
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_CLOCK = re.compile(r"[ t:,]+\d\d?:\d\d.*")
_COMPACT = re.compile(r"(\d{7,8})([.,]0+)?")
_YEAR_FIRST = re.compile(r"(\d{4})[-/. ](\d\d?|[a-z]{3,9})[-/. ](\d\d?)")
_YEAR_LAST = re.compile(
    r"(\d\d?|[a-z]{3,9})(?:[-/., ]+|(?=[a-z]))(\d\d?|[a-z]{3,9})(?:[-/., ]+|(?<=[a-z]))(\d{4}|\d\d)"
)
_FEWEST_SWAPPED = 4


class Readings(NamedTuple):
    """A text's day in each order, as a spreadsheet counts it. None where it is no date in that order."""

    day_first: int | None
    month_first: int | None


def readings(text: str) -> Readings:
    """The ways in which the text is a date. The time of day is passed over.

    >>> readings("2022-05-04"), readings("04/05/2022")
    (Readings(day_first=44685, month_first=44685), Readings(day_first=44685, month_first=44656))
    """
    plain = _CLOCK.sub("", text.casefold())
    if found := _COMPACT.fullmatch(plain):
        # A spreadsheet drops a leading zero. No text fits both ways, since no month is 19 or 20.
        digits = found[1].zfill(8)
        is_year_first = _day(digits[:4], digits[4:6], digits[6:]) is not None
        first, second = (4, 6) if is_year_first else (2, 4)
        plain = f"{digits[:first]}-{digits[first:second]}-{digits[second:]}"
    if found := _YEAR_FIRST.fullmatch(plain):
        return Readings(_day(*found.groups()), _day(*found.groups()))
    if found := _YEAR_LAST.fullmatch(plain):
        one, other, year = found.groups()
        day_first, month_first = _day(year, other, one), _day(year, one, other)
        if one.isalpha() or other.isalpha():
            day_first = month_first = day_first or month_first
        return Readings(day_first, month_first)
    return Readings(None, None)


def _day(year: str, month: str, day: str) -> int | None:
    try:
        whole_year = datetime.strptime(year, "%y").year if len(year) == 2 else int(year)
        found = date(whole_year, _MONTHS.index(month[:3]) + 1 if month.isalpha() else int(month), int(day))
    except ValueError:
        return None
    return (found - _DAY_ZERO).days if found.year in _YEARS else None


def is_date(text: str) -> bool:
    return any(readings(text))


def days_of(texts: Iterable[str], order: str | None) -> dict[str, int]:
    """The day of each text that is a date. One order holds for them all: the user's, or the only one that fits."""
    dates = {text: both for text in dict.fromkeys(texts) if any(both := readings(text))}
    only_day_first = [text for text, both in dates.items() if both.month_first is None]
    only_month_first = [text for text, both in dates.items() if both.day_first is None]
    open_ones = [text for text, both in dates.items() if all(both) and both.day_first != both.month_first]
    if only_day_first and only_month_first:
        raise InputError(
            f"The date {only_day_first[0]} has the day first, but {only_month_first[0]} has the month first. "
            "Write them all in one way, best as 2022-05-31."
        )
    shown = DAY_FIRST if only_day_first else MONTH_FIRST if only_month_first else None
    if order and shown not in (None, order):
        raise InputError(f"The date {[*only_day_first, *only_month_first][0]} is not {order}.")
    if open_ones and not (order or shown):
        raise InputError(
            f"A date such as {open_ones[0]} could have the day or the month first, and no date settles it. Give "
            f"{option('date_order', DAY_FIRST)} or {option('date_order', MONTH_FIRST)}."
        )
    position = int((order or shown) == MONTH_FIRST)
    return {text: both[position] or 0 for text, both in dates.items()}


def require_unswapped(name: str, texts: Sequence[str]) -> None:
    """A spreadsheet of another country converts the dates that fit its own order, and leaves the others as text."""
    days = [int(found[3]) for text in set(texts) if (found := _YEAR_FIRST.match(text))]
    as_typed = [text for text in texts if is_date(text) and not _YEAR_FIRST.match(text)]
    if len(days) >= _FEWEST_SWAPPED and max(days) <= 12 and as_typed and not any(map(all, map(readings, as_typed))):
        raise InputError(
            f"A spreadsheet seems to have swapped the day and the month in {name!r}: it has converted every date "
            f"whose day could be a month, and left those such as {as_typed[0]} as text. Take the dates from the "
            "original file, and write them as 2022-05-31."
        )
