"""Users' mistakes, the names by which messages call the settings that mend them, and missing extras."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from importlib import import_module
from typing import Any

_spellings: ContextVar[Mapping[str, str] | None] = ContextVar("spellings", default=None)


class InputError(ValueError):
    """Something is wrong with the data, a file or a setting. The message says what, and how to mend it."""


def cause(error: BaseException) -> str:
    """An error as one line, for a table of failures."""
    kind = ValueError if isinstance(error, InputError) else type(error)
    return f"{kind.__name__}: {str(error).strip()}"


@contextmanager
def blamed_on_input(opening: str = "") -> Iterator[None]:
    """Around a library call that checks what the user gave, so that its `ValueError` is the user's mistake."""
    try:
        yield
    except ValueError as error:
        raise InputError(f"{opening}{error}") from error


def option(parameter: str, value: str | None = None) -> str:
    """A parameter as the user would type it: in Python, unless an interface has named it otherwise.

    >>> option("label"), option("profile", "balanced")
    ('`label`', "profile='balanced'")
    """
    spelling = (_spellings.get() or {}).get(parameter)
    if spelling is None:
        return f"`{parameter}`" if value is None else f"{parameter}={value!r}"
    if value is None:
        return spelling
    return f"{spelling} {value}" if value.replace("-", "").isalnum() else f"{spelling} {value!r}"


def current_spellings() -> Mapping[str, str]:
    """For passing on to worker processes."""
    return _spellings.get() or {}


@contextmanager
def options_spelled(spellings: Mapping[str, str]) -> Iterator[None]:
    """Within this block, messages call each parameter by its entry in `spellings`."""
    token = _spellings.set(spellings)
    try:
        yield
    finally:
        _spellings.reset(token)


class MissingExtraError(ImportError):
    pass


def import_extra(module: str, extra: str) -> Any:
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise MissingExtraError(
            f'This needs {error.name}. Install the extra {extra!r}: in arise_jax\'s folder, pip install ".[{extra}]"'
        ) from error
