"""The lines of the tables of selectors and learners. Reading a table imports nothing, so `--help` answers at once."""

import pkgutil
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple


class Description(NamedTuple):
    """What a report's Methods say of one step."""

    sentences: str
    papers: tuple[str, ...] = ()
    """The references, each as it is printed."""


@dataclass(frozen=True)
class Listed:
    home: str
    """Where its class is, as "module:Class"."""
    title: str
    """Its one name, in every table, figure and sentence."""
    is_offered: bool = True
    """Whether users can ask for it by its name in the table."""

    def load(self) -> Any:
        return pkgutil.resolve_name(self.home)


def offered(table: Mapping[str, Listed]) -> list[str]:
    """The names that users can give."""
    return [name for name, line in table.items() if line.is_offered]
