"""Users' names, made to fit a figure or a sentence."""

import re
from collections.abc import Iterable

_LONGEST = 40
_RANK = re.compile(r"\s*[a-zA-Z](_\d+)?__")
_STAND_IN = re.compile(r"(.*?) \((-?\d\.\d\d)\)(?:; |$)", re.DOTALL)


def short_name(name: object, longest: int = _LONGEST) -> str:
    """A long lineage keeps its last named rank. Any other long name keeps both ends, where names tend to differ."""
    text = "".join(letter if letter.isprintable() else " " for letter in str(name))
    if len(text) > longest:
        text = _last_rank(text)
    if len(text) <= longest:
        return text
    n_first = longest // 2
    n_last = longest - n_first - 1
    return f"{text[:n_first]}…{text[-n_last:]}"


def short_names(names: Iterable[object], longest: int = _LONGEST) -> list[str]:
    """Names that have become alike are told apart by their positions."""
    short = [short_name(name, longest) for name in names]
    return [f"{name} ({place})" if short.count(name) > 1 else name for place, name in enumerate(short, start=1)]


def numbered(features: Iterable[object], longest: int = _LONGEST) -> list[str]:
    """With each one's number in the panel's table, where its whole name is."""
    return [f"{step}. {short_name(name, longest)}" for step, name in enumerate(features, start=1)]


def listed(names: Iterable[object], most: int = 6) -> str:
    """As in "a, b and c"."""
    words = short_names(names)
    if len(words) > most:
        words = [*words[: most - 1], f"{len(words) - most + 1} more"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def with_short_lineages(message: str) -> str:
    """A message that quotes five whole lineages would fill a page."""
    return re.sub(r"'([^']*__[^']*)'", lambda quoted: f"'{_last_rank(quoted[1])}'", message)


def stand_ins(cell: str) -> list[tuple[str, float]]:
    """The names and correlations in a cell of a panel's table."""
    return [(name, float(correlation)) for name, correlation in _STAND_IN.findall(cell)]


def _last_rank(name: str) -> str:
    ranks = re.split(r"[;|]", name)
    named = [place for place, rank in enumerate(ranks) if _RANK.match(rank) and _RANK.sub("", rank).strip()]
    if len(ranks) < 3 or not named or named[-1] == 0:
        return name
    # QIIME writes a species without its genus, and in lower case.
    is_epithet = re.match(r"\s*s__[a-z]+\s*$", ranks[named[-1]])
    first = named[-1] - 1 if is_epithet else named[-1]
    return ";".join(rank.strip() for rank in ranks[first:])
