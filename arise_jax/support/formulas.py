"""Formulas as data. A fitted part states its arithmetic once; the report, the workbook and the R script spell it."""

import operator
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import reduce
from typing import Any, ClassVar, NamedTuple, TypeAlias

import numpy as np

Term: TypeAlias = "Expression | float"
TIE = 1e-9
"""Numbers that are this close count as equal, so that rounding cannot decide which is the highest."""

_OPERATIONS: dict[str, Callable[..., Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "^": operator.pow,
    "minus": operator.neg,
    "exp": np.exp,
    "log2": np.log2,
    "min": lambda *numbers: reduce(np.minimum, numbers),
    "max": lambda *numbers: reduce(np.maximum, numbers),
}
# How tightly each operator binds. A function needs no brackets around it.
_BINDING = {"+": 1, "-": 1, "*": 2, "/": 2, "minus": 2, "^": 3}
_TIGHTEST = 4


class Table(NamedTuple):
    """Points that straight lines join. Beyond its ends it is flat."""

    name: str
    headings: tuple[str, str]
    inputs: tuple[float, ...]
    outputs: tuple[float, ...]
    note: str = ""


class Expression(ABC):
    """Python's operators build larger ones."""

    __array_ufunc__ = None  # so that a NumPy number on the left defers to these methods

    def __add__(self, other: Term) -> "Expression":
        return Call("-", (self, -other)) if _is_negative(other) else Call("+", (self, other))

    def __radd__(self, other: float) -> "Expression":
        return Call("+", (other, self))

    def __sub__(self, other: Term) -> "Expression":
        return Call("+", (self, -other)) if _is_negative(other) else Call("-", (self, other))

    def __rsub__(self, other: float) -> "Expression":
        return Call("-", (other, self))

    def __mul__(self, other: Term) -> "Expression":
        return Call("*", (self, other))

    def __rmul__(self, other: float) -> "Expression":
        return Call("*", (other, self))

    def __truediv__(self, other: Term) -> "Expression":
        return Call("/", (self, other))

    def __rtruediv__(self, other: float) -> "Expression":
        return Call("/", (other, self))

    def __rpow__(self, other: float) -> "Expression":
        return Call("^", (other, self))

    def __neg__(self) -> "Expression":
        return Call("minus", (self,))

    @property
    def terms(self) -> tuple[Term, ...]:
        """Those of which it is made."""
        return ()

    @abstractmethod
    def value(self, known: Mapping[str, Any]) -> Any:
        """Its value for one sample, given that of each name."""

    @abstractmethod
    def spelled(self, language: "Language") -> str: ...

    def parts(self) -> Iterator["Expression"]:
        yield self
        for term in self.terms:
            if isinstance(term, Expression):
                yield from term.parts()


@dataclass(frozen=True)
class Name(Expression):
    name: str

    def value(self, known: Mapping[str, Any]) -> Any:
        return known[self.name]

    def spelled(self, language: "Language") -> str:
        return language.name(self.name)


@dataclass(frozen=True)
class Call(Expression):
    operation: str
    operands: tuple[Term, ...]

    @property
    def terms(self) -> tuple[Term, ...]:
        return self.operands

    def value(self, known: Mapping[str, Any]) -> Any:
        numbers = [one.value(known) if isinstance(one, Expression) else one for one in self.operands]
        return _OPERATIONS[self.operation](*numbers)

    def spelled(self, language: "Language") -> str:
        texts, binding = [language.spell(one) for one in self.operands], _BINDING.get(self.operation)
        if binding is None:
            return language.spellings[self.operation].format(language.separator.join(texts))
        for place, one in enumerate(self.operands):
            own = _BINDING.get(one.operation, _TIGHTEST) if isinstance(one, Call) else _TIGHTEST
            if own < binding or (own == binding and place > 0):
                texts[place] = f"({texts[place]})"
        return language.spellings[self.operation].format(*texts)


@dataclass(frozen=True)
class Lookup(Expression):
    table: Table
    at: Expression

    @property
    def terms(self) -> tuple[Term, ...]:
        return (self.at,)

    def value(self, known: Mapping[str, Any]) -> Any:
        return np.interp(self.at.value(known), self.table.inputs, self.table.outputs)

    def spelled(self, language: "Language") -> str:
        return language.lookup(self.table, language.spell(self.at))


@dataclass(frozen=True)
class Ladder(Expression):
    """The first label up to the first cutoff, and the next one above each cutoff."""

    of: Expression
    cutoffs: tuple[float, ...]
    labels: tuple[Any, ...]

    @property
    def terms(self) -> tuple[Term, ...]:
        return (self.of,)

    def value(self, known: Mapping[str, Any]) -> Any:
        return self.labels[sum(self.of.value(known) > cutoff for cutoff in self.cutoffs)]

    def spelled(self, language: "Language") -> str:
        return language.ladder(language.spell(self.of), list(map(language.number, self.cutoffs)), self.labels)


@dataclass(frozen=True)
class Highest(Expression):
    """The label of the highest of some numbers; or of the first, in a tie."""

    of: tuple[Expression, ...]
    labels: tuple[Any, ...]

    @property
    def terms(self) -> tuple[Term, ...]:
        return self.of

    def value(self, known: Mapping[str, Any]) -> Any:
        numbers = np.array([one.value(known) for one in self.of])
        return self.labels[np.argmax(numbers >= numbers.max() - TIE)]

    def spelled(self, language: "Language") -> str:
        return language.highest(list(map(language.spell, self.of)), self.labels)


class Line(NamedTuple):
    """One step from a score to a prediction. Later lines use it by its name."""

    name: str
    expression: Expression
    meaning: str = ""
    is_result: bool = True
    """Whether `predict` has a column of this name."""


class Formula(NamedTuple):
    """The way from a scorecard's scores to all that `predict` gives."""

    scores: tuple[str, ...]
    """The names by which the lines use the scores."""
    lines: tuple[Line, ...]
    further_tables: tuple[Table, ...] = ()
    """For readers. No line needs them."""

    @property
    def tables(self) -> list[Table]:
        """Those that the lines use."""
        parts = [part for line in self.lines for part in line.expression.parts()]
        return list(dict.fromkeys(part.table for part in parts if isinstance(part, Lookup)))

    @property
    def results(self) -> list[str]:
        """The names of what a user gets."""
        return [*self.scores, *(line.name for line in self.lines if line.is_result)]

    def values(self, scores: np.ndarray) -> dict[str, Any]:
        """Those of one sample's scores and of all lines, by name."""
        known = dict(zip(self.scores, scores, strict=True))
        with np.errstate(over="ignore"):
            for line in self.lines:
                known[line.name] = line.expression.value(known)
        return known


class Language(ABC):
    """How formulas are written for a reader or for a program."""

    spellings: ClassVar[Mapping[str, str]]
    """For each operation, a template with a place for each operand; or for a function, one place for all."""
    separator: ClassVar[str] = ", "

    def spell(self, term: Term) -> str:
        return term.spelled(self) if isinstance(term, Expression) else self.number(term)

    def number(self, value: float) -> str:
        return in_full(value)

    @abstractmethod
    def name(self, name: str) -> str: ...

    @abstractmethod
    def lookup(self, table: Table, at: str) -> str: ...

    @abstractmethod
    def ladder(self, of: str, cutoffs: list[str], labels: tuple[Any, ...]) -> str: ...

    @abstractmethod
    def highest(self, of: list[str], labels: tuple[Any, ...]) -> str: ...


def in_full(value: float) -> str:
    """With all its digits, but for the noise that arithmetic leaves in the last few."""
    return f"{value:z.13g}"


def exp(term: Term) -> Expression:
    return Call("exp", (term,))


def log2(term: Term) -> Expression:
    return Call("log2", (term,))


def least(*terms: Term) -> Expression:
    return Call("min", terms)


def most(*terms: Term) -> Expression:
    return Call("max", terms)


def total(first: Expression, *others: Expression) -> Expression:
    return reduce(operator.add, others, first)


def logistic(term: Expression) -> Expression:
    return 1 / (1 + exp(-term))


def _is_negative(term: Term) -> bool:
    return not isinstance(term, Expression) and term < 0
