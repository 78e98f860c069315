"""A table whose header has been found, with what its maker's format says of it."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from arise_jax.io.cells.grid import Grid
from arise_jax.io.cells.vocabulary import letters
from arise_jax.io.tables.matrix import Flag
from arise_jax.support.findings import Note


@dataclass
class Table:
    """`names` has an entry for each column of `body`. A field that is left alone is settled by the general rules."""

    names: list[str]
    body: Grid
    format: str = "table"
    notes: list[Note] = field(default_factory=list)
    above: dict[str, list[str]] = field(default_factory=dict)
    """Rows that describe the columns, by name. They annotate samples, or offer other names for features."""
    aliases: dict[str, str] = field(default_factory=dict)
    """Other names by which annotations go."""
    samples_in: str | None = None
    """"rows", "columns", or "long" where each row is one value."""
    measured: np.ndarray | None = None
    """Which columns can hold measurements."""
    sample_ids: tuple[str, ...] = ()
    feature_ids: tuple[str, ...] = ()
    measures: tuple[str, ...] = ()
    """These three name the maker's columns or measures, the best first. Those that the table lacks do not count."""
    feature_key: str | None = None
    """In a long table, the column that tells features apart where their names repeat."""
    flags: list[Flag] = field(default_factory=list)
    """Over the columns if the samples are the rows, and otherwise over the rows."""
    controls: set[str] = field(default_factory=set)
    missing: tuple[str, ...] = ()
    """Further spellings of a missing value: the maker's, to which the user's are added."""
    gap_code: float | None = None
    """A number that some writers of the format use for a gap, and others do not."""
    may_be_ragged: bool = False
    """Whether the maker leaves out a row's last cells where they are empty."""
    positions: dict[str, int] = field(default_factory=dict)
    """The first column of each name, by its `letters`."""

    def __post_init__(self) -> None:
        self.positions = self.positions or _first_positions(self.names)

    def find(self, *names: str) -> int | None:
        """The column of the first of these names that the table has, in any letter case and punctuation."""
        return next((self.positions[key] for key in map(letters, names) if key in self.positions), None)

    def has(self, *names: str) -> bool:
        return all(self.find(name) is not None for name in names)

    def cells_of(self, *names: str) -> list[str]:
        """The column that `find` gives, or empty cells if there is none."""
        column = self.find(*names)
        return [""] * len(self.body) if column is None else self.body.column(column)

    def after(self, column: int) -> np.ndarray:
        return np.arange(len(self.names)) > column

    def mark_controls(self, column: str, ordinary: str) -> None:
        """The samples whose type, in this column, is given and is not the ordinary one."""
        typed = set(zip(self.cells_of(*self.sample_ids), self.cells_of(column), strict=True))
        self.controls = {sample for sample, kind in typed if letters(kind) not in ("", letters(ordinary))}

    def leave_out_rows(self, marked: np.ndarray, reason: str) -> None:
        if marked.any():
            self.notes.append(f"Left out {spans(self.body.lines[marked], self.body.unit)}, {reason}.")
            self.body = self.body.part(rows=~marked)
            if self.samples_in != "rows":
                self.flags = [flag.of(~marked) for flag in self.flags]


def spans(lines: Iterable[int], unit: str) -> str:
    """Line numbers in a few words.

    >>> spans([3], "line"), spans([3, 4, 5], "row"), spans([3, 9], "line")
    ('line 3', 'rows 3 to 5', 'lines 3, 9')
    """
    first, *others = lines
    if not others:
        return f"{unit} {first}"
    if others[-1] - first == len(others):
        return f"{unit}s {first} to {others[-1]}"
    return f"{unit}s " + ", ".join(map(str, [first, *others[:9]])) + ", …" * (len(others) > 9)


def rows_starting(page: Grid, n_rows: int = 30) -> dict[str, int]:
    """Where among the top rows each first cell first occurs, by its `letters`."""
    top = page.top(n_rows)
    used = np.flatnonzero(~top.is_empty().all(axis=0))
    starts = top.column(used[0]) if len(used) else []
    return _first_positions(starts)


def _first_positions(names: list[str]) -> dict[str, int]:
    return {letters(name): position for position, name in reversed(list(enumerate(names)))}
