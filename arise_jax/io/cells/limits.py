"""Cells that say that a value lies beyond a limit of the assay. Such a value is low or high, and not missing."""

import re
from collections.abc import Collection, Mapping
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from arise_jax.data.beyond import HIGH, LOW, NO_CT, marked
from arise_jax.data.undetected import HIGHEST_CT, are_like_ct, some_measurements
from arise_jax.support.findings import Action, Code, Finding
from arise_jax.support.messages import counted, option, some

CYCLES = 40
_LESS, _MORE = r"<=?|=<|≤|＜", r">=?|=>|≥|＞"
_NAME = (
    r"(the )?([lu]?lo[dq]|lor|[lmu]?[dqr]l|lld|min|max|(standard |std\.? |fit )?curve( range)?|range"
    r"|((lower|upper) )?((detection|quanti(fic|t)ation) )?limit( of (detection|quanti(fic|t)ation))?"
    r"|detection( range)?|cut-?off|threshold|(lowest |highest |top )?(standard|std\.?))"
)
_AMOUNT = r"(?P<number>[-+−]?[.,]?\d([\d.,'’\s]*\d)?(e[-+]?\d+)?)"
_UNIT = r"(\s*(%|[a-zµμ]+/[a-zµμ]+|[munpfµμ]m|[↓↑]))?"
_IN_BRACKETS = r"(\s*\([^()]*\))?"
# Bio-Plex puts a star before a value that it has extrapolated beyond its standards.
_WITH_NUMBER = rf"((?P<less>{_LESS})|(?P<more>{_MORE})|\*)\s*{_AMOUNT}{_UNIT}"


class Beyond(Enum):
    """What a cell says."""

    NUMBER = auto()
    """It gives the limit, or an estimate beyond it."""
    BELOW = auto()
    ABOVE = auto()
    NO_CT = auto()
    """There is too little for qPCR to detect, which is a high Ct."""
    UNDETECTED = auto()
    """It is low, unless the table holds Ct values."""


PATTERNS = {
    Beyond.NUMBER: _WITH_NUMBER,
    Beyond.BELOW: rf"(({_LESS})\s*|below[ _]){_NAME}{_IN_BRACKETS}|oor\s*<|<\s*oor|bl?l[dq]|bl?lo[dq]|b[dq]l",
    Beyond.ABOVE: rf"(({_MORE})\s*|above[ _]){_NAME}{_IN_BRACKETS}|oor\s*>|>\s*oor|alq|aloq|aql",
    Beyond.NO_CT: r"undetermined|undet\.?|no[ _]?(c[tqp]|amp(lification)?)",
    Beyond.UNDETECTED: r"nd|n\.\s?d\.?|not[ _]detect(ed|able)|undetect(ed|able)|non-?detect(s?|ed|able)",
}
"""For whole cells, in any letter case. The scorecard's R script uses them too."""
MARKS = {Beyond.BELOW: LOW, Beyond.UNDETECTED: LOW, Beyond.ABOVE: HIGH, Beyond.NO_CT: NO_CT}
_ANY = re.compile("|".join(f"(?P<{kind.name}>{pattern})" for kind, pattern in PATTERNS.items()), re.IGNORECASE)
_STAND_INS = {
    kind: float(marked(CYCLES if kind is Beyond.NO_CT else max(0, side), side)) for kind, side in MARKS.items()
}
_HINT = re.compile(r"[<>≤≥]|detect|limit|range|saturat|overflow|\b(oor|[lu]?lo[dq]|below|above|too (low|high))\b", re.I)
_FEWEST_TO_STOP = 20


class Limit(NamedTuple):
    kind: Beyond
    number: str = ""
    """As it is written."""
    side: int = 0
    """That of the sign before the number. An estimate has none."""

    @property
    def stand_in(self) -> float:
        """For a cell without a number. It may yet have to be moved beyond its feature's measurements."""
        return _STAND_INS[self.kind]


