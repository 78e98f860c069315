"""Names of taxa that spell out their ranks, such as k__Bacteria|p__Firmicutes or d__Bacteria; p__Bacillota."""

import re

_PREFIX = r"(?:[a-z]|sk|D_\d+)__"
LINEAGE = re.compile(rf"{_PREFIX}.*")
# R turns any separator into a full stop.
_SEPARATOR = re.compile(rf"[|;,.] ?(?={_PREFIX})")


def ranks_of(lineage: str) -> tuple[str, ...]:
    """The parts of a lineage, from the top.

    >>> ranks_of("d__Bacteria; p__Bacillota") == ranks_of("d__Bacteria|p__Bacillota") == ("d__Bacteria", "p__Bacillota")
    True
    """
    return tuple(_SEPARATOR.split(lineage.rstrip(";")))
