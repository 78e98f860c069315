"""A scorecard as a script in base R. The fixed part is scorecard.R, beside this file."""

import math
import textwrap
from collections.abc import Iterable, Mapping
from importlib.resources import files
from typing import Any, ClassVar

import numpy as np

from arise_jax.data.preparation.extremes import CODES, Limits
from arise_jax.io.cells.limits import PATTERNS, Beyond
from arise_jax.io.exports import rules
from arise_jax.model.new_samples import UNLIKELY_COUNT
from arise_jax.model.recipe import Card, Recipe
from arise_jax.support.formulas import TIE, Expression, Language, Table, in_full

_WIDTH, _WIDTH_OF_POOLS = 100, 3000


class _Code(str):
    """R code. Any other text is written as a quoted string."""


class _R(Language):
    """The names are the elements of a list `k`."""

    spellings: ClassVar = {
        **{sign: f"{{}} {sign} {{}}" for sign in "+-*/^"},
        **{"minus": "-{}", "exp": "exp({})", "log2": "log2({})", "min": "pmin({})", "max": "pmax({})"},
    }

    def __init__(self, tables: list[Table]) -> None:
        self._tables = tables

    def name(self, name: str) -> str:
        return f"k[[{_quoted(name)}]]"

    def lookup(self, table: Table, at: str) -> str:
        own = f"tables[[{self._tables.index(table) + 1}]]"
        return f"along({at}, {own}$inputs, {own}$outputs)"

    def ladder(self, of: str, cutoffs: list[str], labels: tuple[Any, ...]) -> str:
        passed = " + ".join(f"({of} > {cutoff})" for cutoff in cutoffs)
        return f"{_vector(map(str, labels))}[1 + {passed}]"

    def highest(self, of: list[str], labels: tuple[Any, ...]) -> str:
        return f"{_vector(map(str, labels))}[highest(cbind({', '.join(of)}))]"

    def function(self, expression: Expression) -> _Code:
        return _Code(f"function(k) {self.spell(expression)}")


def script_of(recipe: Recipe) -> str:
    tables = list(dict.fromkeys(table for card in recipe.cards for table in card.formula.tables))
    language = _R(tables)
    references = [
        {
            "shift": one.shift,
            "features": _vector(one.features),
            "levels": _vector(one.levels),
            "logarithm": language.function(one.logarithm),
            "by_median": one.by_median,
        }
        for one in recipe.references
    ]
    constants = {
        "features": _vector(recipe.features),
        "cards": [_card(card, language) for card in recipe.cards],
        "tables": [{"inputs": _vector(one.inputs), "outputs": _vector(one.outputs)} for one in tables],
        "results": _vector(recipe.formula.results),
        "score_names": _vector(recipe.formula.scores),
        "site_column": recipe.site_column,
        "readings": [
            {"columns": _vector(np.add(one.columns, 1)), "value": language.function(one.value)}
            for one in recipe.readings
        ],
        "references": references,
        "counts": _vector(recipe.counts),
        "never_zero": _vector(recipe.never_zero),
        "zeros_missing": recipe.zeros_missing,
        "usual": _limits(recipe.usual),
        "codes": _vector(CODES),
        "unlikely_count": UNLIKELY_COUNT,
        "fewest_unseen": rules.FEWEST_UNSEEN,
        "gaps": _vector(rules.GAPS),
        "with_number": PATTERNS[Beyond.NUMBER],
        "beyond": [{"pattern": PATTERNS[kind], "side": side} for kind, side in rules.sides_read(recipe).items()],
        "stand_ins": {name: _vector(values) for name, values in rules.stand_ins_of(recipe)._asdict().items()},
        "tie": TIE,
        "notes": _vector(recipe.notes),
        "say": {name.lower(): text for name, text in vars(rules).items() if name.isupper() and isinstance(text, str)},
    }
    model = "\n".join(f"{name} <- {_written(value)}" for name, value in constants.items())
    # Rscript parses the open block anew at every line, so thousands of names come last, and in long lines.
    pools = [one._asdict() | {"features": _vector(one.features, _WIDTH_OF_POOLS)} for one in recipe.pools]
    # As quoted strings are, so that no name can end its comment.
    remarks = [_quoted(line)[1:-1] for line in [*rules.SUMMARY, *recipe.notes]]
    comments = "\n".join(textwrap.fill(line, _WIDTH, initial_indent="# ", subsequent_indent="# ") for line in remarks)
    fixed = files(__package__).joinpath("scorecard.R").read_text("utf-8").split("# ...\n")
    inserted = [comments, textwrap.indent(model, "  "), textwrap.indent(f"pools <- {_written(pools)}", "  ")]
    return "".join(f"{before}{text}\n" for before, text in zip(fixed, inserted, strict=False)) + fixed[-1]


def _card(card: Card, language: _R) -> dict[str, Any]:
    lines = [{"name": line.name, "value": language.function(line.expression)} for line in card.formula.lines]
    return {
        "site": card.site,
        "knots": _matrix(card.scorecard.knots),
        "points": [_matrix(points) for points in card.scorecard.points],
        "lines": lines,
        "scale": _limits(card.scale),
        "seen": _limits(card.seen),
    }


def _limits(limits: Limits) -> dict[str, _Code]:
    return {name: _vector(values) for name, values in limits._asdict().items()}


def _written(value: Any) -> str:
    if isinstance(value, _Code):
        return value
    if isinstance(value, str):
        return _quoted(value)
    if value is None or isinstance(value, bool):
        return {None: "NULL", True: "TRUE", False: "FALSE"}[value]
    if isinstance(value, Mapping):
        return _call("list", [f"{name} = {_written(one)}" for name, one in value.items()])
    if isinstance(value, list):
        return _call("list", list(map(_written, value)))
    return in_full(value) if math.isfinite(value) else "Inf" if value > 0 else "-Inf"


def _call(function: str, arguments: list[str]) -> _Code:
    """On one line if it is short, and otherwise with a line for each argument."""
    short = ", ".join(arguments)
    if len(short) <= _WIDTH and "\n" not in short:
        return _Code(f"{function}({short})")
    return _Code(f"{function}(\n" + textwrap.indent(",\n".join(arguments), "  ") + "\n)")


def _vector(values: Iterable[Any], width: int = _WIDTH) -> _Code:
    lines: list[str] = []
    for text in map(_written, values):
        if lines and len(lines[-1]) + len(text) < width:
            lines[-1] += f", {text}"
        else:
            lines.append(text)
    return _call("c", lines)


def _matrix(rows: np.ndarray) -> _Code:
    return _call("rbind", list(map(_vector, rows)))


def _quoted(text: str) -> str:
    """In ASCII, so that the script means the same in every locale."""
    letters = [letter if " " <= letter <= "~" and letter not in '"\\' else f"\\U{ord(letter):08x}" for letter in text]
    return f'"{"".join(letters)}"'
