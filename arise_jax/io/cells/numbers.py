"""From text to numbers, with the decimal mark settled for the whole table."""

import re
from collections.abc import Collection, Iterable, Sequence

import numpy as np

from arise_jax.support.findings import Action, Code, Finding
from arise_jax.support.messages import InputError, option

_NOT_GIVEN = r"not[ _](available|applicable|reported|collected|provided|evaluated|recorded)"
MISSING_LABEL = re.compile(
    # Na and Nan may well be classes, so letter case counts for the short ones.
    r"|NA|na|NaN|nan|NAN|NULL|null|<NA>|\?|'?--"
    rf"|(?i:#?n/a|n\.a\.|missing|{_NOT_GIVEN}|#(value!|ref!|div/0!|name\?)"
    # TCGA and cBioPortal put their reasons in brackets.
    rf"|\[({_NOT_GIVEN}|unknown|discrepancy|pending|completed)\])"
)
USUAL_GAPS = ("", "NA", "NaN", "nan", "null", "NULL", "N/A", "#N/A")
_MISSING_NUMBER = re.compile(
    rf"|na|nan|null|none|<na>|#?n/a|n\.a\.|missing|\\n|[?.–—-]|'?--|{_NOT_GIVEN}|\[({_NOT_GIVEN}|unknown)\]",
    re.IGNORECASE,
)
_FEWEST_DOUBTFUL, _LARGEST_LOGARITHM = 5, 30


def _grammar(mark: str, grouping: str) -> re.Pattern[str]:
    whole = rf"[1-9]\d{{0,2}}(?:[{grouping}'’ \u00a0\u202f]\d{{3}})+|\d+"
    return re.compile(rf"[-+−]?(?:(?:{whole})(?:[{mark}]\d*)?|[{mark}]\d+)(?:e[-+]?\d+)?|[-+]?inf(?:inity)?", re.I)


_GRAMMARS = {".": _grammar(".", ","), ",": _grammar(",", ".")}


def is_number(text: str) -> bool:
    """Whether the text is a number with either decimal mark."""
    return bool(_GRAMMARS["."].fullmatch(text) or _GRAMMARS[","].fullmatch(text))


def is_word(text: str) -> bool:
    """Whether the text is neither a number nor a spelling of a missing value."""
    is_plain = text.replace(".", "", 1).isdecimal()
    return not is_plain and not is_number(text) and not _MISSING_NUMBER.fullmatch(text)


def parse_numbers(texts: Sequence[str], mark: str, missing: Collection[str] = ()) -> tuple[np.ndarray, np.ndarray]:
    """The values, which are NaN for gaps and for words; and which texts are words."""
    parsed = [np.nan if text in missing else _number(text, mark) for text in texts]
    words = np.array([number is None for number in parsed], bool)
    return np.array(parsed, np.float64), words


def _number(text: str, mark: str) -> float | None:
    # Python would read the ID 1_2 as twelve.
    if mark == "." and "_" not in text:
        try:
            return float(text)
        except ValueError:
            pass
    if not _GRAMMARS[mark].fullmatch(text):
        return np.nan if _MISSING_NUMBER.fullmatch(text) else None
    ungrouped = re.sub(rf"[^\w+\-{mark}]", "", text.replace("−", "-"))
    return float(ungrouped.replace(mark, "."))


def decimal_mark(texts: Iterable[str], delimiter: str, given: str | None) -> str:
    """The mark under which most cells are numbers. Cells written the other way then count as words."""
    if given is not None:
        if given not in _GRAMMARS:
            raise InputError(f"The decimal mark must be '.' or ',', not {given!r}.")
        return given
    point_is_usual = delimiter != ";"
    marked = [text for text in texts if "," in text or "." in text]
    has_comma = any("," in text and is_number(text) for text in marked)
    if point_is_usual and not has_comma and any(map(_has_decimal_point, marked)):
        return "."
    votes = dict.fromkeys(_GRAMMARS, 0)
    ambiguous = None
    for text in marked:
        marks = [mark for mark, grammar in _GRAMMARS.items() if grammar.fullmatch(text)]
        if len(marks) == 1:
            votes[marks[0]] += 1
        elif marks and ("," in text or not point_is_usual):
            ambiguous = text
    if ambiguous and not any(votes.values()):
        raise InputError(
            f"A number such as {ambiguous} could hold a decimal mark or a thousands separator. "
            f"Name the file's decimal mark with {option('decimal', ',')} or {option('decimal', '.')}."
        )
    return max(votes, key=votes.__getitem__)


def _has_decimal_point(text: str) -> bool:
    return bool(_GRAMMARS["."].fullmatch(text) and not _GRAMMARS[","].fullmatch(text))


def doubts_of_thousands(texts: Sequence[str]) -> list[Finding]:
    """For text that was read with a decimal point by default. Small values would be logarithms, not thousands."""
    if any(_has_decimal_point(text) for text in texts if "." in text):
        return []
    doubtful = [text for text in texts if re.fullmatch(r"\d{1,3}\.\d{3}", text)]
    largest = max(doubtful, key=float, default="0")
    if len(doubtful) < _FEWEST_DOUBTFUL or float(largest) < _LARGEST_LOGARITHM:
        return []
    found = f"Every number with a point has three digits after it, as in {largest}. They were read as decimals."
    ways = f"If the point separates thousands, give {option('decimal', ',')}."
    return [Finding(Code.DECIMAL_MARK, Action.DOUBTED, found, ways)]
