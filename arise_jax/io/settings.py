"""What the user has said about a file."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import translate
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from arise_jax.data.identity import names_in_file, unversioned
from arise_jax.io.cells.vocabulary import are, composed
from arise_jax.support.findings import Note
from arise_jax.support.messages import InputError, option, some


class Sheet(NamedTuple):
    """A sample sheet's text, where each row is in its file, and other names by which its columns go."""

    cells: pd.DataFrame
    places: list[str]
    aliases: dict[str, str]
    path: Path | None = None
    is_first_matrix: bool = False
    """Whether it only lists the samples of the matrix to which a block is joined."""
    notes: Sequence[Note] = ()

    @property
    def title(self) -> str:
        return "first matrix" if self.is_first_matrix else "sheet"


@dataclass(frozen=True)
class ReadSettings:
    """The options of `read_data` that bear on how the matrix is understood."""

    worksheet: str | None = None
    samples_worksheet: str | None = None
    samples_in: str | None = None
    id: str | None = None
    feature_id: str | None = None
    measure: str | None = None
    rank: str | None = None
    columns: Sequence[str] = ()
    drop: Sequence[str] = ()
    keep: Sequence[str] = ()
    missing: Sequence[str] = ()
    zeros_missing: bool = False
    decimal: str | None = None
    features: Collection[str] = ()
    outcome: str | None = None
    """The column of the label, the time or the value."""
    label_pattern: str | None = None
    reserved: Collection[str] = field(default_factory=set)
    """The columns that describe the samples, and so are never features."""
    accept: Sequence[str] = ()
    sheet: Sheet | None = None
    guesses: dict[str, str] | None = None
    """If given, an open orientation or measure is guessed instead of asked for, and entered here as an option."""

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> Self:
        """From options that are named as the parameters of `read_data`. Those on other matters are passed over."""
        own: dict[str, Any] = {key: given[key] for key in ("samples_in", "zeros_missing", "decimal")}
        own |= {key: name_of(given[key]) for key in ("id", "feature_id", "measure", "rank")}
        own |= {key: names_of(given[key]) for key in ("columns", "drop", "keep", "missing", "accept")}
        return cls(given["sheet"], given["samples_sheet"], features=given.get("features", ()), **own)

    def __post_init__(self) -> None:
        if self.samples_in not in (None, "rows", "columns"):
            raise InputError(f"{option('samples_in')} must be rows or columns, not {self.samples_in!r}.")

    def are_reserved(self, names: Sequence[str]) -> np.ndarray:
        return np.fromiter((name in self.reserved for name in names), bool)

    def wanted(self, names: Sequence[str]) -> np.ndarray:
        """Which names are among `features`, as they are, as repeats, or in another Ensembl version."""
        return np.fromiter((unversioned(name) in self._wanted_names for name in names), bool)

    @cached_property
    def _wanted_names(self) -> set[str]:
        return {name for feature in self.features for name in names_in_file(composed(feature))}

    def chosen(self, names: Sequence[str]) -> np.ndarray:
        """Which columns `columns` and `drop` leave."""
        named = matching(names, self.columns) if self.columns else np.ones(len(names), bool)
        return named & ~matching(names, self.drop)


def names_of(given: Sequence[str] | None) -> list[str]:
    """One name or several, spelled as a file's cells are."""
    items = [given] if isinstance(given, str | int | float) else given or []
    return [composed(str(item)) for item in items]


def name_of(given: str | None) -> str | None:
    return given and composed(given.strip())


def matching(names: Sequence[str], patterns: Sequence[str]) -> np.ndarray:
    """Which names equal one of the patterns, or else match it as in a shell."""
    found = np.zeros(len(names), bool)
    for pattern in patterns:
        expression = re.escape(pattern) if pattern in names else translate(pattern)
        found |= are(re.compile(expression), names)
    return found


def require_matches(names: Sequence[str], patterns: Sequence[str], parameter: str) -> None:
    for pattern in patterns:
        if not matching(names, [pattern]).any():
            raise InputError(f"{option(parameter, pattern)} matches no column or sample. There are {some(names, 8)}.")


def compile_pattern(pattern: str) -> re.Pattern[str]:
    try:
        return re.compile(pattern)
    except re.error as error:
        raise InputError(
            f"{option('label_pattern', pattern)} is not a regular expression: {error}. Try '(tumour|normal)'."
        ) from error
