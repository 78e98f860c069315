"""Warnings as data, so that they can be stored with a fold, and reach only the analysis that they are about.

`warnings.catch_warnings` cannot do that: it changes the whole process, and two threads undo each other's changes.
"""

import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple, TextIO

from arise_jax.support.findings import Finding, FindingWarning
from arise_jax.support.threads import SharedSetting


class Caution(NamedTuple):
    message: str
    category: type[Warning] = UserWarning


_collected: ContextVar[list[Caution] | None] = ContextVar("cautions", default=None)


def caution(message: str, category: type[Warning] = UserWarning) -> None:
    """Add to the cautions that this thread is collecting; or if it collects none, warn."""
    collected = _collected.get()
    if collected is None:
        warnings.warn(message, category, stacklevel=3)
    else:
        collected.append(Caution(message, category))


def announce(findings: Iterable[Finding]) -> None:
    """Tell the user of each finding at once."""
    for finding in findings:
        warnings.warn(FindingWarning(finding), stacklevel=3)


def pass_on(cautions: Iterable[Caution]) -> None:
    """Give each distinct caution once."""
    for message, category in dict.fromkeys(cautions):
        caution(message, category)


@contextmanager
def collecting(cautions: list[Caution]) -> Iterator[None]:
    """Append to the list what this thread cautions of, and what other libraries warn of in it."""
    token = _collected.set(cautions)
    try:
        with _ROUTING.held():
            yield
    finally:
        _collected.reset(token)


@contextmanager
def _warnings_routed() -> Iterator[None]:
    """No filter is touched, and the warnings of threads that collect nothing are shown as before."""
    show_as_before = warnings.showwarning

    def route(
        message: Warning | str,
        category: type[Warning],
        filename: str,
        lineno: int,
        file: TextIO | None = None,
        line: str | None = None,
    ) -> None:
        collected = _collected.get()
        if collected is None:
            show_as_before(message, category, filename, lineno, file, line)
        else:
            collected.append(Caution(str(message), category))

    warnings.showwarning = route
    try:
        yield
    finally:
        if warnings.showwarning is route:
            warnings.showwarning = show_as_before


_ROUTING = SharedSetting(_warnings_routed)