def limit_in(text: str) -> Limit | None:
    """What the cell says of a limit, if anything.

    >>> limit_in("< 0,5").number, limit_in("OOR >").kind.name, limit_in("LOD")
    ('0,5', 'ABOVE', None)
    """
    found = _ANY.fullmatch(text)
    if found is None:
        return None
    side = LOW if found["less"] else HIGH if found["more"] else 0
    return Limit(Beyond[str(found.lastgroup)], found["number"] or "", side)


def ways_with_word(word: str) -> str:
    """The advice on a word among measurements. One that hints at a low or a high value must not be blanked."""
    ways = (
        "If it means undetected, write <LOD, or among Ct values Undetermined; and for another value beyond a limit, "
        ">ULOQ or the limit, as in <0.5. Otherwise correct it"
    )
    return ways if _HINT.search(word) else f"{ways}, or read it as missing with {option('missing', word)}"


def findings_on_limits(n_cells: Mapping[str, int], values: np.ndarray, missing: Collection[str] = ()) -> list[Finding]:
    """`n_cells` counts each text that names a limit among the cells of these `values`."""
    by_kind: dict[Beyond, list[str]] = {}
    for text in n_cells:
        if text not in missing and (limit := limit_in(text)):
            by_kind.setdefault(limit.kind, []).append(text)

    def cells(spellings: list[str]) -> str:
        return f"{counted(sum(n_cells[text] for text in spellings), 'cell')} ({some(spellings, 4)})"

    findings = []
    if blanked := [text for text in n_cells if text in missing]:
        found = (
            f"{option('missing')} blanks {cells(blanked)} that lie beyond a limit of the assay. They then count as "
            "typical values, and a marker that is undetected in one class is lost."
        )
        findings.append(Finding(Code.BEYOND_LIMIT, Action.DOUBTED, found, "Without it they are read as low or high."))
    if by_kind:
        readings = "; ".join(f"{cells(spellings)} as {_READINGS[kind]}" for kind, spellings in by_kind.items())
        found = "Some values lie beyond a limit of the assay, and so are low or high, not missing."
        findings.append(Finding(Code.BEYOND_LIMIT, Action.MENDED, found, f"Read {readings}."))
        findings += _doubts_of_side(by_kind, values)
    return findings


_READINGS = {
    Beyond.NUMBER: "the number in the cell",
    Beyond.BELOW: "lower than every measurement",
    Beyond.UNDETECTED: "undetected, and so lower than every measurement",
    Beyond.ABOVE: "higher than every measurement",
    Beyond.NO_CT: "a Ct higher than every measured one",
}


def _doubts_of_side(by_kind: dict[Beyond, list[str]], values: np.ndarray) -> list[Finding]:
    """Too little to detect is a high Ct but a low amount, so the word must suit the table's numbers."""
    known = some_measurements(values)
    if not len(known):
        return []
    if Beyond.NO_CT in by_kind and not are_like_ct(known):
        found = (
            f"{some(by_kind[Beyond.NO_CT])} was read as a high Ct or ΔCt, but the numbers run from {known.min():.3g} "
            f"to {known.max():.3g}, as Ct values do not."
        )
        ways = "If a higher number means more here, as for relative quantities, write <LOD in those cells."
        are_amounts = np.mean(known > HIGHEST_CT) > 0.1
        return [Finding(Code.LIMIT_SIDE, Action.STOPPED if are_amounts else Action.DOUBTED, found, ways)]
    lows = [*by_kind.get(Beyond.UNDETECTED, []), *(by_kind.get(Beyond.BELOW, []) if Beyond.NO_CT in by_kind else [])]
    if lows and are_like_ct(known):
        found = f"{some(lows)} is low among amounts, but these numbers could be Ct values."
        ways = "If they are, write Undetermined in those cells, which is read as high."
        action = Action.STOPPED if len(known) >= _FEWEST_TO_STOP else Action.DOUBTED
        return [Finding(Code.LIMIT_SIDE, action, found, ways)]
    return []
